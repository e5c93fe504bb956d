"""lodash's tests of values, its paths, and its shorthands for functions.

Where lodash takes a function, WebPPL can only pass one of JavaScript's own, or a shorthand: the
name of a field, or an object to match.
"""

from __future__ import annotations

import builtins
import inspect
import re
from collections.abc import Callable, Hashable
from typing import Any

from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.values import outcome_key
from rsa_ppl.webppl.runtime import coercion, methods, operators
from rsa_ppl.webppl.runtime.coercion import (
    ARRAY,
    NULLISH,
    entries,
    integer,
    keys,
    type_of,
    values,
)
from rsa_ppl.webppl.runtime.methods import is_array


def as_function(shorthand: Any) -> Callable[[Any], Any]:
    if callable(shorthand):
        takes_index = len(inspect.signature(methods.native(shorthand)).parameters) > 1
        if takes_index and not methods.ignores_index(shorthand):
            raise ModelError("lodash would pass this function an index too. Use WebPPL's map.")
        return shorthand
    if isinstance(shorthand, dict):
        return lambda item: is_match(item, shorthand)
    if isinstance(shorthand, ARRAY):
        path, wanted = first(shorthand), nth(shorthand, 1)
        return lambda item: has(item, path) and _matches(get(item, path), wanted)
    return identity if isinstance(shorthand, NULLISH) else lambda item: get(item, shorthand)


def listed(array: Any) -> list[Any]:
    return list(array) if isinstance(array, (str, *ARRAY)) else []


def sameness(value: Any) -> Hashable:
    """What values share if lodash takes them for the same: arrays and objects go by identity."""
    if isinstance(value, NULLISH) or type_of(value) not in ("object", "function"):
        return outcome_key(value)
    return (id, getattr(value, "origin", id(value)))


def identity(value: Any = None) -> Any:
    return value


def map(collection: Any = None, iteratee: Any = None) -> list[Any]:
    project = as_function(iteratee)
    return [project(item) for item in values(collection)]


def nth(array: Any = None, index: Any = None) -> Any:
    items, position = listed(array), integer(index)
    return items[position] if -len(items) <= position < len(items) else None


def first(array: Any = None) -> Any:
    return nth(array, 0)


head = first


def last(array: Any = None) -> Any:
    return nth(array, -1)


def steps(target: Any, path: Any) -> list[Any]:
    if not isinstance(path, str) or (isinstance(target, dict) and path in target):
        return methods.concat([], path)
    return re.findall(r"[^.\[\]]+", path) or [path]


def get(target: Any = None, path: Any = None, default: Any = None) -> Any:
    for key in steps(target, path):
        target = None if is_nil(target) else operators.get(target, key)
    return default if target is None else target


def has(target: Any = None, path: Any = None) -> bool:
    *outer, key = steps(target, path)
    parent = get(target, outer)
    return not is_nil(parent) and operators.has_own_property(parent, key)


def size(collection: Any = None) -> int:
    return len(values(collection))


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
