"""The result of one parallel `Infer`: a distribution for each position on the axes it was given."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.distribution import Finite, Outcomes, merge_equal
from rsa_ppl.core.records import field_of
from rsa_ppl.core.traced_outcomes import holds_tracer
from rsa_ppl.core.tracing import current_trace, is_traced, namespace
from rsa_ppl.core.values import copy_value, distinct_values, outcome_keys
from rsa_ppl.enumeration.parallel.arrays import scores
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    Dims,
    Grid,
    arranged,
    axes_of,
    cells,
    check_size,
    gather,
    laid_out,
    shape_of,
    union,
    without,
)
from rsa_ppl.enumeration.parallel.arrays.grouping import regroup
from rsa_ppl.enumeration.parallel.arrays.normalising import normalise
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.lifted import Lifted, Struct, Table

T = TypeVar("T")

_FAR_FROM_UNDERFLOW = 1e-280


class Lazy(Generic[T]):
    """Computed on first use; under JAX, once in each trace, so that no tracer escapes its own."""

    __slots__ = ("_compute", "_trace", "_traced", "_value")

    def __init__(self, compute: Callable[[], T], traced: bool = False) -> None:
        self._compute: Callable[[], T] | None = compute
        self._traced, self._trace = traced, self

    def __call__(self) -> T:
        if self._compute is not None:
            trace = current_trace() if self._traced else None
            if trace is not self._trace:
                with np.errstate(all="ignore"):
                    self._value, self._trace = self._compute(), trace  # type: ignore[assignment]
                if not self._traced:
                    self._compute = None
        return self._value


class Batch:
    """Distributions over `value`, whose own draws are the axes `over`, in the order drawn.

    The weights cover all of `over`; any further axis tells one distribution from another. Equal
    values are merged only on demand, by `flat`, as a field of a large record seldom needs it.
    """

    def __init__(
        self,
        given: Dims,
        over: Dims,
        value: Any,
        log_probs: Callable[[], Scores],
        probs: Callable[..., Grid],
        log_evidence: Scores,
        rank: Callable[[], Grid] | None,
        traced: bool,
    ) -> None:
        self.given, self.over, self.value, self.traced = given, over, value, traced
        self.log_probs, self.probs = Lazy(log_probs, traced), Lazy(probs, traced)
        self._summed_probs = probs
        """Takes some axes of `over` to sum out, if there are several."""
        self.log_evidence = log_evidence
        self.rank = rank and Lazy(rank)
        """Numbers that sort the possible values as the draws list them; None if `over` does."""
        self._flat: Flat | None = None
        self._fields: dict[Hashable, Batch] = {}

    def ranks(self) -> Grid:
        """`rank`, with the impossible values last."""
        count = np.arange(cells(self.over)).reshape(shape_of(self.over))
        rank = self.rank() if self.rank else arranged(count, self.over)
        impossible = self.log_probs().impossible()
        if impossible is None:
            return rank
        dims = union(rank.dims, impossible.dims)
        last = np.array(np.max(rank.data) + 1, np.asarray(rank.data).dtype)
        return Grid(dims, np.where(impossible.on(dims), last, rank.on(dims)))

    def project(self, key: Hashable) -> "Batch":
        """The distributions of one field. Raises if some value lacks it."""
        name = type(key), key
        if name not in self._fields:
            self._fields[name] = self.with_value(_field(self.value, key))
        return self._fields[name]

    def with_value(self, value: Any) -> "Batch":
        """The distributions of another value of the same draws."""
        needed = value.axes() if isinstance(value, Lifted) else ()
        dropped = without(self.over, needed)

        def probs(summed: Dims = ()) -> Grid:
            if len(self.over) > 1 and (summed or dropped):
                return self._summed_probs((*summed, *dropped))
            joint, axes = self.probs(), axes_of(self.probs().dims, (*summed, *dropped))
            return (
                Grid(without(joint.dims, (*summed, *dropped)), joint.data.sum(axes))
                if axes
                else joint
            )

        def log_probs() -> Scores:
            if dropped and not self.traced:
                linear = probs()
                if linear.data.min() > _FAR_FROM_UNDERFLOW:
                    return Scores(linear.dims, np.log(linear.data))
            return scores.sum_out(self.log_probs(), dropped)

        def rank() -> Grid:
            ranks = self.ranks()
            return Grid(
                without(ranks.dims, dropped), np.min(ranks.data, axes_of(ranks.dims, dropped))
            )

        over = without(self.over, dropped)
        in_order = self.rank is None and over == self.over[: len(over)]
        return Batch(
            self.given,
            over,
            value,
            log_probs,
            probs,
            self.log_evidence,
            None if in_order else rank,
            self.traced,
        )

    def flat(self) -> "Flat":
        """The same distributions over one list of values, without repeats."""
        if self._flat is None:
            self._flat = self._flattened()
        return self._flat

    def _flattened(self) -> "Flat":
        outcome = as_table(self.value)
        values, keys = list(outcome.values), outcome_keys(outcome.values)
        numbers: Sequence[int] = range(len(values))
        if len(set(keys)) < len(keys):
            values, numbers = distinct_values(values, by_content=True)
            keys = ()
        index, over = outcome.index, self.over
        if type(index) is Counting and index.dims == over and shape_of(over) == (len(values),):
            return Flat(self, over[0], values, self.log_probs, self.probs, self.rank, keys)
        codes, dim = Grid(index.dims, np.array(numbers)[index.data]), Dim(len(values))

        def log_probs() -> Scores:
            joint = self.log_probs()
            merged, void = regroup(joint, over, codes, dim, "log_sum"), None
            if is_traced(merged.data):
                possible = Grid(joint.void.dims, ~joint.void.data) if joint.void else _EVERYWHERE
                counts = regroup(possible, over, codes, dim, "sum")
                void = None if counts.data.all() else Grid(counts.dims, counts.data == 0)
            return Scores(merged.dims, merged.data, void)

        return Flat(
            self,
            dim,
            values,
            log_probs,
            lambda: regroup(self.probs(), over, codes, dim, "sum"),
            lambda: regroup(self.ranks(), over, codes, dim, "min"),
            keys,
        )

    def nbytes(self) -> int:
        return 32 * cells(self.given + self.over)  # Weights and scores, before and after dividing.


_EVERYWHERE = Grid((), np.True_)


class Flat(Batch):
    def __init__(
        self,
        source: Batch,
        dim: Dim,
        values: Sequence[Any],
        log_probs: Callable[[], Scores],
        probs: Callable[[], Grid],
        rank: Callable[[], Grid] | None,
        keys: Sequence[Hashable] = (),
    ) -> None:
        value, evidence = Table(Counting(dim), values, distinct=True), source.log_evidence
        super().__init__(
            source.given, (dim,), value, log_probs, probs, evidence, rank, source.traced
        )
        self.dim, self.values, self.keys = dim, values, keys or outcome_keys(values)
        self.positions = dict(zip(self.keys, range(len(values))))

    def flat(self) -> "Flat":
        return self

    def has_twins(self) -> bool:
        """Whether two values are equal outcomes that a program could tell apart, as 1 and 1.0."""
        return len(self.positions) < len(self.values)

    @cached_property
    def has_traced_values(self) -> bool:
        return any(map(holds_tracer, self.positions))


def _field(value: Any, key: Any) -> Any:
    if type(value) is Struct:
        return field_of(value.items if value.keys is None else value.as_dict(), key)
    if not isinstance(value, Lifted):
        return field_of(value, key)
    outcome = as_table(value)
    return Table(outcome.index, [field_of(each, key) for each in outcome.values])


def from_weights(
    weights: Scores,
    over: Dims,
    value: Any,
    rank: Callable[[], Grid] | None = None,
    shared: Scores | None = None,
) -> Batch:
    """Normalises `weights`. `shared` is a further weight that does not depend on the value."""
    weights = scores.filled(weights, union(*[(dim,) for dim in over]))
    normalised = normalise(weights, over, under_jax=current_trace() is not None)
    evidence = normalised.log_total if shared is None else scores.add(normalised.log_total, shared)
    in_value = tuple(value.axes()) if isinstance(value, Lifted) else ()
    given = without(union(evidence.dims, *[(dim,) for dim in in_value]), over)
    traced = is_traced(evidence.data)
    return Batch(given, over, value, normalised.log_probs, normalised.probs, evidence, rank, traced)


def stacked(
    rows: Dims,
    parts: Sequence[tuple[Sequence[Any], Any]],
) -> tuple[Scores, Dim, list[Any], Callable[[], Grid]]:
    """Weights on one list of values, from a (values, log weights) pair for each row.

    Also returns the axis of the values, the values, and their rank within each row.
    """
    values, numbers = distinct_values([v for row, _ in parts for v in row], by_content=True)
    dim, lengths = Dim(len(values)), [len(row) for row, _ in parts]
    dims = (*rows, dim)
    check_size(dims)
    places = np.repeat(np.arange(len(parts)) * dim.size, lengths) + np.array(numbers, np.intp)
    weights = [row for _, row in parts if len(row)]
    flat = namespace(*weights).concatenate(weights)
    data = logspace.group_log_sum(flat, places, cells(dims)).reshape(shape_of(dims))
    order = np.full(cells(dims), len(places))
    order[places[::-1]] = np.arange(len(places))[::-1]
    rank = arranged(order.reshape(shape_of(dims)), dims)
    void = Grid(rank.dims, rank.data == len(places)) if is_traced(data) else None
    return Scores(rank.dims, arranged(data, dims).data, void), dim, values, lambda: rank


def from_distributions(row: Dim | None, dists: Sequence[Finite]) -> Batch:
    """A batch with a row for each distribution."""
    rows = () if row is None else (row,)
    weights, dim, values, rank = stacked(rows, [dist.outcomes()[:2] for dist in dists])
    evidence = [dist.log_evidence for dist in dists]
    log_evidence = Scores(rows, namespace(*evidence).asarray(evidence).reshape(shape_of(rows)))
    return Batch(
        rows,
        (dim,),
        Table(Counting(dim), copy_value(values)),
        lambda: weights,
        lambda: Grid(weights.dims, namespace(weights.data).exp(weights.data)),
        log_evidence,
        rank if rows else None,
        is_traced(weights.data) or is_traced(log_evidence.data),
    )


def outcomes_at(flat: Flat, index: dict[Dim, Grid], ordered: bool) -> Outcomes:
    """The outcomes of the one distribution at `index`."""
    log_probs = flat.log_probs().at(index)
    order = None
    if ordered and flat.rank is not None:
        order = laid_out(gather(flat.rank(), index), flat.over).argsort(kind="stable")
    impossible = log_probs.impossible()
    if impossible is not None:
        order = np.arange(flat.dim.size) if order is None else order
        order = order[~impossible.filling(flat.over)[order]]
    if order is None or np.array_equal(order, np.arange(flat.dim.size)):
        return merge_equal(flat.values, log_probs.data, flat.keys)
    values, keys = ([each[at] for at in order.tolist()] for each in (flat.values, flat.keys))
    return merge_equal(values, log_probs.data[order], keys)
