"""Arrays of log weights. A traced one remembers which of its entries are certainly impossible."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, is_traced, namespace
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Dim,
    Dims,
    Grid,
    axes_of,
    combine,
    gather,
    shape_of,
    stretch,
    union,
    without,
)


class Scores(Grid):
    __slots__ = ("void",)

    def __init__(self, dims: Dims, data: Array, void: Grid | None = None) -> None:
        self.dims, self.data = dims, data
        self.void = void
        """For traced data, where it is known to be infinite."""

    def impossible(self) -> Grid | None:
        """Where the weight is known to be zero, or None for nowhere."""
        if is_traced(self.data):
            return self.void
        if self.data.min() > -np.inf if self.dims else self.data > -np.inf:
            return None
        return Grid(self.dims, np.equal(self.data, -np.inf))

    def at(self, index: Mapping[Dim, Grid]) -> "Scores":
        moved = gather(self, index)
        return Scores(moved.dims, moved.data, self.void and gather(self.void, index))


def either(first: Grid | None, second: Grid | None) -> Grid | None:
    return combine(np.logical_or, first, second) if first and second else first or second


def add(first: Scores, second: Scores) -> Scores:
    dims = union(first.dims, second.dims)
    data = first.on(dims) + second.on(dims)
    if not is_traced(data):
        return Scores(dims, data)
    return Scores(dims, data, either(first.impossible(), second.impossible()))


def everywhere(mask: Grid | None, dropped: Any) -> Grid | None:
    """Where `mask` holds along the whole of the dropped axes."""
    if mask is None:
        return None
    reduced = mask.data.all(axes_of(mask.dims, dropped))
    return Grid(without(mask.dims, dropped), reduced) if reduced.any() else None


def sum_out(scores: Scores, dropped: Any) -> Scores:
    data = logspace.log_sum(scores.data, axes_of(scores.dims, dropped))
    return Scores(without(scores.dims, dropped), data, everywhere(scores.void, dropped))


def masked(scores: Scores, mask: Grid, value: float) -> Scores:
    """`scores`, but `value` where `mask` holds."""
    dims = union(scores.dims, mask.dims)
    data = namespace(scores.data, mask.data).where(mask.on(dims), value, scores.on(dims))
    void = scores.impossible() if is_traced(data) else None
    if is_traced(mask.data):
        return Scores(dims, data, void if value == -np.inf else None)
    if is_traced(data) and value == -np.inf:
        return Scores(dims, data, either(void, mask))
    return Scores(dims, data, void and combine(lambda v, m: v & ~m, void, mask))


class Normalised:
    """Weights divided by their sum over some axes, as logarithms or not, whichever is asked for."""

    def __init__(self, scores: Scores, over: Any) -> None:
        self._scores, self._axes = scores, axes_of(scores.dims, over)
        data, rows = scores.data, without(scores.dims, over)
        self._shift = logspace.peak(data, self._axes)
        if is_traced(data):
            total = jnp.exp(data - self._shift).sum(self._axes, keepdims=True)
            self._total = jnp.where(total > 0, total, 1.0)
            log_total = logspace.log(total) + self._shift
        else:
            self._weights = np.asarray(data - self._shift)
            total = np.exp(self._weights, out=self._weights).sum(self._axes, keepdims=True)
            self._total = np.maximum(total, 1.0)  # Only a row without weight sums to less.
            log_total = np.log(total) + self._shift
        void = everywhere(scores.void, over)
        self.log_total = Scores(rows, log_total.reshape(shape_of(rows)), void)

    def log_probs(self) -> Scores:
        scores = self._scores
        data = scores.data - self._shift
        data -= namespace(data).log(self._total)
        return Scores(scores.dims, data, scores.void)

    def probs(self) -> Grid:
        scores = self._scores
        if is_traced(scores.data):
            return Grid(scores.dims, jnp.exp(scores.data - self._shift) / self._total)
        return Grid(scores.dims, self._weights / self._total)


def filled(scores: Scores, dims: Dims) -> Scores:
    """`scores` on all of `dims` too."""
    every = union(scores.dims, dims)
    return Scores(every, stretch(scores.on(every), every), scores.void)
