"""What is known of traced scores before they are computed.

A softmax first finds the highest score, which takes XLA as long as the rest. For `alpha * utility`
with a known utility it is `alpha` times the highest utility, or the lowest if `alpha` is negative.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rsa_ppl.core.tracing import Array, constant, is_double_precision, is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import Dims, Grid, axes_of, cells, combine

_WORTH_ESTIMATING = 10_000
_MOST_SLACK = 100.0


class Estimate(NamedTuple):
    """Each possible score is `|scale| * side + offset`, give or take `slack`."""

    scale: Array
    sides: tuple[Grid, Grid]
    """For a positive and for a negative scale; minus infinity where a score is impossible."""
    offset: float = 0.0
    slack: float = 0.0

    @staticmethod
    def of_product(scale: Grid, base: Grid) -> "Estimate | None":
        if scale.dims or cells(base.dims) < _WORTH_ESTIMATING or is_traced(base.data):
            return None
        if not is_double_precision():  # float32 has too little range for any slack.
            return None
        up, down = (np.where(np.isfinite(base.data), sign * base.data, -np.inf) for sign in (1, -1))
        sides = Grid(base.dims, up), Grid(base.dims, down)
        return Estimate(jax.lax.stop_gradient(scale.data), sides)

    def changed(self, rearrange: Callable[[Grid], Grid]) -> "Estimate":
        return self._replace(sides=(rearrange(self.sides[0]), rearrange(self.sides[1])))

    def plus(self, known: Grid) -> "Estimate | None":
        finite = np.isfinite(known.data)
        if not finite.any():
            return None
        low, high = np.min(known.data[finite]), np.max(known.data[finite])
        moved = self._replace(offset=self.offset + (high + low) / 2)._loosened((high - low) / 2)
        if moved is None or finite.all():
            return moved
        return moved.changed(lambda g: combine(lambda a, b: np.where(b > -np.inf, a, b), g, known))

    def normalised(self, dims: Dims, over: Any) -> "Estimate | None":
        def shifted(side: Grid) -> Grid:
            return Grid(dims, side.filling(dims) - _highest(side, dims, over))

        return (
            self.changed(shifted)._replace(offset=0.0)._loosened(self.slack + math.log(cells(over)))
        )

    def _loosened(self, more: float) -> "Estimate | None":
        return self._replace(slack=self.slack + more) if self.slack + more < _MOST_SLACK else None

    def peak(self, dims: Dims, over: Any) -> Array:
        up, down = (constant(_highest(side, dims, over)) for side in self.sides)
        return jnp.where(self.scale > 0, self.scale * up, -self.scale * down) + self.offset


def _highest(side: Grid, dims: Dims, over: Any) -> np.ndarray:
    highest = side.filling(dims).max(axes_of(dims, over), keepdims=True)
    return np.where(highest > -np.inf, highest, 0.0)
