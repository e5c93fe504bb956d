"""What every method needs around its runs of a model: randomness, guards, progress and blame."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rsa_ppl.core import draws
from rsa_ppl.core.blame import add_world, in_model_terms
from rsa_ppl.core.discrete import RandomInteger
from rsa_ppl.core.errors import ImpossibleError, name_of
from rsa_ppl.core.limits import limits
from rsa_ppl.core.progress import progress_bar
from rsa_ppl.core.provenance import user_frame
from rsa_ppl.core.query import Query, SharedData, nested_call, running
from rsa_ppl.core.world import Deterministic, memory
from rsa_ppl.sampling.options import whole_number
from rsa_ppl.sampling.worlds import RandomWorld

_ATTEMPTS, _SECONDS = 1_000_000, 10

_SEEDS = "the seeds of nested sampling methods"
_CALLS = "the number of sampling methods that this world has run"
_SEED_RANGE = 2**62


class Sampler:
    """One use of a sampling method on a model."""

    def __init__(self, model: Callable[[], Any], query: Query, seed: Any) -> None:
        self.model, self.query = model, query
        self.generator = np.random.default_rng(_seed_for(query, seed))
        self.is_nested = _inside_a_model()
        self.failed_world: list[Any] | None = None
        self.shared = SharedData(query, model)
        self._notes = len(query.notes)

    def run(self, world: RandomWorld) -> Any:
        """The model's value in one more world."""
        try:
            value = world.run(self.model)
        except Exception:
            self.failed_world = world.drawn
            raise
        self.shared.check_sometimes()
        forget_newer_notes(self.query, self._notes)
        return value

    def counting(self, total: int, unit: str) -> Iterator[int]:
        """`range(total)`, with a progress bar unless another query is running around it."""
        if self.is_nested:
            yield from range(total)
            return
        with progress_bar(f"Infer({name_of(self.model)})", total, unit) as bar:
            for index in range(total):
                yield index
                bar.update()

    def warn(self, message: str) -> None:
        """Warns at the user's line."""
        frame = user_frame()
        if frame is None:
            return warnings.warn(message, stacklevel=2)
        seen = frame.f_globals.setdefault("__warningregistry__", {})
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
        warnings.warn_explicit(message, UserWarning, *place, registry=seen)


class Patience:
    """How long to look for a first world: `max_attempts` tries, or by default a few seconds."""

    def __init__(self, max_attempts: Any) -> None:
        self._is_timed = max_attempts is None
        self._most = _ATTEMPTS if self._is_timed else whole_number("max_attempts", max_attempts, 1)

    def attempts(self, model: Callable[[], Any], wanted: str) -> Iterator[None]:
        """Raises once it is used up."""
        deadline = time.process_time() + _SECONDS if self._is_timed else math.inf
        made = 0
        while made < self._most and (made % 16 or time.process_time() < deadline):
            made += 1
            yield
        raise ImpossibleError(
            f"None of {made:,} random worlds of {name_of(model)} was {wanted}. If a condition "
            "compares a continuous draw with ==, use observe instead. If the evidence is only "
            "unlikely, raise max_attempts."
        )


@contextmanager
def sampling(model: Callable[[], Any], seed: Any) -> Iterator[Sampler]:
    with nested_call(model) as query:
        sampler = Sampler(model, query, seed)
        try:
            yield sampler
            sampler.shared.check()
        except Exception as error:
            reported = in_model_terms(error)
            add_world(reported, model, sampler.failed_world)
            raise reported from reported.__cause__


def forget_newer_notes(query: Query, kept: int) -> None:
    """Agents called with a continuous value leave a note each time, which no later run needs."""
    if len(query.notes) > kept + limits.cache_entries:
        while len(query.notes) > kept:
            query.notes.popitem()


def _inside_a_model() -> bool:
    world = running.world
    while isinstance(world, Deterministic):
        world = world.outer
    return world is not None


def _seed_for(query: Query, seed: Any) -> np.random.SeedSequence | int:
    """A world that is run again must get the same samples from the methods nested in it."""
    if seed is not None:
        seed = whole_number("seed", seed, least=0)
    if _SEEDS not in query.notes:
        entropy = int(draws.generator.integers(_SEED_RANGE)) if seed is None else seed
        query.notes[_SEEDS] = np.random.SeedSequence(entropy)
    root, world = query.notes[_SEEDS], running.world
    if seed is not None:
        return seed
    if world is None or isinstance(world, Deterministic):
        return root.spawn(1)[0]
    if isinstance(world, RandomWorld):
        return world.draw(RandomInteger(_SEED_RANGE))
    remembered = memory()
    remembered[_CALLS] = calls = remembered.get(_CALLS, 0) + 1
    return np.random.SeedSequence(root.entropy, spawn_key=(calls, 0))
