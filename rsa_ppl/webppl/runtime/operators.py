"""JavaScript's operators, for the places where Python's would mean something else."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable
from typing import Any, NoReturn

from rsa_ppl.core.distribution import Distribution
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.webppl.runtime.coercion import (
    ARRAY,
    NOT_NUMBERS,
    NULLISH,
    as_float,
    is_index,
    is_tensor,
    keys,
    number,
    string,
    tensor_fields,
    truthy,
    type_of,
)
from rsa_ppl.webppl.runtime.distributions import field_of_distribution

_TEXTUAL = (str, list, tuple, dict, Distribution)


def plus(left: Any, right: Any) -> Any:
    """`left + right`, which joins text unless both are number-like."""
    if isinstance(left, _TEXTUAL) or isinstance(right, _TEXTUAL):
        return string(left) + string(right)
    return number(left) + number(right)


def double(value: Any) -> Any:
    """A result as JavaScript holds it: past 2^53 a whole number is rounded, and then infinite."""
    return _rounded(value) if isinstance(value, int) and abs(value) > 2**53 else value


def _rounded(value: int) -> Any:
    size = as_float(value)
    return int(size) if math.isfinite(size) else size


def divide(left: Any, right: Any) -> Any:
    """`left / right`, where dividing by zero gives an infinity or NaN."""
    dividend, divisor = number(left), number(right)
    if divisor != 0:
        return dividend / divisor
    return math.inf if dividend > 0 else -math.inf if dividend < 0 else math.nan


def remainder(left: Any, right: Any) -> Any:
    """`left % right`, which has the sign of `left`."""
    dividend, divisor = as_float(number(left)), as_float(number(right))
    if divisor == 0 or math.isinf(dividend):
        return math.nan
    result = math.fmod(dividend, divisor)
    return int(result) if result.is_integer() else result


def int32(value: Any) -> int:
    """An operand of a bitwise operator."""
    size = as_float(number(value))
    return (int(size) + 2**31) % 2**32 - 2**31 if math.isfinite(size) else 0


def shift_left(value: Any, count: Any) -> int:
    return int32(int32(value) << int32(count) % 32)


def shift_right(value: Any, count: Any) -> int:
    return int32(value) >> int32(count) % 32


def shift_unsigned(value: Any, count: Any) -> int:
    return int32(value) % 2**32 >> int32(count) % 32


def _comparable(left: Any, right: Any) -> tuple[Any, Any]:
    if isinstance(left, _TEXTUAL) and isinstance(right, _TEXTUAL):
        return string(left), string(right)
    return number(left), number(right)


def less(left: Any = None, right: Any = None) -> Any:
    a, b = _comparable(left, right)
    return a < b


def greater(left: Any = None, right: Any = None) -> Any:
    return less(right, left)


def at_most(left: Any, right: Any) -> Any:
    a, b = _comparable(left, right)
    return a <= b


def at_least(left: Any, right: Any) -> Any:
    return at_most(right, left)


class _TrackedList(list[Any]):
    origin: int


class _TrackedDict(dict[str, Any]):
    origin: int


def tracked(value: Any) -> Any:
    """Mark an array or an object so that `===` knows the copies that `Infer` and `cache` make."""
    if type(value) is list:
        marked: Any = _TrackedList([tracked(item) for item in value])
    elif type(value) is dict:
        marked = _TrackedDict({key: tracked(item) for key, item in value.items()})
    else:
        return value
    marked.origin = uuid.uuid4().int
    return marked


def same(left: Any, right: Any) -> Any:
    """`left === right`: true is not 1, and an array or an object equals only itself."""
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    if isinstance(left, NOT_NUMBERS) or isinstance(right, NOT_NUMBERS):
        return _is_one_object(left, right)
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _is_one_object(left: Any, right: Any) -> bool:
    marked = (_TrackedList, _TrackedDict)
    if isinstance(left, marked) and isinstance(right, marked):
        return left.origin == right.origin
    return left is right


def equal(left: Any, right: Any) -> Any:
    """`left == right`, under which "1", 1 and true are equal."""
    if isinstance(left, NULLISH) or isinstance(right, NULLISH):
        return isinstance(left, NULLISH) and isinstance(right, NULLISH)
    if not isinstance(left, NOT_NUMBERS) or not isinstance(right, NOT_NUMBERS):
        return number(left) == number(right)
    if isinstance(left, str) and isinstance(right, _TEXTUAL):
        return left == string(right)
    if isinstance(right, str) and isinstance(left, _TEXTUAL):
        return string(left) == right
    return _is_one_object(left, right)


def either(left: Any, right: Callable[[], Any]) -> Any:
    """`left || right()`."""
    return left if truthy(left) else right()


def both(left: Any, right: Callable[[], Any]) -> Any:
    """`left && right()`."""
    return right() if truthy(left) else left


def get(target: Any, key: Any) -> Any:
    """`target[key]`, which is undefined where Python would raise or count from the end."""
    if isinstance(target, dict):
        if isinstance(key, str):
            return target.get(key)
        return None if callable(key) else target.get(string(key))
    if isinstance(target, (str, list, tuple)) and type(key) is int:
        return target[key] if 0 <= key < len(target) else None
    return _uncommon_field(target, "[Function]" if callable(key) else string(key))


def _uncommon_field(target: Any, name: str) -> Any:
    if isinstance(target, NULLISH):
        raise ModelError(f"Cannot read {show(name)} of {string(target)}.")
    if isinstance(target, (str, *ARRAY)):
        return len(target) if name == "length" else get(target, int(name) if is_index(name) else -1)
    if isinstance(target, Distribution):
        return field_of_distribution(target, name)
    if is_tensor(target):
        return list(target.ravel()) if name == "data" else tensor_fields(target).get(name)
    return None


def length(target: Any) -> Any:
    return len(target) if isinstance(target, (str, list, tuple)) else get(target, "length")


def has_own_property(target: Any, key: Any = None) -> bool:
    if isinstance(target, (dict, *ARRAY)):
        return string(key) in (target if isinstance(target, dict) else ["length", *keys(target)])
    return get(target, key) is not None


def is_in(key: Any, target: Any) -> bool:
    if type_of(target) != "object":
        raise ModelError(f"The operator `in` looks in an object, not in {show(target)}.")
    return has_own_property(target, key)


def not_defined(name: str) -> NoReturn:
    raise ModelError(f"{name} is not defined.")
