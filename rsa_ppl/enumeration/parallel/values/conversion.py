"""Views of a value as numbers or as a table, and the merging of values from different worlds."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.tracing import Infinite, is_traced, namespace
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    Grid,
    arranged,
    check_size,
    gather,
    union,
)
from rsa_ppl.enumeration.parallel.arrays.grouping import distinct_rows
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Lifted,
    Numbers,
    Struct,
    Table,
    any_lifted,
    listed,
    moved,
    struct,
    table,
)

EXACT_INTEGERS = 2**53
"""Integers below this are exact as floats too. Larger ones stay Python objects."""

_DTYPES: dict[type, type] = {float: np.float64, int: np.int64, bool: np.bool_}
_DTYPES |= {dtype: dtype for dtype in _DTYPES.values()}
KINDS: dict[str, type] = {"f": float, "i": int, "u": int, "b": bool}


def as_numbers(value: Any) -> Numbers | None:
    """`value` as an array, if arithmetic on that array gives what Python would."""
    kind = type(value)
    if kind is Numbers:
        return value
    if kind is Table:
        if value.numbers is None:
            dim = Dim(len(value.values))
            numbers = _listed_numbers(value.values, dim)
            value.numbers = numbers and numbers.moved({dim: value.index})
        return value.numbers
    if kind in _DTYPES:
        too_large = kind is int and abs(value) >= EXACT_INTEGERS
        return None if too_large else Numbers((), _DTYPES[kind](value), kind)
    if kind is Infinite:
        data = value.value
        return Numbers((), data, float, Grid((), np.True_)) if is_traced(data) else as_numbers(data)
    if kind in ATOMS or not isinstance(value, jax.Array) or value.ndim:
        return None
    if not is_traced(value):
        return as_numbers(np.asarray(value.item())[()])  # NumPy's `~` and `/` are like JAX's.
    return Numbers((), value, KINDS[value.dtype.kind])


def _listed_numbers(values: Sequence[Any], dim: Dim) -> Numbers | None:
    kinds = {int} if type(values) is range else set(map(type, values))
    if not _DTYPES.keys() >= kinds:
        if not kinds.isdisjoint(ATOMS - _DTYPES.keys()):
            return None
        options = [None if isinstance(value, Lifted) else as_numbers(value) for value in values]
        return merge_numbers(Counting(dim), options)
    if int in kinds and not -EXACT_INTEGERS < min(values) <= max(values) < EXACT_INTEGERS:
        if len(kinds) == 1 or any(type(v) is int and abs(v) >= EXACT_INTEGERS for v in values):
            return None
    if len(kinds) == 1:
        return Numbers((dim,), np.array(values, _DTYPES[type(values[0])]), type(values[0]))
    if kinds != {int, float}:
        return None
    whole = Grid((dim,), np.array([type(value) is int for value in values]))
    return Numbers((dim,), np.array(values, float), float, whole=whole)


def as_floats(value: Any) -> Numbers | None:
    """`value` as an array of floats, for uses in which its type does not show."""
    numbers = as_numbers(value)
    if numbers is None and type(value) is Cases:
        return merge_numbers(value.selector, [as_floats(option) for option in value.options])
    if numbers is None and type(value) is Table:
        options = [as_floats(option) for option in value.values]
        return merge_numbers(value.index, options)
    if numbers is None:
        is_real = isinstance(value, (int, float, np.floating, np.integer))
        return Numbers((), np.float64(value)) if is_real else None
    if numbers.kind is float and numbers.whole is None:
        return numbers
    return Numbers(numbers.dims, numbers.data.astype(float), float, numbers.void)


def as_table(value: Any) -> Table:
    """The distinct plain values of a lifted value."""
    if type(value) is Table:
        return value
    if not isinstance(value, Lifted):
        return Table(Grid((), np.intp(0)), [value])
    rows = distinct_rows(value.codes(by_content=False))
    return Table(rows.index, listed(moved(value, rows.examples), rows.dim))


def from_results(index: Grid, results: list[Any]) -> Any:
    """The value that is `results[index]` in each world; a plain one if they all agree."""
    first = results[0]
    if type(first) in (bool, int, str) or first is None:
        if results.count(first) == len(results) and len(set(map(type, results))) == 1:
            return first
    return table(index, results)


def merge(selector: Grid, options: Sequence[Any]) -> Any:
    """The value that is `options[selector]` in each world."""
    first = options[0]
    if not selector.dims:
        return options[int(selector.data)]
    if all(option is first for option in options):
        return first
    if not any_lifted(options):
        return table(_positions(selector), options)
    if any(type(option) is Numbers for option in options):
        numbers = merge_numbers(selector, [as_numbers(option) for option in options])
        if numbers is not None:
            return numbers
    if all(type(option) is Table or not isinstance(option, Lifted) for option in options):
        return _merge_tables(selector, [as_table(option) for option in options])
    shapes = [shape_and_items(option) for option in options]
    if shapes[0] is not None and all(s is not None and s[0] == shapes[0][0] for s in shapes):
        (kind, _, keys), _ = shapes[0]
        columns = zip(*[shape[1] for shape in shapes if shape])
        return struct(kind, [merge(selector, column) for column in columns], keys)
    return Cases(_positions(selector), options)


def _positions(selector: Grid) -> Grid:
    return Grid(selector.dims, selector.data.astype(np.intp, copy=False))


def shape_and_items(value: Any) -> tuple[tuple[type, int, list[Any] | None], list[Any]] | None:
    if type(value) is Struct and all(type(key) is str for key in value.keys or ()):
        return (value.kind, len(value.items), value.keys), value.items
    if type(value) in (list, tuple):
        return (type(value), len(value), None), list(value)
    if type(value) is dict and all(type(key) is str for key in value):
        return (dict, len(value), list(value)), list(value.values())
    return None


def _merge_tables(selector: Grid, tables: list[Table]) -> Table:
    values = tables[0].values
    if all(option.values is values for option in tables):
        return Table(pick(selector, [t.index for t in tables]), values, tables[0].distinct)
    joined: list[Any] = []
    indices = []
    for option in tables:
        indices.append(Grid(option.index.dims, option.index.data + len(joined)))
        joined += option.values
    return Table(pick(selector, indices), joined)


def merge_numbers(selector: Grid, options: list[Any]) -> Numbers | None:
    if None in options:
        return None
    if is_traced(selector.data) or any(is_traced(option.data) for option in options):
        grid = pick(selector, options)
        voids = [infinities(option) or _NOWHERE for option in options]
        known = not is_traced(selector.data) and any(void is not _NOWHERE for void in voids)
        kind = KINDS[grid.data.dtype.kind]
        return Numbers(grid.dims, grid.data, kind, pick(selector, voids) if known else None)
    kinds = {option.kind for option in options}
    if len(kinds) > 1 and kinds != {int, float}:
        return None
    grid = pick(selector, options)
    if len(kinds) == 1 and not any(option.whole for option in options):
        return Numbers(grid.dims, grid.data, options[0].kind)
    whole = [option.whole or Grid((), np.bool_(option.kind is int)) for option in options]
    return Numbers(grid.dims, grid.data, float, whole=pick(selector, whole))


_NOWHERE = Grid((), np.False_)


def infinities(numbers: Numbers) -> Grid | None:
    """Where the numbers are known not to be finite, or None for nowhere."""
    if is_traced(numbers.data):
        return numbers.void
    finite = np.isfinite(numbers.data)
    return None if finite.all() else Grid(numbers.dims, ~finite)


def pick(selector: Grid, grids: Sequence[Grid]) -> Grid:
    """`merge` for arrays."""
    own = union(*[grid.dims for grid in grids])
    xp = namespace(selector.data, *[grid.data for grid in grids])
    if len(grids) == 2:
        dims = union(own, selector.dims)
        return Grid(dims, xp.where(selector.on(dims), grids[1].on(dims), grids[0].on(dims)))
    which = Dim(len(grids))
    check_size((*own, which))
    stacked = xp.stack([grid.filling(own) for grid in grids])
    return gather(arranged(stacked, (which, *own)), {which: selector})
