"""A world answers a model's draws and takes its evidence. Each method of inference has its own."""

from typing import TYPE_CHECKING, Any, Self

from numpyro.primitives import Messenger

from rsa_ppl.core.control_flow import unrolled
from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.query import running
from rsa_ppl.core.values import copy_value

if TYPE_CHECKING:
    from rsa_ppl.core.distribution import Distribution

_REMEMBERED_MISSES = 1000


class Impossible(BaseException):
    """Leaves a world that was ruled out. A bare `except:` catches it, so worlds keep a flag too."""


class World(Messenger):
    """A NumPyro handler that hides the model's sites from the handlers outside it."""

    def __init__(self) -> None:
        self.fn = None
        self.outer = running.world
        self._interrupted: list[World | None] = []
        self.own_memory: dict[Any, Any] | None = None
        self.missed: dict[str, list[Any]] = {}
        """Observed words that were impossible, with some of the distributions that ruled so."""

    def note_impossible(self, value: Any, dist: Any) -> None:
        """Remembers an observation that failed, in case every world fails."""
        dists = self.missed.setdefault(value, []) if type(value) is str else []
        dists += [dist][: _REMEMBERED_MISSES - len(dists)]

    def draw(self, dist: "Distribution") -> Any:
        raise NotImplementedError

    def weigh(self, score: Any) -> None:
        """Takes a valid log weight: a float below infinity, or a tracer."""
        raise NotImplementedError

    def process_site(self, message: dict[str, Any]) -> None:
        """Takes a `numpyro.sample` or `numpyro.factor` statement."""
        raise NotImplementedError

    def process_message(self, message: dict[str, Any]) -> None:
        if message["type"] != "param":  # A parameter belongs to whoever optimises it.
            message["stop"] = True
        if message["type"] == "sample":
            self.process_site(message)
        elif message["type"] == "control_flow":
            message["value"] = unrolled(message)

    def visible_memory(self) -> dict[Any, Any]:
        """What `mem` has fixed in this world or, until it fixes anything, in those around it."""
        world: World | None = self
        while world is not None:
            if world.own_memory is not None:
                return world.own_memory
            world = world.outer
        return _outside_memory

    def memory(self) -> dict[Any, Any]:
        if self.own_memory is None:
            inherited, query = self.visible_memory(), running.query
            self.own_memory = (copy_value if query and query.may_mutate else dict)(inherited)
        return self.own_memory

    def __enter__(self) -> Self:
        super().__enter__()
        self._interrupted.append(running.world)
        running.world = self
        return self

    def __exit__(self, *error: Any) -> None:
        running.world = self._interrupted.pop()
        super().__exit__(*error)


class Deterministic(World):
    """Code that runs once for all worlds, as the body of a cached function does."""

    def __init__(self, what: str, advice: str) -> None:
        super().__init__()
        self._what, self._advice = what, advice

    def refuse(self, *_: Any) -> Any:
        raise ModelError(
            f"{self._what} makes a draw or weighs evidence outside any Infer of its own, which "
            f"would be frozen across worlds. {self._advice}"
        )

    draw = weigh = process_site = refuse  # type: ignore[assignment]


_outside_memory: dict[Any, Any] = {}


def memory() -> dict[Any, Any]:
    """The current world's own store. An inner `Infer` starts each world from a copy."""
    if running.query is not None:
        running.query.memory_reads += 1
    return _outside_memory if running.world is None else running.world.memory()


def visible_memory() -> dict[Any, Any]:
    """The current world's store, for reading only."""
    return _outside_memory if running.world is None else running.world.visible_memory()
