"""Finds the distinct combinations that arrays of codes take, and adds up weights by code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array, is_traced, namespace
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    Dims,
    Grid,
    arranged,
    cells,
    check_size,
    laid_out,
    shape_of,
    union,
    without,
)

_DENSE_GROUPING = 200_000


@dataclass(slots=True)
class Codes:
    """Numbers below `count`. Worlds with the same number have the same value."""

    grid: Grid
    count: int


@dataclass(slots=True)
class Rows:
    """The distinct combinations of some codes, as a new axis."""

    dim: Dim
    index: Grid
    """The row of each world."""
    examples: dict[Dim, Grid]
    """For each old axis, its position in one world of each row."""


def distinct_rows(columns: Sequence[Codes], live: Grid | None = None) -> Rows:
    """The rows that occur where `live` holds. Other worlds are given the first of them."""
    dims = union(*[column.grid.dims for column in columns])
    size = cells(dims)
    counted = {
        c.grid.dims[0] for c in columns if type(c.grid) is Counting and c.grid.dims[1:] == ()
    }
    if live is None and len(counted) == len(dims):
        return _rows(dims, Counting(*dims), None)
    code, count = np.zeros((), np.intp), 1
    for grid, radix in [(column.grid, column.count) for column in columns]:
        if count * radix > 2**62:
            count, _, code = _renumber(code.reshape(-1), count, code.shape)
        code, count = code * radix + grid.on(dims), count * radix
    flat = np.broadcast_to(code, shape_of(dims)).reshape(-1)
    if live is None:
        _, examples, index = _renumber(flat, count, shape_of(dims))
    else:
        alive = np.flatnonzero(live.filling(dims))
        _, examples, numbers = _renumber(flat[alive], count, (-1,))
        examples, index = alive[examples], np.zeros(size, np.intp)
        index[alive] = numbers
    if len(examples) == size:
        return _rows(dims, Counting(*dims), None)
    return _rows(dims, Grid(dims, index.reshape(shape_of(dims))), examples)


def _renumber(
    codes: np.ndarray, count: int, shape: tuple[int, ...]
) -> tuple[int, np.ndarray, np.ndarray]:
    """How many codes occur, a place where each does, and the codes numbered without gaps."""
    if count > 4 * len(codes) + 1024:
        _, places, numbers = np.unique(codes, return_index=True, return_inverse=True)
        return len(places), places, numbers.reshape(shape)
    place = np.full(count, -1)
    place[codes] = np.arange(len(codes))
    occurs = place >= 0
    numbers = codes if occurs.all() else (occurs.cumsum() - 1)[codes]
    return int(occurs.sum()), place[occurs], numbers.reshape(shape)


def _rows(dims: Dims, index: Grid, examples: np.ndarray | None) -> Rows:
    dim = Dim(cells(dims) if examples is None else len(examples), dims[0].label if dims else "")
    if examples is None and len(dims) <= 1:
        return Rows(dim, index, {old: Counting(dim) for old in dims})
    if examples is None:  # Far quicker than dividing.
        positions: Any = [
            np.tile(np.arange(old.size).repeat(cells(dims[axis + 1 :])), cells(dims[:axis]))
            for axis, old in enumerate(dims)
        ]
    else:
        positions = np.unravel_index(examples, shape_of(dims)) if dims else ()
    return Rows(dim, index, {old: Grid((dim,), at) for old, at in zip(dims, positions)})


def regroup(grid: Grid, over: Dims, codes: Grid, into: Dim, how: str) -> Grid:
    """Replaces the axes `over` by `into`, combining the entries that have the same code.

    `how` is "sum", "log_sum" or "min". A code that no entry has gets the identity of that.
    """
    rows = without(union(grid.dims, codes.dims, over), over)
    check_size((*rows, into))
    data = laid_out(grid, rows + over).reshape(cells(rows), cells(over))
    if set(codes.dims) <= set(over):
        groups = laid_out(codes, over).reshape(1, -1)
    else:
        groups = laid_out(codes, rows + over).reshape(data.shape)
    result = _regroup_rows(data, groups, into.size, how)
    return arranged(result.reshape(shape_of((*rows, into))), (*rows, into))


def _regroup_rows(data: Array, groups: np.ndarray, count: int, how: str) -> Array:
    if groups.shape == (1, count) and np.bincount(groups[0], minlength=count).all():
        return data[:, groups[0].argsort()]
    if is_traced(data) and data.size * count <= _DENSE_GROUPING:  # XLA's scatter is slow.
        member, xp = groups[:, None, :] == np.arange(count)[:, None], namespace(data)
        if how == "sum":
            return xp.where(member, data[:, None, :], 0.0).sum(2)
        return logspace.log_sum(xp.where(member, data[:, None, :], -np.inf), (2,))
    flat, total = (groups + count * np.arange(len(data))[:, None]).reshape(-1), len(data) * count
    if how == "min":
        lowest = np.full(total, data.max(), data.dtype)
        np.minimum.at(lowest, flat, data.reshape(-1))
        return lowest
    add = logspace.group_sum if how == "sum" else logspace.group_log_sum
    return add(data.reshape(-1), flat, total)
