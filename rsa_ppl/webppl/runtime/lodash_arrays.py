"""lodash's functions of arrays."""

from __future__ import annotations

import builtins
import itertools
import math
from collections.abc import Hashable
from typing import Any

from rsa_ppl.webppl.runtime import maths, methods, operators
from rsa_ppl.webppl.runtime.coercion import (
    integer,
    number,
    string,
    truthy,
)
from rsa_ppl.webppl.runtime.lodash_values import listed, map, sameness
from rsa_ppl.webppl.runtime.methods import is_array


def range_length(start: Any = None, end: Any = None, step: Any = None) -> int:
    first, last, stride = range_bounds(start, end, step)
    return builtins.max(integer(maths.ceil((last - first) / (stride or 1))), 0)


def range_bounds(start: Any, end: Any, step: Any) -> tuple[Any, Any, Any]:
    first, last, stride = (0 if maths.is_nan(x) else number(x) for x in (start, end, step))
    if end is None:
        first, last = 0, first
    return first, last, stride if step is not None else 1 if first < last else -1


def range(start: Any = None, end: Any = None, step: Any = None) -> list[Any]:
    """Adds `step` again and again, so fractions drift exactly as they do in lodash."""
    first, _, stride = range_bounds(start, end, step)
    count = methods.checked_length(range_length(start, end, step))
    return list(itertools.islice(itertools.count(first, stride), count))


def times(count: Any = None, iteratee: Any = None) -> list[Any]:
    return map(range(methods.checked_length(count)), iteratee)


def chunk(array: Any = None, size: Any = None) -> list[list[Any]]:
    items, width = listed(array), integer(size, 1)
    return [items[i : i + width] for i in range(0, len(items), width)] if width > 0 else []


def compact(array: Any = None) -> list[Any]:
    return [item for item in listed(array) if truthy(item)]


def concat(*parts: Any) -> list[Any]:
    return methods.concat([], *parts)


def flatten_depth(array: Any = None, depth: Any = None) -> list[Any]:
    return methods.flat(listed(array), depth)


def flatten(array: Any = None) -> list[Any]:
    return flatten_depth(array, 1)


def flatten_deep(array: Any = None) -> list[Any]:
    return flatten_depth(array, math.inf)


def slice(array: Any = None, start: Any = None, end: Any = None) -> list[Any]:
    return methods.slice(listed(array), start, end)


def tail(array: Any = None) -> list[Any]:
    return slice(array, 1)


def initial(array: Any = None) -> list[Any]:
    return slice(array, 0, -1)


def take(array: Any = None, count: Any = None) -> list[Any]:
    return slice(array, 0, builtins.max(integer(count, 1), 0))


def drop(array: Any = None, count: Any = None) -> list[Any]:
    return slice(array, builtins.max(integer(count, 1), 0))


def take_right(array: Any = None, count: Any = None) -> list[Any]:
    return take(listed(array)[::-1], count)[::-1]


def drop_right(array: Any = None, count: Any = None) -> list[Any]:
    return drop(listed(array)[::-1], count)[::-1]


def index_of(array: Any = None, item: Any = None, start: Any = None) -> int:
    return methods.index_of([sameness(x) == sameness(item) for x in listed(array)], True, start)


def last_index_of(array: Any = None, item: Any = None, start: Any = None) -> int:
    return methods.last_index_of(listed(array), item, start)


def find_index(array: Any = None, predicate: Any = None, start: Any = None) -> int:
    return index_of([truthy(found) for found in map(listed(array), predicate)], True, start)


def join(array: Any = None, separator: Any = None) -> str:
    return methods.join(listed(array), separator)


def uniq_by(array: Any = None, iteratee: Any = None) -> list[Any]:
    kept: dict[Hashable, Any] = {}
    for item, mark in builtins.zip(listed(array), map(listed(array), iteratee)):
        kept.setdefault(sameness(mark), item)
    return list(kept.values())


def uniq(array: Any = None) -> list[Any]:
    return uniq_by(array)


def _among(items: Any, item: Any, comparator: Any) -> bool:
    return any(truthy(methods.native(comparator)(item, other)) for other in listed(items))


def uniq_with(array: Any, comparator: Any) -> list[Any]:
    kept: list[Any] = []
    for item in listed(array):
        if not _among(kept, item, comparator):
            kept.append(item)
    return kept


def _joined(arrays: tuple[Any, ...]) -> list[Any]:
    return concat(*[array for array in arrays if is_array(array)])


def union(*arrays: Any) -> list[Any]:
    return uniq(_joined(arrays))


def union_with(*arguments: Any) -> list[Any]:
    return uniq_with(_joined(arguments), arguments[-1])


def difference(array: Any = None, *others: Any) -> list[Any]:
    unwanted = {sameness(item) for item in _joined(others)}
    return [item for item in _joined((array,)) if sameness(item) not in unwanted]


def difference_with(array: Any, *others: Any) -> list[Any]:
    return [item for item in _joined((array,)) if not _among(_joined(others), item, others[-1])]


def without(array: Any = None, *items: Any) -> list[Any]:
    return difference(array, items)


def intersection(array: Any = None, *others: Any) -> list[Any]:
    return difference(union(array), *[difference(array, other) for other in others])


def intersection_with(array: Any, *arguments: Any) -> list[Any]:
    *others, comparator = arguments
    distinct = uniq_with(array, comparator)
    return [x for x in distinct if all(_among(other, x, comparator) for other in others)]


def xor(*arrays: Any) -> list[Any]:
    return union(*[difference(a, *arrays[:i], *arrays[i + 1 :]) for i, a in enumerate(arrays)])


def zip(*arrays: Any) -> list[list[Any]]:
    return [list(row) for row in itertools.zip_longest(*[a for a in arrays if is_array(a)])]


def unzip(rows: Any = None) -> list[list[Any]]:
    return zip(*listed(rows))


def zip_object(names: Any = None, items: Any = None) -> dict[str, Any]:
    return {string(name): operators.get(items or [], i) for i, name in enumerate(listed(names))}


def from_pairs(pairs: Any = None) -> dict[str, Any]:
    return {string(operators.get(pair, 0)): operators.get(pair, 1) for pair in listed(pairs)}
