"""lodash, which WebPPL programs know as `_`.

Where lodash takes a function, WebPPL can only pass one of JavaScript's own, or a shorthand: the
name of a field, or an object to match.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import itertools
import math
import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any

from rsa_ppl.core.draws import random_integer
from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.webppl.runtime import coercion, maths, methods, operators
from rsa_ppl.webppl.runtime.coercion import ARRAY, NULLISH, integer, number, string, truthy, type_of
from rsa_ppl.webppl.runtime.sealing import seal

keys, values, to_array, to_pairs = coercion.keys, coercion.values, coercion.values, coercion.entries
entries, is_array = coercion.entries, methods.is_array
is_nan, is_finite, is_integer = maths.is_nan_number, maths.is_finite_number, maths.is_integer
parse_int, to_number = maths.parse_int, number

seal(__name__)


def _iteratee(shorthand: Any) -> Callable[[Any], Any]:
    if callable(shorthand):
        takes_index = len(inspect.signature(methods.native(shorthand)).parameters) > 1
        if takes_index and shorthand not in (parse_int, trim):
            raise ModelError("lodash would pass this function an index too. Use WebPPL's map.")
        return shorthand
    if isinstance(shorthand, dict):
        return lambda item: is_match(item, shorthand)
    if isinstance(shorthand, ARRAY):
        path, wanted = first(shorthand), nth(shorthand, 1)
        return lambda item: has(item, path) and _matches(get(item, path), wanted)
    return identity if isinstance(shorthand, NULLISH) else lambda item: get(item, shorthand)


def _listed(array: Any) -> list[Any]:
    return list(array) if isinstance(array, (str, *ARRAY)) else []


def _key(value: Any) -> Hashable:
    """What values share if lodash takes them for the same: arrays and objects go by identity."""
    if isinstance(value, NULLISH) or type_of(value) not in ("object", "function"):
        return outcome_key(value)
    return (id, getattr(value, "origin", id(value)))


def identity(value: Any = None) -> Any:
    return value


# Arrays


def range_length(start: Any = None, end: Any = None, step: Any = None) -> int:
    first, last, stride = _range_bounds(start, end, step)
    return builtins.max(integer(maths.ceil((last - first) / (stride or 1))), 0)


def _range_bounds(start: Any, end: Any, step: Any) -> tuple[Any, Any, Any]:
    first, last, stride = (0 if maths.is_nan(x) else number(x) for x in (start, end, step))
    if end is None:
        first, last = 0, first
    return first, last, stride if step is not None else 1 if first < last else -1


def range(start: Any = None, end: Any = None, step: Any = None) -> list[Any]:
    """Adds `step` again and again, so fractions drift exactly as they do in lodash."""
    first, _, stride = _range_bounds(start, end, step)
    count = methods.checked_length(range_length(start, end, step))
    return list(itertools.islice(itertools.count(first, stride), count))


def times(count: Any = None, iteratee: Any = None) -> list[Any]:
    return map(range(methods.checked_length(count)), iteratee)


def chunk(array: Any = None, size: Any = None) -> list[list[Any]]:
    items, width = _listed(array), integer(size, 1)
    return [items[i : i + width] for i in range(0, len(items), width)] if width > 0 else []


def compact(array: Any = None) -> list[Any]:
    return filter(_listed(array))


def concat(*parts: Any) -> list[Any]:
    return methods.concat([], *parts)


def flatten_depth(array: Any = None, depth: Any = None) -> list[Any]:
    return methods.flat(_listed(array), depth)


def flatten(array: Any = None) -> list[Any]:
    return flatten_depth(array, 1)


def flatten_deep(array: Any = None) -> list[Any]:
    return flatten_depth(array, math.inf)


def nth(array: Any = None, index: Any = None) -> Any:
    items, position = _listed(array), integer(index)
    return items[position] if -len(items) <= position < len(items) else None


def first(array: Any = None) -> Any:
    return nth(array, 0)


head = first


def last(array: Any = None) -> Any:
    return nth(array, -1)


def slice(array: Any = None, start: Any = None, end: Any = None) -> list[Any]:
    return methods.slice(_listed(array), start, end)


def tail(array: Any = None) -> list[Any]:
    return slice(array, 1)


def initial(array: Any = None) -> list[Any]:
    return slice(array, 0, -1)


def take(array: Any = None, count: Any = None) -> list[Any]:
    return slice(array, 0, builtins.max(integer(count, 1), 0))


def drop(array: Any = None, count: Any = None) -> list[Any]:
    return slice(array, builtins.max(integer(count, 1), 0))


def take_right(array: Any = None, count: Any = None) -> list[Any]:
    return take(_listed(array)[::-1], count)[::-1]


def drop_right(array: Any = None, count: Any = None) -> list[Any]:
    return drop(_listed(array)[::-1], count)[::-1]


def index_of(array: Any = None, item: Any = None, start: Any = None) -> int:
    return methods.index_of([_key(x) == _key(item) for x in _listed(array)], True, start)


def last_index_of(array: Any = None, item: Any = None, start: Any = None) -> int:
    return methods.last_index_of(_listed(array), item, start)


def find_index(array: Any = None, predicate: Any = None, start: Any = None) -> int:
    return index_of([truthy(found) for found in map(_listed(array), predicate)], True, start)


def join(array: Any = None, separator: Any = None) -> str:
    return methods.join(_listed(array), separator)


def uniq_by(array: Any = None, iteratee: Any = None) -> list[Any]:
    kept: dict[Hashable, Any] = {}
    for item, mark in builtins.zip(_listed(array), map(_listed(array), iteratee)):
        kept.setdefault(_key(mark), item)
    return list(kept.values())


def uniq(array: Any = None) -> list[Any]:
    return uniq_by(array)


def _among(items: Any, item: Any, comparator: Any) -> bool:
    return any(truthy(methods.native(comparator)(item, other)) for other in _listed(items))


def uniq_with(array: Any, comparator: Any) -> list[Any]:
    kept: list[Any] = []
    for item in _listed(array):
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
    unwanted = {_key(item) for item in _joined(others)}
    return [item for item in _joined((array,)) if _key(item) not in unwanted]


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
    return zip(*_listed(rows))


def zip_object(names: Any = None, items: Any = None) -> dict[str, Any]:
    return {string(name): operators.get(items or [], i) for i, name in enumerate(_listed(names))}


def from_pairs(pairs: Any = None) -> dict[str, Any]:
    return {string(operators.get(pair, 0)): operators.get(pair, 1) for pair in _listed(pairs)}


# Collections: arrays, or the values of objects


def size(collection: Any = None) -> int:
    return len(values(collection))


def includes(collection: Any = None, item: Any = None, start: Any = None) -> bool:
    if isinstance(collection, str):
        return string(item) in methods.slice(collection, start)
    return methods.includes(values(collection), item, start)


def map(collection: Any = None, iteratee: Any = None) -> list[Any]:
    project = _iteratee(iteratee)
    return [project(item) for item in values(collection)]


def flat_map(collection: Any = None, iteratee: Any = None) -> list[Any]:
    return flatten(map(collection, iteratee))


def partition(collection: Any = None, predicate: Any = None) -> list[list[Any]]:
    marked = list(builtins.zip(values(collection), map(collection, predicate)))
    return [[item for item, mark in marked if truthy(mark) == side] for side in (True, False)]


def filter(collection: Any = None, predicate: Any = None) -> list[Any]:
    return partition(collection, predicate)[0]


def reject(collection: Any = None, predicate: Any = None) -> list[Any]:
    return partition(collection, predicate)[1]


def find(collection: Any = None, predicate: Any = None, start: Any = None) -> Any:
    return first(filter(slice(values(collection), start), predicate))


def every(collection: Any = None, predicate: Any = None) -> bool:
    return not reject(collection, predicate)


def some(collection: Any = None, predicate: Any = None) -> bool:
    return bool(filter(collection, predicate))


def group_by(collection: Any = None, iteratee: Any = None) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item, name in builtins.zip(values(collection), map(collection, iteratee)):
        groups.setdefault(string(name), []).append(item)
    return groups


def count_by(collection: Any = None, iteratee: Any = None) -> dict[str, int]:
    return map_values(group_by(collection, iteratee), size)


def key_by(collection: Any = None, iteratee: Any = None) -> dict[str, Any]:
    return map_values(group_by(collection, iteratee), last)


def _ascending(a: Any, b: Any) -> int:
    def rank(x: Any) -> int:
        return 3 if is_nan(x) else 2 if x is None else 1 if x is coercion.null else 0

    return rank(a) - rank(b) or int(operators.greater(a, b)) - int(operators.less(a, b))


def order_by(collection: Any = None, iteratees: Any = None, orders: Any = None) -> list[Any]:
    items, key = values(collection), functools.cmp_to_key(_ascending)
    for index, shorthand in reversed(list(enumerate(concat(iteratees) or [None]))):
        project = _iteratee(shorthand)
        is_descending = nth(concat(orders), index) == "desc"
        items.sort(key=lambda item: key(project(item)), reverse=is_descending)
    return items


def sort_by(collection: Any = None, *iteratees: Any) -> list[Any]:
    return order_by(collection, flatten(iteratees))


def sample(collection: Any = None) -> Any:
    return first(sample_size(collection, 1))


def sample_size(collection: Any = None, count: Any = None) -> list[Any]:
    left = values(collection)
    return [left.pop(random_integer(len(left))) for _ in take(left, count)]


def shuffle(collection: Any = None) -> list[Any]:
    return sample_size(collection, math.inf)


# Numbers


def sum_by(array: Any = None, iteratee: Any = None) -> Any:
    terms = [term for term in map(_listed(array), iteratee) if term is not None]
    return functools.reduce(operators.plus, terms) if terms else None if _listed(array) else 0


def sum(array: Any = None) -> Any:
    return sum_by(array)


def mean_by(array: Any = None, iteratee: Any = None) -> Any:
    return operators.divide(sum_by(array, iteratee), len(_listed(array)))


def mean(array: Any = None) -> Any:
    return mean_by(array)


def _extreme(array: Any, iteratee: Any, beats: Callable[[Any, Any], bool]) -> Any:
    best = record = None
    for item, score in builtins.zip(_listed(array), map(_listed(array), iteratee)):
        if not is_nil(score) and (not is_nan(score) if record is None else beats(score, record)):
            best, record = item, score
    return best


def max_by(array: Any = None, iteratee: Any = None) -> Any:
    return _extreme(array, iteratee, operators.greater)


def min_by(array: Any = None, iteratee: Any = None) -> Any:
    return _extreme(array, iteratee, operators.less)


def max(array: Any = None) -> Any:
    return max_by(array)


def min(array: Any = None) -> Any:
    return min_by(array)


def _rounded(rounding: Callable[[Any], Any], value: Any, precision: Any) -> Any:
    """Shifts the decimal point in the spelling, so that 1.005 rounds up."""
    places = maths.min(integer(precision), 292)
    if not places or not maths.is_finite(value):
        return rounding(value)
    shifted = rounding(float(Decimal(string(number(value))).scaleb(places)))
    return float(Decimal(string(shifted)).scaleb(-places))


def round(value: Any = None, precision: Any = None) -> Any:
    return _rounded(maths.round, value, precision)


def floor(value: Any = None, precision: Any = None) -> Any:
    return _rounded(maths.floor, value, precision)


def ceil(value: Any = None, precision: Any = None) -> Any:
    return _rounded(maths.ceil, value, precision)


def clamp(value: Any, lower: Any = None, upper: Any = None) -> Any:
    low, high = (None, lower) if upper is None else (lower, upper)
    bounds = [0 if maths.is_nan(bound) else bound for bound in (low, high)]
    capped = number(value) if high is None else maths.min(value, bounds[1])
    return capped if low is None else maths.max(capped, bounds[0])


def in_range(value: Any, start: Any, end: Any = None) -> bool:
    low, high = sorted(_range_bounds(start, end, None)[:2])
    return low <= number(value) < high


def to_integer(value: Any = None) -> int:
    return integer(value)


# Objects


def _path(target: Any, path: Any) -> list[Any]:
    if not isinstance(path, str) or (isinstance(target, dict) and path in target):
        return concat(path)
    return re.findall(r"[^.\[\]]+", path) or [path]


def get(target: Any = None, path: Any = None, default: Any = None) -> Any:
    for key in _path(target, path):
        target = None if is_nil(target) else operators.get(target, key)
    return default if target is None else target


def has(target: Any = None, path: Any = None) -> bool:
    *outer, key = _path(target, path)
    parent = get(target, outer)
    return not is_nil(parent) and operators.has_own_property(parent, key)


def pick(target: Any = None, *paths: Any) -> dict[str, Any]:
    picked: dict[str, Any] = {}
    for path in flatten(paths):
        if has(target, path):
            *outer, key = [string(step) for step in _path(target, path)]
            parent = functools.reduce(lambda at, step: at.setdefault(step, {}), outer, picked)
            parent[key] = get(target, path)
    return picked


def omit(target: Any = None, *paths: Any) -> dict[str, Any]:
    kept = from_pairs(entries(target))
    for path in flatten(paths):
        key, *inner = [string(step) for step in _path(target, path)]
        if inner and isinstance(kept.get(key), dict):
            kept[key] = omit(kept[key], [inner])
        elif not inner:
            kept.pop(key, None)
    return kept


def pick_by(target: Any = None, predicate: Any = None) -> dict[str, Any]:
    test = _iteratee(predicate)
    return {key: item for key, item in entries(target) if truthy(test(item))}


def omit_by(target: Any = None, predicate: Any = None) -> dict[str, Any]:
    return omit(target, keys(pick_by(target, predicate)))


def find_key(target: Any = None, predicate: Any = None) -> Any:
    return first(keys(pick_by(target, predicate)))


def map_values(target: Any = None, iteratee: Any = None) -> dict[str, Any]:
    return zip_object(keys(target), map(target, iteratee))


def invert(target: Any = None) -> dict[str, Any]:
    return zip_object(values(target), keys(target))


def clone(value: Any = None) -> Any:
    return dict(value) if isinstance(value, dict) else list(value) if is_array(value) else value


def clone_deep(value: Any = None) -> Any:
    if isinstance(value, dict):
        return map_values(value, clone_deep)
    return map(value, clone_deep) if is_array(value) else copy_value(value)


# Tests


def is_equal(a: Any = None, b: Any = None) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        names = sorted(keys(a))
        return names == sorted(keys(b)) and all(is_equal(a[name], b[name]) for name in names)
    if is_array(a) and is_array(b):
        return len(a) == len(b) and all(is_equal(x, y) for x, y in builtins.zip(a, b))
    return outcome_key(a) == outcome_key(b)


def _matches(value: Any, pattern: Any) -> bool:
    if is_array(pattern) and is_array(value):
        return all(any(_matches(item, wanted) for item in value) for wanted in pattern)
    return is_match(value, pattern) if isinstance(pattern, dict) else is_equal(value, pattern)


def is_match(value: Any = None, pattern: Any = None) -> bool:
    return all(has(value, [k]) and _matches(get(value, [k]), v) for k, v in entries(pattern))


def is_empty(value: Any = None) -> bool:
    return not size(value)


def is_nil(value: Any = None) -> bool:
    return isinstance(value, NULLISH)


def is_null(value: Any = None) -> bool:
    return value is coercion.null


def is_undefined(value: Any = None) -> bool:
    return value is None


def is_boolean(value: Any = None) -> bool:
    return type_of(value) == "boolean"


def is_number(value: Any = None) -> bool:
    return type_of(value) == "number"


def is_string(value: Any = None) -> bool:
    return isinstance(value, str)


def is_function(value: Any = None) -> bool:
    return callable(value)


def is_object(value: Any = None) -> bool:
    return type_of(value) in ("object", "function") and not is_null(value)


def is_plain_object(value: Any = None) -> bool:
    return isinstance(value, dict)


# Strings


def to_string(value: Any = None) -> str:
    if is_array(value):
        return ",".join([string(item) if is_nil(item) else to_string(item) for item in value])
    return "" if is_nil(value) else string(value)


def repeat(text: Any = None, count: Any = None) -> str:
    return methods.repeat(to_string(text), integer(count, 1))


def pad_start(text: Any = None, size: Any = None, filler: Any = None) -> str:
    return methods.pad_start(to_string(text), size, filler)


def pad_end(text: Any = None, size: Any = None, filler: Any = None) -> str:
    return methods.pad_end(to_string(text), size, filler)


def pad(text: Any = None, size: Any = None, filler: Any = None) -> str:
    half = (integer(size) + len(to_string(text))) // 2
    return pad_end(pad_start(text, half, filler), size, filler)


def trim(text: Any = None, characters: Any = None) -> str:
    return to_string(text).strip(characters)


def split(text: Any = None, separator: Any = None, limit: Any = None) -> list[str]:
    return methods.split(to_string(text), separator, limit)


def starts_with(text: Any = None, prefix: Any = None, start: Any = None) -> bool:
    return methods.starts_with(to_string(text), prefix, start)


def ends_with(text: Any = None, suffix: Any = None, end: Any = None) -> bool:
    return methods.ends_with(to_string(text), suffix, end)


def capitalize(text: Any = None) -> str:
    return to_string(text).capitalize()
