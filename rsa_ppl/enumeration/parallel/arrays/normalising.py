"""Divides weights by their sum over some axes, in whichever form is cheapest and still exact."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, is_traced, namespace, take
from rsa_ppl.enumeration.parallel.arrays.forms import (
    LOG_SMALLEST,
    Linear,
    Sparse,
    sparse_if_worthwhile,
)
from rsa_ppl.enumeration.parallel.arrays.grid import Grid, axes_of, cells, shape_of, without
from rsa_ppl.enumeration.parallel.arrays.scores import LARGE, Scores, everywhere, masked

_LARGE_UNDER_JAX = 64


class Normalised:
    """A row without any weight has a `log_total` of minus infinity, and valid probabilities."""

    log_total: Scores

    def log_probs(self) -> Scores:
        raise NotImplementedError

    def probs(self, summed: Any = ()) -> Grid:
        """The probabilities, added up over the axes `summed`."""
        raise NotImplementedError


def normalise(scores: Scores, over: Any, under_jax: bool = False) -> Normalised:
    """`under_jax` says that the result will become part of a compiled program."""
    form = scores.form
    if form is None and not scores.traced and len(scores.dims) > 1:
        if cells(scores.dims) >= (_LARGE_UNDER_JAX if under_jax else LARGE) and scores.impossible():
            form = sparse_if_worthwhile(scores)
    if type(form) is Sparse and not everywhere(form.absent(), over):
        return _SparseRows(form, over)
    if type(form) is Linear and (linear := _LinearRows(form, over)).has_no_empty_row:
        return linear
    return (_TracedRows if scores.traced else _DenseRows)(scores, over)


def _share(weights: Grid, total: Array, summed: Any) -> Grid:
    """Sums before it divides, so that a marginal never builds the joint."""
    axes = axes_of(weights.dims, summed)
    if not axes:
        return Grid(weights.dims, weights.data / total)
    return Grid(without(weights.dims, summed), weights.data.sum(axes) / total.squeeze(axes))


class _DenseRows(Normalised):
    def __init__(self, scores: Scores, over: Any) -> None:
        dims, data, rows = scores.dims, scores.data, without(scores.dims, over)
        axes = axes_of(dims, over)
        shift = data.max(axes, keepdims=True)
        log_total = shift
        if not shift.min() > -np.inf:
            data, shift = (
                np.where(shift > -np.inf, data, 0.0),
                np.where(shift > -np.inf, shift, 0.0),
            )
        shifted = np.asarray(np.subtract(data, shift, out=data if scores.spare else None))
        # A large array is turned into weights in place, unless that would lose the smallest.
        self._floor = _lowest(shifted) if shifted.size >= LARGE else -np.inf
        self._shifted = None if self._floor > LOG_SMALLEST else shifted
        self._weights = Grid(dims, np.exp(shifted, out=shifted if self._shifted is None else None))
        self._total = self._weights.data.sum(axes, keepdims=True)
        self._log_total = np.log(self._total)
        self.log_total = Scores(rows, (log_total + self._log_total).reshape(shape_of(rows)))
        if self._shifted is None:
            self._weights.data /= self._total
            self._total = np.ones_like(self._total)

    def log_probs(self) -> Scores:
        dims = self._weights.dims
        if self._shifted is None:
            return Scores.of(dims, Linear(self._weights, self._floor - self._log_total.max()))
        return Scores(dims, self._shifted - self._log_total)

    def probs(self, summed: Any = ()) -> Grid:
        if self._shifted is None and not summed:
            return self._weights
        return _share(self._weights, self._total, summed)


def _lowest(scores: np.ndarray) -> float:
    lowest = scores.min()
    return lowest if lowest > -np.inf else scores.min(where=scores > -np.inf, initial=0.0)


class _LinearRows(Normalised):
    def __init__(self, form: Linear, over: Any) -> None:
        self._form, (weights, _) = form, form
        rows = without(weights.dims, over)
        self._total = weights.data.sum(axes_of(weights.dims, over), keepdims=True)
        self.log_total = Scores(rows, np.log(self._total).reshape(shape_of(rows)))
        self.has_no_empty_row = self._total.all()

    def log_probs(self) -> Scores:
        floor = self._form.floor - max(self.log_total.data.max(), 0.0)
        return Scores.of(self._form.weights.dims, Linear(self.probs(), floor))

    def probs(self, summed: Any = ()) -> Grid:
        return _share(self._form.weights, self._total, summed)


class _TracedRows(Normalised):
    def __init__(self, scores: Scores, over: Any) -> None:
        rows, void = without(scores.dims, over), everywhere(scores.void, over)
        self._scores = masked(scores, void, 0.0) if void else scores
        self._over, self._axes = over, axes_of(scores.dims, over)
        weights, shift = self._scores.traced_weights(over)
        self._shifted, self._weights = self._scores.data - shift, Grid(scores.dims, weights)
        total = jnp.expand_dims(logspace.total(weights, self._axes), self._axes)
        self._total = jnp.where(total > 0, total, 1.0)
        self.log_total = Scores(rows, (logspace.log(total) + shift).reshape(shape_of(rows)))
        if void:
            self.log_total = masked(self.log_total, void, -np.inf)

    def log_probs(self) -> Scores:
        scores = self._scores
        result = Scores(scores.dims, self._shifted - jnp.log(self._total), scores.void)
        if scores.estimate:
            shifted = Grid(scores.dims, self._shifted)
            result.estimate = scores.estimate.normalised(shifted, self._over)
        return result

    def probs(self, summed: Any = ()) -> Grid:
        if not summed:
            return _share(self._weights, self._total, ())
        # The total is taken from the marginal, which spares XLA a pass over the joint.
        dims = without(self._weights.dims, summed)
        marginal = logspace.total(self._weights.data, axes_of(self._weights.dims, summed))
        total = marginal.sum(axes_of(dims, self._over), keepdims=True)
        return Grid(dims, marginal / jnp.where(total > 0, total, 1.0))


class _SparseRows(Normalised):
    def __init__(self, form: Sparse, over: Any) -> None:
        self._dims = form.absent().dims
        rows = without(self._dims, over)
        row, count = form.rows(rows), cells(rows)
        shift = logspace.group_peak(form.values, row, count)
        shifted = form.values - take(shift, row)
        self._weights, self._row = namespace(shifted).exp(shifted), row
        self._total = logspace.group_sum(self._weights, row, count)
        log_total = logspace.log(self._total)
        self.log_total = Scores(rows, (log_total + shift).reshape(shape_of(rows)))
        if is_traced(log_total):
            log_total = jnp.maximum(log_total, 0.0)
        self._form = Sparse(form.pattern, form.axes, shifted - take(log_total, row))

    def log_probs(self) -> Scores:
        return Scores.of(self._dims, self._form)

    def probs(self, summed: Any = ()) -> Grid:
        total = namespace(self._total).where(self._total > 0, self._total, 1.0)
        values = self._weights / take(total, self._row)
        data = self._form._replace(values=values, fill=np.float64(0.0)).dense()
        return Grid(
            without(self._dims, summed), data.sum(axes_of(self._dims, summed)) if summed else data
        )
