"""The result of a sampling method."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rsa_ppl.core.distribution import Marginal, Outcomes
from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.query import nested_call
from rsa_ppl.core.records import field_of
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.core.world import Deterministic
from rsa_ppl.sampling.sampler import sampling
from rsa_ppl.sampling.worlds import UnweightedWorld


class Tally:
    """Values in the order in which they were drawn. Equal ones are stored once."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.values: list[Any] = []
        self.positions: dict[Hashable, int] = {}
        self.order: list[int] = []
        for value in values:
            self.add(value)

    def add(self, value: Any) -> None:
        position = self.positions.setdefault(outcome_key(value), len(self.values))
        if position == len(self.values):
            self.values.append(copy_value(value))
        self.order.append(position)

    def repeat_last(self) -> None:
        self.order.append(self.order[-1])


class Origin(NamedTuple):
    """How samples were drawn."""

    method: str
    log_evidence: float | None = None
    kernel: str | None = None
    reason: str | None = None
    divergences: int = 0


class Samples(Marginal):
    """A distribution that gives each value its share of the samples.

    `method` is "forward", "rejection" or "MCMC". For MCMC, `kernel` is the one that ran, `reason`
    says why NUTS was not chosen, `divergences` counts NUTS's failed trajectories, and
    `log_evidence` is None.
    """

    def __init__(self, tally: Tally, chains: int, origin: Origin) -> None:
        values, positions, order = tally.values, tally.positions, np.asarray(tally.order)
        if _has_natural_order(values):
            ranked = sorted(range(len(values)), key=values.__getitem__)
            values, order = [values[i] for i in ranked], np.argsort(ranked)[order]
            positions = {outcome_key(value): i for i, value in enumerate(values)}
        scores = np.log(np.bincount(order) / len(order))
        super().__init__(Outcomes(values, scores, positions), origin.log_evidence)
        self._order, self._origin = order.reshape(chains, -1), origin
        self.method, self.kernel, self.reason = origin.method, origin.kernel, origin.reason
        self.divergences = origin.divergences

    @property
    def chains(self) -> list[list[Any]]:
        """The samples in the order in which they were drawn: one list for each chain."""
        values = self.outcomes().values
        return [[copy_value(values[i]) for i in chain] for chain in self._order.tolist()]

    def project(self, key: Any) -> "Samples":
        return self._relabelled(field_of(value, key) for value in self.outcomes().values)

    def map(self, function: Callable[[Any], Any]) -> "Samples":
        with nested_call(function):
            try:
                with _NoDraws("", ""):
                    return self._relabelled(map(function, self.support()))
            except _Drew:
                return self._map_at_random(function)

    def _relabelled(self, labels: Iterable[Any]) -> "Samples":
        tally = Tally(labels)
        tally.order = np.asarray(tally.order)[self._order.ravel()].tolist()
        return Samples(tally, len(self._order), self._origin)

    def _map_at_random(self, function: Callable[[Any], Any]) -> "Samples":
        """Runs a function that makes draws once for each sample."""
        tally = Tally()
        with sampling(function, None) as sampler:  # type: ignore[arg-type]
            world = UnweightedWorld(sampler.generator)
            for position in self._order.ravel().tolist():
                tally.add(world.run(lambda: function(self.option(position))))  # noqa: B023
                if world.weighed:
                    raise ModelError(
                        "marginalize cannot weigh samples that are already drawn. Move this "
                        "evidence into the model, or call Infer on a model that samples the result."
                    )
        return Samples(tally, len(self._order), self._origin)

    def nbytes(self) -> int:
        return super().nbytes() + self._order.nbytes

    def __contents__(self) -> Any:
        return self.options(), self._order, self._origin


def _has_natural_order(values: list[Any]) -> bool:
    return {int, float}.issuperset(map(type, values))


class _Drew(BaseException):
    """Passes through a function's own `except Exception`."""


class _NoDraws(Deterministic):
    def refuse(self, *_: Any) -> Any:
        raise _Drew

    draw = weigh = process_site = refuse  # type: ignore[assignment]
