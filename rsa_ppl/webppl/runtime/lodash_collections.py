"""lodash's functions of objects, and of collections: arrays, or the values of objects."""

from __future__ import annotations

import builtins
import functools
import math
from typing import Any

from rsa_ppl.core.draws import random_integer
from rsa_ppl.core.values import copy_value
from rsa_ppl.webppl.runtime import coercion, maths, methods, operators
from rsa_ppl.webppl.runtime.coercion import (
    entries,
    keys,
    string,
    truthy,
    values,
)
from rsa_ppl.webppl.runtime.lodash_arrays import (
    concat,
    flatten,
    from_pairs,
    slice,
    take,
    zip_object,
)
from rsa_ppl.webppl.runtime.lodash_values import (
    as_function,
    first,
    get,
    has,
    last,
    map,
    nth,
    size,
    steps,
)
from rsa_ppl.webppl.runtime.methods import is_array


def includes(collection: Any = None, item: Any = None, start: Any = None) -> bool:
    if isinstance(collection, str):
        return string(item) in methods.slice(collection, start)
    return methods.includes(values(collection), item, start)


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
        return 3 if maths.is_nan_number(x) else 2 if x is None else 1 if x is coercion.null else 0

    return rank(a) - rank(b) or int(operators.greater(a, b)) - int(operators.less(a, b))


def order_by(collection: Any = None, iteratees: Any = None, orders: Any = None) -> list[Any]:
    items, key = values(collection), functools.cmp_to_key(_ascending)
    for index, shorthand in reversed(list(enumerate(concat(iteratees) or [None]))):
        project = as_function(shorthand)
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


def pick(target: Any = None, *paths: Any) -> dict[str, Any]:
    picked: dict[str, Any] = {}
    for path in flatten(paths):
        if has(target, path):
            *outer, key = [string(step) for step in steps(target, path)]
            parent = functools.reduce(lambda at, step: at.setdefault(step, {}), outer, picked)
            parent[key] = get(target, path)
    return picked


def omit(target: Any = None, *paths: Any) -> dict[str, Any]:
    kept = from_pairs(entries(target))
    for path in flatten(paths):
        key, *inner = [string(step) for step in steps(target, path)]
        if inner and isinstance(kept.get(key), dict):
            kept[key] = omit(kept[key], [inner])
        elif not inner:
            kept.pop(key, None)
    return kept


def pick_by(target: Any = None, predicate: Any = None) -> dict[str, Any]:
    test = as_function(predicate)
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
