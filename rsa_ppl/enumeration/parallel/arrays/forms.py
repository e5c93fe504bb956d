"""Two cheaper forms of an array of log weights. Either can be written out in full on demand."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, constant, is_traced, positions, take
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Dim,
    Dims,
    Grid,
    arranged,
    counts,
    in_order,
    laid_out,
    shape_of,
)

LOG_SMALLEST = -700.0
"""Above this, `exp` loses nothing in float64."""


_STREAMS = 16


class Linear(NamedTuple):
    """The weights themselves, which are zero or at least `exp(floor)`, and at most 1."""

    weights: Grid
    floor: float

    def dense(self) -> Array:
        return logspace.log(self.weights.data)


class Pattern:
    """Where the entries of a sparse array are. All the levels of a recursion share one."""

    def __init__(self, present: np.ndarray) -> None:
        self.shape, self.absent = present.shape, ~present
        self.coordinates = np.unravel_index(_interleaved(np.flatnonzero(present)), present.shape)
        self._rows: dict[tuple[int, ...], np.ndarray] = {}

    def rows(self, axes: tuple[int, ...]) -> np.ndarray:
        """For each entry, its flat position on these axes."""
        if axes not in self._rows:
            flat = np.zeros(len(self.coordinates[0]), np.intp)
            for axis in axes:
                flat = flat * self.shape[axis] + self.coordinates[axis]
            self._rows[axes] = flat
        return self._rows[axes]


def _interleaved(places: np.ndarray) -> np.ndarray:
    """Parts the entries of a row, since each addition to a row's total waits for the last."""
    even = len(places) - len(places) % _STREAMS
    return np.concatenate([places[:even].reshape(_STREAMS, -1).T.ravel(), places[even:]])


class Sparse(NamedTuple):
    """Finite `values` at the places of a pattern and `fill` elsewhere, as with a hard lexicon."""

    pattern: Pattern
    axes: tuple[Dim, ...]
    """The axis of each coordinate of the pattern."""
    values: Array
    fill: Array = np.float64(-np.inf)

    def dense(self) -> Array:
        dims = in_order(self.axes)
        places = self.rows(dims)
        size = self.pattern.absent.size
        if is_traced(self.values):
            where = jnp.full(size, self.fill, self.values.dtype).at[positions(places)]
            full: Array = where.set(
                self.values, mode="promise_in_bounds", wrap_negative_indices=False
            )
        else:
            full = np.full(size, self.fill)
            full[places] = self.values
        return full.reshape(shape_of(dims))

    def absent(self) -> Grid:
        return arranged(self.pattern.absent, self.axes)

    def rows(self, dims: Dims) -> np.ndarray:
        return self.pattern.rows(tuple(map(self.axes.index, dims)))

    def combined(self, operation: Callable[[Any, Any], Any], other: Grid) -> "Sparse":
        """`operation` on our values and those of a dense array, on some of our axes."""
        own, others = self.values, other.data
        if other.dims:
            others = take(others.reshape(-1), self.rows(other.dims))
        if is_traced(own) or is_traced(others):
            own, others = constant(own), constant(others)
        return self._replace(values=operation(own, others))

    def renamed(self, index: Mapping[Dim, Grid]) -> "Sparse | None":
        """The same array on other axes, if that is all that `index` asks."""
        axes = []
        for dim in self.axes:
            at = index.get(dim)
            if at and (len(at.dims) != 1 or not counts(at, dim)):
                return None
            axes.append(at.dims[0] if at else dim)
        return self._replace(axes=tuple(axes)) if len(set(axes)) == len(axes) else None


def sparse_if_worthwhile(grid: Grid) -> Sparse | None:
    present = np.ascontiguousarray(laid_out(grid, grid.dims) > -np.inf)
    if not 0 < np.count_nonzero(present) < present.size / 4:
        return None
    pattern = Pattern(present)
    return Sparse(pattern, grid.dims, grid.data[pattern.coordinates])
