"""Walk a model's worlds as WebPPL does, for the programs that can tell."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any

import numpy as np

from rsa_ppl.core.distribution import Distribution, Finite
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.enumeration.replay import Replay
from rsa_ppl.enumeration.search import every_world, first_worlds

_searches: ContextVar[tuple[Search, ...]] = ContextVar("searches", default=())


class _EveryOption(Finite):
    """A draw that also takes its options of probability zero."""

    def __init__(self, dist: Finite, step: int) -> None:
        self._dist, self._step = dist, step

    def options(self) -> Any:
        return self._dist.options()

    def option(self, position: int) -> Any:
        return self._dist.option(position)

    def option_scores(self) -> Any:
        return self._dist.option_scores()

    def possible_options(self) -> np.ndarray:
        return np.arange(len(self.options()))[:: self._step]


class Search(Replay):
    """A world of probability zero goes on until its next factor: it prints, and it is counted."""

    def __init__(self, count: float, strategy: str) -> None:
        super().__init__()
        self._count, self._strategy = count, strategy
        # WebPPL's stack hands back a draw's last option first.
        self._is_whole = count == math.inf and strategy == "depth_first"

    def results(self, model: Callable[[], Any]) -> Generator[tuple[Any, Any]]:
        """The value and the score of each possible world."""

        def forgiving() -> Any:
            try:
                return model()
            except Exception:
                self.possible = self.possible and not self._is_weightless()
                raise

        forgiving.__name__ = getattr(model, "__name__", "model")
        if self._is_whole:
            values = every_world(forgiving, self)
        else:
            values = first_worlds(forgiving, self, self._count, self._strategy)
        outer = _searches.set((*_searches.get(), self))
        try:
            for value in values:
                if self.possible and not self._is_weightless():
                    yield value, self.score
        finally:
            _searches.reset(outer)

    def draw(self, dist: Distribution) -> Any:
        return super().draw(_EveryOption(as_finite(dist), -1 if self._is_whole else 1))

    def weigh(self, score: Any) -> None:
        super().weigh(-math.inf if self._is_weightless() else score)

    def _is_weightless(self) -> bool:
        return isinstance(self.score, float) and self.score == -math.inf


def is_searching() -> bool:
    return bool(_searches.get())


def is_replaying() -> bool:
    """Whether the code now running has run before, on the way to a world's latest draw."""
    return any(len(world.drawn) < len(world.path) for world in _searches.get())
