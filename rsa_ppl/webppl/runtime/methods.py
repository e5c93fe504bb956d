"""The methods of JavaScript's arrays and strings. The first argument is the array or string."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.webppl.runtime.coercion import ARRAY, NULLISH, integer, string, truthy
from rsa_ppl.webppl.runtime.operators import get, same

MAX_LENGTH = 10_000_000
NATIVE_CALLBACK = (
    "JavaScript's and lodash's functions cannot call a WebPPL function, and WebPPL gives a wrong "
    "answer if they try. Use WebPPL's own map, filter, reduce, find, all, any or sortOn."
)
_NATIVE_MODULES = ("coercion", "maths", "lodash", "operators", "methods")


def native(function: Any) -> Callable[..., Any]:
    """Check that `function` is JavaScript's own, as `Boolean` and `_.isEqual` are."""
    package, _, module = getattr(function, "__module__", "").rpartition(".")
    if package != __package__ or not module.startswith(_NATIVE_MODULES):
        raise ModelError(NATIVE_CALLBACK)
    return function


def ignores_index(function: Any) -> bool:
    """Some of lodash's functions notice that they are a callback. JavaScript's own do not."""
    return "lodash" in function.__module__ and function.__name__ in ("parse_int", "trim")


def _callback(function: Any) -> Callable[[Any, int], Any]:
    """A native function as an array's methods call it, with the element and its position."""
    count = len(inspect.signature(native(function)).parameters)
    if ignores_index(function):
        count = 1
    return lambda item, index: function(*(item, index)[:count])


def checked_length(count: Any) -> int:
    size = integer(count)
    if size > MAX_LENGTH:
        raise ModelError(f"{string(count)} items are more than the limit of {MAX_LENGTH:,}.")
    return max(size, 0)


def expect(value: Any, kinds: tuple[type, ...], method: str) -> Any:
    if not isinstance(value, kinds):
        shown = string(value) if isinstance(value, NULLISH) else show(value)
        raise ModelError(f"{shown} has no method {method}.")
    return value


def _text(value: Any, method: str) -> str:
    return expect(value, (str,), method)


def concat(target: Any, *parts: Any) -> Any:
    """Arrays are spliced in, and anything else is added as one element."""
    if isinstance(target, str):
        return target + "".join([string(part) for part in parts])
    pieces = (expect(target, ARRAY, "concat"), *parts)
    return [item for part in pieces for item in (part if isinstance(part, ARRAY) else [part])]


def slice(target: Any, start: Any = None, end: Any = None) -> Any:
    size = len(expect(target, (str, *ARRAY), "slice"))
    return target[integer(start) : integer(end, size)]


def index_of(target: Any, item: Any = None, start: Any = None) -> int:
    if isinstance(expect(target, (str, *ARRAY), "indexOf"), str):
        return target.find(string(item), max(integer(start), 0))
    positions = range(len(target))[integer(start) :]
    return next((index for index in positions if same(target[index], item)), -1)


def last_index_of(target: Any, item: Any = None, start: Any = None) -> int:
    last = integer(start, len(target))
    if isinstance(target, str):
        return target.rfind(string(item), 0, max(last, 0) + len(string(item)))
    positions = range(len(target))[last::-1]
    return next((index for index in positions if same(target[index], item)), -1)


def includes(target: Any, item: Any = None, start: Any = None) -> bool:
    if isinstance(item, float) and item != item and isinstance(target, ARRAY):
        return any(isinstance(x, float) and x != x for x in slice(target, start))
    return index_of(target, item, start) >= 0


def join(target: Any, separator: Any = None) -> str:
    parts = [string([item]) for item in expect(target, ARRAY, "join")]
    return ("," if separator is None else string(separator)).join(parts)


def flat(target: Any, depth: Any = None) -> list[Any]:
    levels = integer(depth, 1)
    nested = [
        flat(item, levels - 1) if levels > 0 and isinstance(item, ARRAY) else [item]
        for item in expect(target, ARRAY, "flat")
    ]
    return [item for items in nested for item in items]


def map(target: Any, function: Any = None) -> list[Any]:
    call = _callback(function)
    return [call(item, index) for index, item in enumerate(expect(target, ARRAY, "map"))]


def filter(target: Any, function: Any = None) -> list[Any]:
    return [item for item, kept in zip(target, map(target, function)) if truthy(kept)]


def every(target: Any, function: Any = None) -> bool:
    return len(filter(target, function)) == len(target)


def some(target: Any, function: Any = None) -> bool:
    return len(filter(target, function)) > 0


def apply(function: Any, _this: Any = None, arguments: Any = None) -> Any:
    parameters = inspect.signature(native(function)).parameters.values()
    is_variadic = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    return function(*(arguments or [])[: None if is_variadic else len(parameters)])


def is_array(value: Any = None) -> bool:
    return isinstance(value, ARRAY)


def to_string(target: Any, radix: Any = None) -> str:
    get(target, "toString")  # Fails on undefined and null.
    if radix in (None, 10) or isinstance(target, (str, *ARRAY)):
        return string(target)
    if target % 1:
        raise ModelError("toString with a radix is supported for whole numbers only.")
    return np.base_repr(int(target), integer(radix)).lower()


def split(target: Any, separator: Any = None, limit: Any = None) -> list[str]:
    text, mark = _text(target, "split"), string(separator)
    parts = [text] if separator is None else text.split(mark) if mark else list(text)
    return parts[: integer(limit, len(parts)) % 2**32]


def substring(target: Any, start: Any = None, end: Any = None) -> str:
    ends = sorted([max(integer(start), 0), max(integer(end, len(target)), 0)])
    return _text(target, "substring")[ends[0] : ends[1]]


def substr(target: Any, start: Any = None, count: Any = None) -> str:
    return substring(slice(target, start), 0, count)


def char_at(target: Any, index: Any = None) -> str:
    return get(_text(target, "charAt"), integer(index)) or ""


def char_code_at(target: Any, index: Any = None) -> float:
    character = char_at(target, index)
    return ord(character) if character else float("nan")


def starts_with(target: Any, prefix: Any = None, start: Any = None) -> bool:
    return substring(_text(target, "startsWith"), start).startswith(string(prefix))


def ends_with(target: Any, suffix: Any = None, end: Any = None) -> bool:
    return substring(_text(target, "endsWith"), 0, end).endswith(string(suffix))


def trim(target: Any) -> str:
    return _text(target, "trim").strip()


def trim_start(target: Any) -> str:
    return _text(target, "trimStart").lstrip()


def trim_end(target: Any) -> str:
    return _text(target, "trimEnd").rstrip()


def to_upper_case(target: Any) -> str:
    return _text(target, "toUpperCase").upper()


def to_lower_case(target: Any) -> str:
    return _text(target, "toLowerCase").lower()


def repeat(target: Any, count: Any = None) -> str:
    checked_length(len(_text(target, "repeat")) * integer(count))
    return target * integer(count)


def _padding(target: Any, size: Any, filler: Any) -> str:
    missing = checked_length(integer(size) - len(_text(target, "pad")))
    pattern = " " if filler is None else string(filler)
    return (pattern * (missing // (len(pattern) or 1) + 1))[:missing]


def pad_start(target: Any, size: Any = None, filler: Any = None) -> str:
    return _padding(target, size, filler) + target


def pad_end(target: Any, size: Any = None, filler: Any = None) -> str:
    return target + _padding(target, size, filler)


def _replace(target: Any, old: Any, new: Any, count: int) -> str:
    def expand(match: re.Match[str]) -> str:
        meanings = {"$": "$", "&": match[0], "`": target[: match.start()]}
        meanings["'"] = target[match.end() :]
        return re.sub(r"\$([$&`'])", lambda sign: meanings[sign[1]], string(new))

    return re.sub(re.escape(string(old)), expand, _text(target, "replace"), count=count)


def replace(target: Any, old: Any = None, new: Any = None) -> str:
    return _replace(target, old, new, 1)


def replace_all(target: Any, old: Any = None, new: Any = None) -> str:
    return _replace(target, old, new, 0)
