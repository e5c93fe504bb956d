"""Subscripts, attributes and iteration."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.tracing import is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import Dim, Grid, arranged, gather
from rsa_ppl.enumeration.parallel.language.branching import as_value, by_cases, truth
from rsa_ppl.enumeration.parallel.language.hooks import has_hooks, kinds_of
from rsa_ppl.enumeration.parallel.language.operators import binary
from rsa_ppl.enumeration.parallel.language.tabulation import apply, operate
from rsa_ppl.enumeration.parallel.run import UNREACHED, Run
from rsa_ppl.enumeration.parallel.signals import Abandon, StepAside
from rsa_ppl.enumeration.parallel.values.conversion import KINDS, as_numbers, as_table, merge
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Delayed,
    Lifted,
    Numbers,
    Stream,
    Struct,
    Table,
    struct,
)

Items = list[tuple[Grid | None, Any]]
"""Each item of a sequence, after the worlds in which it is there; None for all."""

_LONGEST_LOOP = 100_000
_MANY_LOOKUPS = 2_000


def subscript(run: Run, container: Any, key: Any) -> Any:
    kind = type(container)
    if kind in (defaultdict, Table) and defaultdict in kinds_of(container):
        return apply(run, partial(_item_or_default, run), container, key)
    if not isinstance(container, Lifted) and not isinstance(key, Lifted):
        return operate(run, operator.getitem, container, key)
    if kind is Cases:
        return by_cases(run, container, lambda case: subscript(run, case, key))
    if kind is Struct:
        return _from_struct(run, container, key)
    parts = key.items if type(key) is Struct and key.kind is tuple else key
    parts = list(parts) if parts is not key or type(key) is tuple else [key]
    result = None
    if isinstance(container, jax.Array) and run.query.trace is None and container.dtype.kind == "f":
        container, kind = np.asarray(container), np.ndarray  # Whose float32 compares as JAX's does.
    if kind is np.ndarray or isinstance(container, jax.Array):
        result = _from_array(run, container, parts)
    elif kind is Delayed and container.function is _subarray:
        result = _from_array(run, container.arguments[0], [*container.arguments[1:], *parts])
    elif kind is Table and type(key) in (Table, Numbers):
        result = _from_rows(run, container, key)
    return apply(run, operator.getitem, container, key) if result is None else result


def _item_or_default(run: Run, container: Any, key: Any) -> Any:
    """A default that one world adds to a `defaultdict` of its own must not show in the others."""
    if type(container) is defaultdict and key not in container:
        if id(container) not in run.query.reader.defaultdicts:
            raise Abandon("adds a key to a defaultdict that it made")
    return container[key]


def _from_struct(run: Run, container: Struct, key: Any) -> Any:
    items = container.items
    places: Any = range(len(items))
    if container.keys is not None:
        places = dict(zip(container.keys, places))
    if type(key) is slice:
        return struct(container.kind, [items[at] for at in places[key]])
    if not isinstance(key, Lifted):
        return items[places[key]]
    chosen = apply(run, operator.getitem, places, key)
    positions = as_numbers(chosen)
    if positions is None:
        return apply(run, operator.getitem, container, key)
    return merge(positions, items) if positions.dims else items[chosen]


def _subarray(array: Any, *positions: Any) -> Any:
    return array[positions]


def _from_array(run: Run, array: Any, keys: list[Any], kind: type | None = None) -> Any:
    positions = [as_numbers(key) for key in keys]
    if len(keys) > array.ndim or not array.size or array.dtype.kind not in "fib":
        return None
    if any(p is None or p.data.dtype.kind != "i" or is_traced(p.data) for p in positions):
        return None
    if type(array) is np.ndarray and array.dtype not in (np.float64, np.int64, np.bool_):
        return None
    index = {}
    for size, position in zip(array.shape, positions):
        index[Dim(size)] = _in_bounds(run, position, size)  # type: ignore[arg-type]
    if len(keys) < array.ndim:
        return Delayed(_subarray, array, *keys)
    if type(array) is not np.ndarray:
        kind = KINDS[array.dtype.kind] if is_traced(array) else None
        array = array if kind else np.asarray(array).astype(KINDS[array.dtype.kind])
    picked = gather(arranged(array, index), index)
    return Numbers(picked.dims, picked.data, kind or array.dtype.type).simplified()


def _in_bounds(run: Run, position: Grid, size: int) -> Grid:
    data = position.data
    if data.min() >= 0 and data.max() < size:
        return position
    run.fail(Grid(position.dims, (data < -size) | (data >= size)), "raises IndexError")
    return Grid(position.dims, data % size)


def _from_rows(run: Run, rows: Table, key: Any) -> Any:
    """A look-up in a large table of lists of numbers, as one in a matrix."""
    first = rows.values[0]
    if type(first) not in (list, tuple) or len(rows.values) * len(first) < _MANY_LOOKUPS:
        return None
    if any(type(row) is not type(first) or len(row) != len(first) for row in rows.values):
        return None
    flat = list(itertools.chain.from_iterable(rows.values))
    dim = Dim(len(flat))
    numbers = as_numbers(Table(Grid((dim,), np.arange(dim.size)), flat))
    if numbers is None or numbers.whole or is_traced(numbers.data):
        return None
    row = Numbers(rows.index.dims, rows.index.data, int)
    return _from_array(run, numbers.data.reshape(-1, len(first)), [row, key], numbers.kind)


def attribute(run: Run, value: Any, name: str) -> Any:
    if not isinstance(value, Lifted) and not has_hooks(value, name):
        return getattr(value, name)
    if type(value) is Cases:
        return by_cases(run, value, lambda case: attribute(run, case, name))
    if type(value) is Dists and name == "log_evidence":
        evidence = value.batch.log_evidence.at(value.index)
        return Numbers(evidence.dims, evidence.data).simplified()
    return apply(run, getattr, value, name)


def length(run: Run, value: Any) -> Any:
    if type(value) is Struct:
        return len(value.items)
    if type(value) is Cases:
        return by_cases(run, value, lambda case: length(run, case))
    if type(value) is Delayed and value.function is _subarray:
        return value.arguments[0].shape[len(value.arguments) - 1]
    return apply(run, len, value) if isinstance(value, Lifted) else len(value)


def items_of(run: Run, value: Any) -> Items:
    kind = type(value)
    if kind is Stream:
        return value.read()
    if kind is Struct:
        return [(None, item) for item in value.keys or value.items]
    if not isinstance(value, Lifted):
        if isinstance(value, Iterator) or not hasattr(value, "__len__"):
            raise StepAside("reads an iterator")
        if len(value) > _LONGEST_LOOP:
            raise StepAside("has a very long loop")
        return [(None, item) for item in value]
    if type(value) is not Delayed or value.function is not _subarray:
        value = as_list(run, value)
    sizes = length(run, value)
    longest = max(as_table(sizes).values)
    if longest > _LONGEST_LOOP:
        raise StepAside("has a very long loop")
    items: Items = []
    for at in range(longest):
        present = truth(run, binary(run, operator.gt, sizes, at))
        if present is True:
            items.append((None, subscript(run, value, at)))
        elif present is not False:
            item = run.under(present, lambda at=at: subscript(run, value, at))  # type: ignore[misc]
            items += [] if item is UNREACHED else [(present, item)]
    return items


def as_list(run: Run, value: Any) -> Any:
    if type(value) is Cases:
        return by_cases(run, value, lambda case: as_list(run, case))
    if type(value) in (Stream, Struct) or not isinstance(value, Lifted):
        return collected(run, items_of(run, value))
    return apply(run, _sized_list, value, only_live=True)


def _sized_list(value: Any) -> list[Any]:
    if not hasattr(value, "__len__") and hasattr(value, "__iter__"):
        raise StepAside("reads an iterator")
    return list(value)


def collected(run: Run, items: Items, kind: type = list) -> Any:
    """The list or tuple of the items that each world has."""
    values = [item for _, item in items]
    if all(mask is None for mask, _ in items):
        return struct(kind, values)
    present = struct(list, [mask is None or as_value(mask) for mask, _ in items])
    return apply(run, lambda a, b: kind(itertools.compress(a, b)), struct(list, values), present)


def unpacked(run: Run, value: Any) -> list[Any]:
    """The items of a sequence that has the same length in all possible worlds."""
    items = [
        (mask, item) for mask, item in items_of(run, value) if not mask or run.is_reached(mask)
    ]
    if any(mask and run.is_reached(Grid(mask.dims, ~mask.data)) for mask, _ in items):
        raise StepAside("unpacks a sequence whose length differs between worlds")
    return [item for _, item in items]


def entries_of(run: Run, value: Any) -> dict[Any, Any]:
    """The entries of a dict that has the same keys in all worlds."""
    if type(value) is Struct and value.keys is not None:
        return value.as_dict()
    if not isinstance(value, Lifted):
        return {**value}
    dicts = as_table(value)
    keys = list(dicts.values[0]) if type(dicts.values[0]) is dict else None
    if keys is None or any(type(each) is not dict or list(each) != keys for each in dicts.values):
        raise StepAside("unpacks a dict whose keys differ between worlds")
    return {key: apply(run, operator.getitem, dicts, key) for key in keys}
