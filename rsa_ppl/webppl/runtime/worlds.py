"""Walk a model's worlds as WebPPL does, for the programs that can tell."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.blame import add_world, no_possible_world
from rsa_ppl.core.distribution import Distribution, Finite, Marginal, merge_equal
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.core.query import SharedData, nested_call
from rsa_ppl.core.tracing import namespace
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.core.world import Impossible
from rsa_ppl.enumeration.replay import Replay
from rsa_ppl.enumeration.search import every_world, first_worlds
from rsa_ppl.webppl.runtime import rounding
from rsa_ppl.webppl.runtime.distributions import filing_key, filing_order, is_filed_first
from rsa_ppl.webppl.runtime.order import Unsorted, in_order

Model = Callable[[], Any]
World = tuple[Any, Any]
"""A model's value, and its score."""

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
        return rounding.scores_of(self._dist)

    def possible_options(self) -> np.ndarray:
        return np.arange(len(self.options()))[:: self._step]


class Search(Replay):
    """A world of probability zero goes on until its next factor: it prints, and it is counted."""

    def __init__(
        self, count: float = math.inf, strategy: str = "depth_first", widest: float = math.inf
    ) -> None:
        """It gives up on a path whose draws have more than `widest` combinations."""
        super().__init__()
        self._count, self._strategy, self._widest = count, strategy, widest
        # WebPPL's stack hands back a draw's last option first.
        self._is_whole = count == math.inf and strategy == "depth_first"
        self.is_too_wide = False

    def worlds(self, model: Model, is_last: Callable[[Any], bool] | None = None) -> list[World]:
        """The possible worlds, up to the first whose value `is_last`."""
        found = []
        with nested_call(model) as query:
            shared, outer = SharedData(query, model), _searches.set((*_searches.get(), self))
            try:
                for value in self._values(model):
                    if self.is_too_wide:
                        break
                    if self.possible and not self._is_weightless():
                        found.append((copy_value(value), self.score))
                        if is_last and is_last(value):
                            break
                shared.check()
            except Exception as error:
                add_world(error, model, self.drawn)
                raise
            finally:
                _searches.reset(outer)
            if not found and not self.is_too_wide:
                raise no_possible_world(model, self.missed)
        return found

    def _values(self, model: Model) -> Iterator[Any]:
        def forgiving() -> Any:
            try:
                return model()
            except Exception:
                self.possible = self.possible and not self._is_weightless()
                raise

        forgiving.__name__ = getattr(model, "__name__", "model")
        if self._is_whole:
            return every_world(forgiving, self)
        return first_worlds(forgiving, self, self._count, self._strategy)

    def draw(self, dist: Distribution) -> Any:
        if len(self.drawn) < len(self.path):  # The path already says which option to take.
            return super().draw(in_order(dist))
        if self._widest < math.inf:
            width = len(as_finite(dist).options()) * math.prod(fork.size for fork in self.path)
            if width > self._widest or isinstance(dist, Unsorted):
                self.is_too_wide, self.possible = True, False
                raise Impossible
        return super().draw(_EveryOption(in_order(dist), -1 if self._is_whole else 1))

    def weigh(self, score: Any) -> None:
        super().weigh(-math.inf if self._is_weightless() else score)

    def _is_weightless(self) -> bool:
        return isinstance(self.score, float) and self.score == -math.inf


def filed(worlds: Sequence[World]) -> Marginal:
    """The distribution of the worlds' values, merged and listed as in WebPPL."""
    met: dict[Hashable, tuple[Any, list[Any]]] = {}
    for value, weight in worlds:
        met.setdefault(filing_key(value), (value, []))[1].append(weight)
    rows = list(met.values())
    rows = [rows[position] for position in filing_order([value for value, _ in rows])]
    with nested_call():  # For its double precision.
        if all(isinstance(weight, float) for _, weight in worlds):
            values = [value for value, _ in rows]
            scores, log_evidence = rounding.normalized([group for _, group in rows])
        else:
            values = [value for value, group in rows for _ in group]
            weights = [weight for _, group in rows for weight in group]
            array = namespace(*weights).asarray(weights, dtype=float)
            scores, log_evidence = logspace.normalize(array)
        return Marginal(merge_equal(values, scores), log_evidence)


def sorted_as_met(dist: Finite, model: Model) -> Marginal:
    """`dist`, which `model` gave, in WebPPL's order. The search ends once all values are met."""
    values, scores, positions = dist.outcomes()
    unmet = {key for key, at in positions.items() if not is_filed_first(values[at])}
    order: dict[int, None] = {}

    def meet(value: Any) -> bool:
        if (key := outcome_key(value)) in unmet:
            unmet.remove(key)
            order[positions[key]] = None
        return not unmet

    if len(unmet) > 1:
        Search().worlds(model, is_last=meet)
    met = [*(order | dict.fromkeys(range(len(values))))]
    listed = [met[at] for at in filing_order([values[at] for at in met])]
    return _reordered(values, scores, listed, dist.log_evidence)


def _reordered(values: list[Any], scores: Any, order: list[int], log_evidence: Any) -> Marginal:
    return Marginal(merge_equal([values[i] for i in order], scores[np.array(order)]), log_evidence)


def is_replaying() -> bool:
    """Whether the code now running has run before, on the way to a world's latest draw."""
    return any(len(world.drawn) < len(world.path) for world in _searches.get())
