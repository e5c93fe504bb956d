"""One world of a model: a NumPyro handler that follows a given path through its draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpyro

from rsa_ppl.core.distribution import Distribution, Finite
from rsa_ppl.core.errors import LimitError, ModelError, show_line
from rsa_ppl.core.evidence import valid_score
from rsa_ppl.core.foreign import FromNumPyro, as_finite, log_prob
from rsa_ppl.core.limits import limits
from rsa_ppl.core.provenance import user_frame
from rsa_ppl.core.query import SharedDataError
from rsa_ppl.core.sites import NO_VALUE, Choice, Weight
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.world import Impossible, World


@dataclass(slots=True)
class Fork:
    """A draw on a path: its possible options, and which of them the path takes."""

    size: int
    positions: list[int]
    scores: Any
    taken: int = 0


class Replay(World):
    """Takes the branches of `path`, and beyond it those that `choose` picks, or the first."""

    def __init__(self) -> None:
        super().__init__()
        self.choose: Callable[[Fork], int] | None = None
        self.path: list[Fork] = []
        self.drawn: list[Any] = []
        self.places: list[str] | None = None
        """If a list, it collects the line of each draw."""
        self.continuous: Callable[[Distribution, int], Any] | None = None
        """If set, it supplies the n-th draw that cannot be enumerated."""
        self.earlier_continuous_draws = 0

    def run(self, model: Callable[[], Any]) -> Any:
        """The model's value in this world. Afterwards `possible` says whether it counts."""
        self.score: Any = 0.0
        self.possible, self.own_memory, self.drawn = True, None, []
        self._refusal: Exception | None = None
        self.weights, self.continuous_draws, value = 0, 0, None
        try:
            with self:
                value = model()
        except Impossible:
            pass
        except Exception:
            if self.possible:
                raise
        if self._refusal is not None:  # The model's own `except` swallowed it.
            raise self._refusal
        if len(self.drawn) < len(self.path):
            raise _diverged()
        return value

    def draw(self, dist: Distribution) -> Any:
        if not self.possible:
            raise Impossible
        if self.continuous is not None and dist.finite() is None:
            return self._supplied(dist)
        finite = dist if isinstance(dist, Finite) else as_finite(dist)
        site = Choice(len(finite.options()), source=finite)
        position = numpyro.sample(f"draw_{len(self.drawn)}", site)
        if type(position) is _Taken:
            return self.drawn[-1]
        if np.ndim(position):
            raise ModelError(
                "Inside a plate, draw with numpyro.sample. Our draws give one value: use a loop."
            )
        return finite.option(int(position))

    def _supplied(self, dist: Distribution) -> Any:
        assert self.continuous is not None
        value = self.continuous(dist, self.earlier_continuous_draws + self.continuous_draws)
        self.continuous_draws += 1
        self._add(valid_score(dist.score(value)))
        return value

    def weigh(self, score: Any) -> None:
        numpyro.sample(f"factor_{self.weights}", Weight(score), obs=NO_VALUE)

    def process_site(self, message: dict[str, Any]) -> None:
        site, value, scale = message["fn"], message["value"], message["scale"]
        if not self.possible:
            raise Impossible
        if type(site) is Weight and scale is None:
            self._add(site.log_factor)
        elif type(site) is Choice and site.source is not None and value is None and scale is None:
            message["value"] = _Taken(self._take(site.source, 1.0))
        elif value is None:
            shape = message["kwargs"].get("sample_shape", ())
            dist = FromNumPyro(site.expand_by(shape) if shape else site)
            if self.continuous is not None and dist.finite() is None:
                message["value"] = self._supplied(dist)
                return
            self._take(as_finite(dist), 1.0 if scale is None else scale)
            self.weights += 1  # A scaled or masked draw need not sum to one.
            message["value"] = self.drawn[-1]
        else:  # Not through `factor`, whose site an open plate would expand again.
            scores = log_prob(site, value) * (1.0 if scale is None else scale)
            self._add(valid_score(scores.sum() if hasattr(scores, "sum") else scores))

    def _add(self, score: Any) -> None:
        self.weights += 1
        if type(score) is float and score == -math.inf:
            self.possible = False
            raise Impossible
        self.score = self.score + score

    def _take(self, dist: Finite, scale: Any) -> int:
        depth = len(self.drawn)
        if depth < len(self.path):
            fork = self.path[depth]
            if fork.size != len(dist.options()):
                self._refuse(_diverged())
        else:
            fork = self._fork(dist)
        position = fork.positions[fork.taken]
        self.score = self.score + fork.scores[position] * scale
        self.drawn.append(dist.option(position))
        return position

    def _fork(self, dist: Finite) -> Fork:
        if len(self.path) >= limits.max_draws:
            self._refuse(
                LimitError(
                    f"One world makes more than {limits.max_draws:,} draws. If a loop or a "
                    "recursion has no bound, give it one, keep the likeliest paths with "
                    "max_executions, or name a sampling method. Else raise "
                    "rsa_ppl.limits.max_draws."
                )
            )
        size = len(dist.options())
        if size > limits.max_worlds:
            self._refuse(
                LimitError(
                    f"This draw has {size:,} values, and rsa_ppl.limits.max_worlds is "
                    f"{limits.max_worlds:,}. Use a coarser grid or a sampling method."
                )
            )
        if self.places is not None and (frame := user_frame()):
            self.places.append(show_line(frame.f_code.co_filename, frame.f_lineno))
        scores = dist.option_scores()
        scores = list(scores) if is_traced(scores) else scores.tolist()
        fork = Fork(size, dist.possible_options().tolist(), scores)
        if self.choose is not None:
            fork.taken = self.choose(fork)
        self.path.append(fork)
        return fork

    def _refuse(self, error: Exception) -> None:
        self._refusal = error
        raise error


class _Taken(int):
    """A position whose value the handler has already fetched."""


def _diverged() -> SharedDataError:
    return SharedDataError(
        "The model made other draws when it was run again along the same path. It depends on "
        "something that changes between worlds: shared data that it mutates, a draw inside "
        "functools.cache (use mem), or Python's or NumPy's random numbers (use flip, sample, ...)."
    )
