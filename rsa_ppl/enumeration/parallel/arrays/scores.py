"""Arrays of log weights. A traced one remembers which of its entries are certainly impossible."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, constant, is_traced
from rsa_ppl.enumeration.parallel.arrays.estimates import Estimate
from rsa_ppl.enumeration.parallel.arrays.forms import LOG_SMALLEST, Linear, Sparse
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Dim,
    Dims,
    Grid,
    axes_of,
    cells,
    combine,
    gather,
    in_order,
    stretch,
    union,
    without,
)

LARGE = 20_000
"""From this many entries, saving a pass over an array is worth a little bookkeeping."""


class Scores(Grid):
    __slots__ = ("estimate", "form", "spare", "void")

    def __init__(self, dims: Dims, data: Array, void: Grid | None = None) -> None:
        self.dims, self.data = dims, data
        self.void = void
        """For traced data, where it is known to be infinite."""
        self.form: Linear | Sparse | None = None
        """If set, `data` is written out only when it is first read."""
        self.estimate: Estimate | None = None
        self.spare = False
        """Whether nothing else refers to `data`, so that it may be overwritten."""

    @classmethod
    def of(cls, dims: Dims, form: Linear | Sparse) -> Self:
        scores = cls(dims, None)
        del scores.data
        scores.form = form
        scores.void = form.absent() if type(form) is Sparse and scores.traced else None
        return scores

    def __getattr__(self, name: str) -> Array:
        if name != "data" or self.form is None:
            raise AttributeError(name)
        self.data = self.form.dense()
        return self.data

    @property
    def traced(self) -> bool:
        form = self.form
        return (
            is_traced(self.data)
            if form is None
            else type(form) is Sparse and is_traced(form.values)
        )

    def impossible(self) -> Grid | None:
        """Where the weight is known to be zero, or None for nowhere."""
        form = self.form
        if type(form) is Linear:
            return None if form.weights.data.min() > 0 else Grid(self.dims, form.weights.data == 0)
        if type(form) is Sparse:
            return form.absent()
        if is_traced(self.data):
            return self.void
        if self.data.min() > -np.inf if self.dims else self.data > -np.inf:
            return None
        return Grid(self.dims, np.equal(self.data, -np.inf))

    def traced_weights(self, over: Any) -> tuple[Array, Array]:
        """`exp(data - shift)`, and a `shift` that is near the highest score along `over`."""
        if self.estimate is None:
            shift, weights = logspace.peak(self.data, axes_of(self.dims, over)), None
        else:
            shift = self.estimate.peak(self.dims, over)
            weights = self.estimate.weights(self.dims, shift)
        return jnp.exp(self.data - shift) if weights is None else weights, shift

    def at(self, index: Mapping[Dim, Grid]) -> "Scores":
        form = self.form
        if type(form) is Linear:
            weights = gather(form.weights, index)
            return Scores.of(weights.dims, Linear(weights, form.floor))
        if type(form) is Sparse and (renamed := form.renamed(index)):
            return Scores.of(in_order(renamed.axes), renamed)
        return self.changed(lambda grid: gather(grid, index))

    def changed(self, rearrange: Callable[[Grid], Grid]) -> "Scores":
        """The same entries in other places."""
        moved = rearrange(self)
        scores = Scores(moved.dims, moved.data, self.void and rearrange(self.void))
        scores.estimate = self.estimate and self.estimate.changed(rearrange)
        return scores


def either(first: Grid | None, second: Grid | None) -> Grid | None:
    return combine(np.logical_or, first, second) if first and second else first or second


def add(first: Scores, second: Scores) -> Scores:
    dims = union(first.dims, second.dims)
    for one, other in ((second, first), (first, second)):
        if one.form is not None and (form := _add_to_form(one.form, other, dims)):
            return Scores.of(dims, form)
    if first.traced or second.traced:
        void = either(first.impossible(), second.impossible())
        total = Scores(dims, constant(first.on(dims)) + constant(second.on(dims)), void)
        total.estimate = (
            second.estimate.plus(first) if second.estimate and not first.traced else None
        )
        return total
    out = second.data if second.spare and second.dims == dims else None
    total = Scores(dims, np.add(first.on(dims), second.on(dims), out=out))
    total.spare = len(dims) > 0
    return total


def _add_to_form(form: Linear | Sparse, other: Scores, dims: Dims) -> Linear | Sparse | None:
    if isinstance(form, Sparse):
        if len(dims) > len(form.axes) or other.form is not None or other.impossible():
            return None
        return form.combined(operator.add, other)
    if other.form is not None or other.traced or 8 * cells(other.dims) > cells(dims):
        return None
    floor = form.floor + other.data.min(where=other.data > -np.inf, initial=0.0)
    if floor < LOG_SMALLEST or other.data.max() > 0:
        return None
    return Linear(combine(lambda w, s: w * np.exp(s), form.weights, other), floor)


def everywhere(mask: Grid | None, dropped: Any) -> Grid | None:
    """Where `mask` holds along the whole of the dropped axes."""
    if mask is None:
        return None
    reduced = mask.data.all(axes_of(mask.dims, dropped))
    return Grid(without(mask.dims, dropped), reduced) if reduced.any() else None


def sum_out(scores: Scores, dropped: Any) -> Scores:
    if type(scores.form) is Linear:
        total = scores.form.weights.data.sum(axes_of(scores.dims, dropped))
        return Scores(without(scores.dims, dropped), np.log(total))
    axes = axes_of(scores.dims, dropped)
    if scores.estimate and axes:
        weights, shift = scores.traced_weights(dropped)
        data = logspace.log(logspace.total(weights, axes)) + shift.squeeze(axes)
    else:
        data = logspace.log_sum(scores.data, axes)
    return Scores(without(scores.dims, dropped), data, everywhere(scores.void, dropped))


def masked(scores: Scores, mask: Grid, value: float) -> Scores:
    """`scores`, but `value` where `mask` holds."""
    dims = union(scores.dims, mask.dims)
    if scores.traced or is_traced(mask.data):
        data: Array = jnp.where(constant(mask.on(dims)), value, constant(scores.on(dims)))
    else:
        data = np.where(mask.on(dims), value, scores.on(dims))
    void = scores.impossible() if is_traced(data) else None
    if is_traced(mask.data):
        return Scores(dims, data, void if value == -np.inf else None)
    if is_traced(data) and value == -np.inf:
        return Scores(dims, data, either(void, mask))
    return Scores(dims, data, void and combine(lambda v, m: v & ~m, void, mask))


def filled(scores: Scores, dims: Dims) -> Scores:
    """`scores` on all of `dims` too."""
    every = union(scores.dims, dims)
    if every == scores.dims:
        return scores
    return Scores(every, stretch(scores.on(every), every), scores.void)
