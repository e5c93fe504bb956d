"""The order in which WebPPL lists a distribution's values, worked out only if it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rsa_ppl.core.distribution import Finite, Marginal, Outcomes
from rsa_ppl.core.foreign import as_finite


class Unsorted(Marginal):
    """A result of the parallel enumerator. Only `support`, `mode` and `in_order` sort it."""

    def __init__(self, dist: Finite, sort: Callable[[], Marginal]) -> None:
        self._dist, self._sort, self.log_evidence = dist, sort, dist.log_evidence

    @cached_property
    def sorted(self) -> Marginal:
        return self._sort()

    def outcomes(self) -> Outcomes:
        return self._dist.outcomes()

    def unordered_outcomes(self) -> Outcomes:
        return self._dist.unordered_outcomes()

    def project(self, key: Any) -> Finite:
        return self._dist.project(key)

    def support(self) -> list[Any]:
        return self.sorted.support()

    def probabilities(self) -> Any:
        return self.sorted.probabilities()

    def mode(self) -> Any:
        is_tied = len(self._dist.best().options()) > 1
        return (self.sorted if is_tied else self._dist).mode()

    def __reduce__(self) -> Any:
        return Marginal, (None, self.log_evidence), self.sorted.__getstate__()


def in_order(dist: Any) -> Finite:
    """`dist` with its options as WebPPL lists them."""
    return dist.sorted if isinstance(dist, Unsorted) else as_finite(dist)
