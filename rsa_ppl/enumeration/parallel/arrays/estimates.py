"""What is known of traced scores before they are computed.

A softmax first finds the highest score, which takes XLA as long as the rest. For `alpha * utility`
with a known utility it is `alpha` times the highest utility, or the lowest if `alpha` is negative.
A second softmax, along other axes, can then share its exponentials with the first.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, constant, is_double_precision, is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    Dims,
    Grid,
    axes_of,
    cells,
    combine,
    counts,
    shape_of,
    stretch,
    without,
)

_WORTH_ESTIMATING = 500
_WORTH_KEEPING = 100_000
_MOST_SLACK = 100.0
_ZERO = Grid((), np.float64(0.0))

Rearrange = Callable[[Grid], Grid]


class Softmax(NamedTuple):
    """Each score is `shifted`, normalised along one axis, plus `added`."""

    shifted: Grid
    axis: Dim
    added: Grid

    def changed(self, rearrange: Rearrange) -> "Softmax | None":
        """None unless the axis stays whole, and apart from the others."""
        others = without(self.shifted.dims, (self.axis,))
        positions = rearrange(Counting(self.axis))
        if len(positions.dims) != 1 or not counts(positions, self.axis):
            return None
        if positions.dims[0] in rearrange(Grid(others, stretch(np.False_, others))).dims:
            return None
        return Softmax(rearrange(self.shifted), positions.dims[0], rearrange(self.added))


class Estimate(NamedTuple):
    """Each possible score is `scale * (base - shift) + offset`, give or take `slack`.

    Where a score is impossible, `base` is NaN.
    """

    scale: Array
    base: Grid
    shifts: tuple[Grid, Grid] = (_ZERO, _ZERO)
    """For a positive and for a negative scale."""
    offset: float = 0.0
    slack: float = 0.0
    softmax: Softmax | None = None

    @staticmethod
    def of_product(scale: Grid, base: Grid) -> "Estimate | None":
        if scale.dims or cells(base.dims) < _WORTH_ESTIMATING or is_traced(base.data):
            return None
        if not is_double_precision():  # float32 has too little range for any slack.
            return None
        finite = np.isfinite(base.data)
        data = (
            base.data.astype(float, copy=False)
            if finite.all()
            else np.where(finite, base.data, np.nan)
        )
        return Estimate(jax.lax.stop_gradient(scale.data), Grid(base.dims, data))

    def changed(self, rearrange: Rearrange) -> "Estimate":
        return self._replace(
            base=rearrange(self.base),
            shifts=(rearrange(self.shifts[0]), rearrange(self.shifts[1])),
            softmax=self.softmax and self.softmax.changed(rearrange),
        )

    def plus(self, known: Grid) -> "Estimate | None":
        finite, softmax = np.isfinite(known.data), self.softmax
        if not finite.any():
            return None
        low, high = np.min(known.data[finite]), np.max(known.data[finite])
        moved = self._replace(offset=self.offset + (high + low) / 2)
        if not finite.all():
            ruled_out = Grid(known.dims, np.where(finite, 0.0, np.nan))
            moved = moved._replace(base=combine(np.add, self.base, ruled_out), softmax=None)
        elif softmax:
            added = combine(np.add, softmax.added, known)
            moved = moved._replace(softmax=softmax._replace(added=added))
        return moved._loosened((high - low) / 2)

    def normalised(self, shifted: Grid, over: Any) -> "Estimate | None":
        """For the scores' log probabilities. `shifted` is the scores less their `peak`."""
        rows = without(shifted.dims, over)
        up, down = (
            combine(np.add, shift, Grid(rows, extreme.reshape(shape_of(rows))))
            for shift, extreme in zip(self.shifts, self._extremes(shifted.dims, over))
        )
        softmax = Softmax(shifted, next(iter(over)), _ZERO) if len(over) == 1 else None
        normalised = Estimate(self.scale, self.base, (up, down), 0.0, self.slack, softmax)
        return normalised._loosened(self.slack + math.log(cells(over)))

    def _loosened(self, more: float) -> "Estimate | None":
        return self._replace(slack=self.slack + more) if self.slack + more < _MOST_SLACK else None

    def peak(self, dims: Dims, over: Any) -> Array:
        highest, lowest = map(constant, self._extremes(dims, over))
        return self.scale * jnp.where(self.scale > 0, highest, lowest) + self.offset

    def _extremes(self, dims: Dims, over: Any) -> Iterator[np.ndarray]:
        for shift, extreme in zip(self.shifts, (np.fmax, np.fmin)):
            side = self.base if shift is _ZERO else combine(np.subtract, self.base, shift)
            found = extreme.reduce(side.filling(dims), axes_of(dims, over), keepdims=True)
            del side
            yield np.nan_to_num(found)

    def weights(self, dims: Dims, peak: Array) -> Array | None:
        """`exp(scores - peak)`, if that can do without the softmax's own exponentials."""
        if self.softmax is None:
            return None
        shifted, axis, added = self.softmax
        # What underflows here is far too small to count in the softmax's total.
        weights = jnp.exp(shifted.on(dims) - (peak - self.offset))
        if weights.size >= _WORTH_KEEPING:  # Or XLA fuses it into the sum, which is slower.
            weights = jax.lax.optimization_barrier(weights)
        axes = axes_of(dims, (axis,))
        total = logspace.total(weights * jnp.exp(peak - self.offset), axes)
        return weights * (
            constant(np.exp(added.on(dims) - self.offset)) / jnp.expand_dims(total, axes)
        )
