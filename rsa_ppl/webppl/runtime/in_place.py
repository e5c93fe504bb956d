"""The functions of JavaScript and lodash that change an array or an object.

This module is not sealed, so the engine sees the changes and refuses those that worlds would share.
"""

from __future__ import annotations

import functools
import math
from typing import Any

from rsa_ppl.core.errors import ModelError
from rsa_ppl.webppl.runtime.coercion import (
    ARRAY,
    HiddenKey,
    entries,
    integer,
    is_index,
    keys,
    number,
    string,
    truthy,
)
from rsa_ppl.webppl.runtime.methods import expect, native
from rsa_ppl.webppl.runtime.operators import get


def sort(target: Any, compare: Any = None) -> Any:
    """In place, and by spelling unless there is a comparison: 10 comes before 9."""
    key: Any = (
        (lambda item: (item is None, string(item)))
        if compare is None
        else functools.cmp_to_key(lambda a, b: number(native(compare)(a, b)))
    )
    expect(target, (list,), "sort").sort(key=key)
    return target


def reverse(target: Any) -> Any:
    expect(target, (list,), "reverse").reverse()
    return target


def push(target: Any, *items: Any) -> int:
    expect(target, (list,), "push").extend(items)
    return len(target)


def unshift(target: Any, *items: Any) -> int:
    splice(target, 0, 0, *items)
    return len(target)


def pop(target: Any) -> Any:
    return get(splice(target, -1, 1), 0)


def shift(target: Any) -> Any:
    return get(splice(target, 0, 1), 0)


def splice(target: Any, start: Any = math.inf, count: Any = math.inf, *items: Any) -> list[Any]:
    size = len(expect(target, (list,), "splice"))
    first = slice(integer(start), None).indices(size)[0]
    span = slice(first, first + max(integer(count), 0))
    removed, target[span] = target[span], items
    return removed


def fill(target: Any, value: Any = None, start: Any = None, end: Any = None) -> Any:
    for index in range(len(expect(target, (list,), "fill")))[
        integer(start) : integer(end, len(target))
    ]:
        target[index] = value
    return target


def assign(target: Any, *sources: Any) -> Any:
    expect(target, (dict,), "assign")
    for source in sources:
        fields = dict(enumerate(source)) if isinstance(source, (str, *ARRAY)) else source
        if isinstance(fields, dict):
            target.update({string(k): v for k, v in fields.items() if type(k) is not HiddenKey})
    return target


def define_property(target: Any, key: Any, descriptor: Any) -> Any:
    if "get" in descriptor or "set" in descriptor:
        raise ModelError("A property cannot have a getter or a setter. Give it a value.")
    name = string(key)
    if isinstance(target, list) and is_index(name) and int(name) <= len(target):
        splice(target, name, 1, descriptor.get("value", get(target, name)))
        return target
    fields = expect(target, (dict,), "defineProperty")
    is_listed = truthy(descriptor.get("enumerable", name in keys(fields)))
    value = descriptor.get("value", fields.get(name))
    if is_listed != (name in keys(fields)):
        fields.pop(name, None)
    fields[name if is_listed else HiddenKey(name)] = value
    return fields


def defaults(target: Any, *sources: Any) -> Any:
    for source in sources:
        assign(target, {k: v for k, v in entries(source) if target.get(k) is None})
    return assign(target)


def merge(target: Any, *sources: Any) -> Any:
    expect(target, (dict, list), "merge")
    for key, new in [entry for source in sources for entry in entries(source)]:
        old = get(target, key)
        if isinstance(new, dict | list):
            new = merge(old if type(old) is type(new) else type(new)(), new)
        if isinstance(target, list):
            target[int(key) : int(key) + 1] = [old if new is None else new]
        else:
            target[key] = old if new is None else new
    return target
