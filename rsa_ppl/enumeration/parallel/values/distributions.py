"""Distributions that came out of a batch: a lifted one, and the plain one that `Infer` returns."""

from itertools import repeat
from typing import Any

import numpy as np

from rsa_ppl.core.collector import rare_collections
from rsa_ppl.core.distribution import Finite, Marginal, Outcomes
from rsa_ppl.core.errors import LimitError
from rsa_ppl.core.limits import Limits, limits
from rsa_ppl.core.query import deep_recursion
from rsa_ppl.core.traced_outcomes import holds_tracer
from rsa_ppl.core.tracing import current_trace, is_traced, namespace
from rsa_ppl.core.values import outcome_keys
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    Grid,
    gather,
    size_allowance,
    union,
)
from rsa_ppl.enumeration.parallel.arrays.grouping import Codes
from rsa_ppl.enumeration.parallel.arrays.scores import Scores, masked
from rsa_ppl.enumeration.parallel.signals import StepAside, TooLarge
from rsa_ppl.enumeration.parallel.values.batch import (
    Batch,
    Flat,
    Lazy,
    from_distributions,
    outcomes_at,
)
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.lifted import Index, Lifted, Numbers, Table, held


class Result(Marginal):
    """One distribution of a batch. Its values are listed only when they are asked for."""

    def __init__(self, batch: Batch, index: dict[Dim, Grid]) -> None:
        self.batch, self.index = batch, index
        evidence = gather(batch.log_evidence, index).data
        self.log_evidence = evidence if is_traced(evidence) else float(evidence)
        self._listed = Lazy(lambda: _outcomes(batch, index, True), batch.traced)
        self._unordered = Lazy(lambda: _outcomes(batch, index, False), batch.traced)

    def outcomes(self) -> Outcomes:
        return self._listed()

    def unordered_outcomes(self) -> Outcomes:
        return self._unordered()

    def project(self, key: Any) -> Finite:
        try:
            return Result(self.batch.project(key), self.index)
        except (Exception, TooLarge):  # Perhaps only impossible values lack the field.
            return super().project(key)

    def is_traced(self) -> bool:
        return self.batch.traced

    def held(self) -> Any:
        return held(self.batch.value)

    def nbytes(self) -> int:
        return 1000 + self.batch.nbytes()

    def __reduce__(self) -> Any:
        return Marginal, (None, self.log_evidence), {"_outcomes": self.outcomes()[:2]}


def _outcomes(batch: Batch, index: dict[Dim, Grid], ordered: bool) -> Outcomes:
    allowance = size_allowance.set(8 * max(limits.max_cells, Limits().max_cells))
    try:
        # The order of the values may wait on that of every agent below.
        with deep_recursion(), rare_collections():
            flat = batch.flat()
            return outcomes_at(flat, index, ordered or flat.has_twins())
    except TooLarge as signal:
        raise LimitError(
            f"Listing the values of this distribution {signal.reason}. Ask for one field with "
            "marginalize, or raise rsa_ppl.limits.max_cells."
        ) from None
    finally:
        size_allowance.reset(allowance)


class Dists(Lifted):
    """A distribution in each world: a position in a batch."""

    __slots__ = ("batch", "index")

    def __init__(self, batch: Batch, index: dict[Dim, Grid]) -> None:
        self.batch, self.index = batch, index

    def codes(self, by_content: bool) -> list[Codes]:
        return [Codes(positions, dim.size) for dim, positions in self.index.items()]

    def moved(self, index: Index) -> Any:
        return dists(self.batch, {dim: _follow(at, index) for dim, at in self.index.items()})

    def listed(self, dim: Dim) -> list[Any]:
        return [self.moved({dim: Grid((), np.intp(row))}) for row in range(dim.size)]

    def copied(self) -> Any:
        return self

    def held(self) -> Any:
        return held(self.batch.value)

    def axes(self) -> set[Dim]:
        return {dim for positions in self.index.values() for dim in positions.dims}

    def flat(self) -> Flat:
        flat = self.batch.flat()
        if flat.has_twins():
            raise StepAside("has outcomes that are equal but not alike, as 1 and 1.0 are")
        return flat

    def lookup(self, value: Any, log: bool) -> Any:
        """The probability of `value` in each world, or its logarithm; None if JAX must compare."""
        flat, sought = self.flat(), as_table(value)
        keys = outcome_keys(sought.values)
        if current_trace() is not None and (flat.has_traced_values or any(map(holds_tracer, keys))):
            return None
        found = list(map(flat.positions.get, keys, repeat(-1)))
        positions = Grid(sought.index.dims, np.array(found)[sought.index.data])
        missing = Grid(positions.dims, positions.data < 0) if -1 in found else None
        index = {**self.index, flat.dim: Grid(positions.dims, np.maximum(positions.data, 0))}
        if log:
            scores = flat.log_probs().at(index)
            scores = masked(scores, missing, -np.inf) if missing else scores
            return Numbers.from_scores(scores)
        probs = gather(flat.probs(), index)
        if missing:
            dims = union(probs.dims, missing.dims)
            probs = Grid(dims, namespace(probs.data).where(missing.on(dims), 0.0, probs.on(dims)))
        return Numbers(probs.dims, probs.data).simplified()

    def opened(self) -> tuple[Flat, dict[Dim, Grid], Dim, Scores]:
        """The values on a new axis: how to index the batch, that axis, and their scores."""
        flat = self.flat()
        dim = Dim(flat.dim.size)
        index = {**self.index, flat.dim: Counting(dim)}
        return flat, index, dim, flat.log_probs().at(index)


def _follow(positions: Grid, index: Index) -> Grid:
    if type(positions) is Counting and len(positions.dims) == 1:
        return index.get(positions.dims[0], positions)
    return gather(positions, index)


def dists(batch: Batch, index: dict[Dim, Grid] | None = None) -> Any:
    """The distribution at `index` in each world; by default, at the world's own position."""
    index = {dim: Counting(dim) for dim in batch.given} if index is None else index
    is_lifted = any(positions.dims for positions in index.values())
    return Dists(batch, index) if is_lifted else Result(batch, index)


def as_dists(value: Any) -> Dists | None:
    """`value` as a position in a batch, if it is one of our finite distributions in each world."""
    if type(value) is Dists:
        return value
    if type(value) is Result:
        return Dists(value.batch, value.index)
    if _is_listable(value):
        return Dists(from_distributions(None, [value]), {})
    if type(value) is Table and all(map(_is_listable, value.values)):
        row = Dim(len(value.values))
        return Dists(from_distributions(row, value.values), {row: value.index})
    return None


def _is_listable(value: Any) -> bool:
    """Whether a distribution's outcomes say all that there is to say about its scores."""
    return isinstance(value, Finite) and type(value).score is Finite.score
