"""`Math`, and the functions that read, round and format numbers. Nothing here raises."""

from __future__ import annotations

import builtins
import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import numpy as np

import rsa_ppl
from rsa_ppl.webppl.runtime import coercion
from rsa_ppl.webppl.runtime.coercion import as_float, integer, number, string, type_of

_LARGEST_EXPONENT = 709.782712893384


def exp(value: Any = None) -> Any:
    x = number(value)
    return math.inf if x > _LARGEST_EXPONENT else math.exp(x)


def log(value: Any = None) -> Any:
    x = number(value)
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def sqrt(value: Any = None) -> Any:
    x = number(value)
    return math.sqrt(x) if x >= 0 else math.nan


def abs(value: Any = None) -> Any:
    x = number(value)
    return -x if x < 0 else x


def sigmoid(value: Any = None) -> Any:
    return 1 / (1 + exp(-number(value)))


def pow(base: Any = None, exponent: Any = None) -> Any:
    x, y = number(base), number(exponent)
    if x == 0:
        return 0.0 if y > 0 else 1.0 if y == 0 else math.inf if y < 0 else math.nan
    size = math.inf if y * math.log(abs(x)) > _LARGEST_EXPONENT else math.pow(abs(x), y)
    if y != y or (x < 0 and y != math.inf and y != -math.inf and y % 1 != 0):
        return math.nan
    return -size if x < 0 and y % 2 == 1 else size


def max(first: Any = None, second: Any = None) -> Any:
    """WebPPL's `Math.max` looks at exactly two arguments."""
    a, b = number(first), number(second)
    return a if a >= b else b if b > a else math.nan


def min(first: Any = None, second: Any = None) -> Any:
    a, b = number(first), number(second)
    return a if a <= b else b if b < a else math.nan


def floor(value: Any = None) -> Any:
    x = number(value)
    return math.floor(x) if -(2**53) < x < 2**53 else x


def ceil(value: Any = None) -> Any:
    return -floor(-number(value))


def trunc(value: Any = None) -> Any:
    return ceil(value) if number(value) < 0 else floor(value)


def round(value: Any = None) -> Any:
    """Halves go up, not to the even number."""
    below = floor(value)
    return below + 1 if number(value) - below >= 0.5 else below


def _from_numpy(function: Callable[..., Any]) -> Callable[..., float]:
    def total(*arguments: Any) -> float:
        given = [*arguments, None, None][: function.nin]  # type: ignore[attr-defined]
        with np.errstate(all="ignore"):
            return float(function(*[as_float(number(argument)) for argument in given]))

    return total


sin, cos, tan, asin, acos, atan, atan2 = map(
    _from_numpy, (np.sin, np.cos, np.tan, np.asin, np.acos, np.atan, np.atan2)
)
sinh, cosh, tanh, asinh, acosh, atanh = map(
    _from_numpy, (np.sinh, np.cosh, np.tanh, np.asinh, np.acosh, np.atanh)
)
log2, log10, log1p, expm1, cbrt, sign = map(
    _from_numpy, (np.log2, np.log10, np.log1p, np.expm1, np.cbrt, np.sign)
)


def hypot(*sides: Any) -> float:
    return math.hypot(*map(number, sides))


def sum(*terms: Any) -> Any:
    listed = terms[0] if terms and isinstance(terms[0], list) else terms
    return builtins.sum([number(term) for term in listed])


def random() -> Any:
    return rsa_ppl.uniform(0, 1)


def is_nan(value: Any = None) -> bool:
    return math.isnan(as_float(number(value)))


def is_finite(value: Any = None) -> bool:
    return math.isfinite(as_float(number(value)))


def is_nan_number(value: Any = None) -> bool:
    return type_of(value) == "number" and is_nan(value)


def is_finite_number(value: Any = None) -> bool:
    return type_of(value) == "number" and is_finite(value)


def is_integer(value: Any = None) -> bool:
    return is_finite_number(value) and value % 1 == 0


def parse_float(value: Any = None) -> float:
    match = coercion.DECIMAL.match(string(value).strip())
    return float(match[0]) if match else math.nan


def parse_int(value: Any = None, radix: Any = None) -> float:
    text, base = string(value).strip().lower(), integer(radix)
    sign, text = re.findall(r"^([-+]?)(.*)", text)[0]
    if base in (0, 16) and text.startswith("0x"):
        base, text = 16, text[2:]
    if not 2 <= (base := base or 10) <= 36:
        return math.nan
    digits = re.match(f"[{'0123456789abcdefghijklmnopqrstuvwxyz'[:base]}]{{1,400}}", text)
    return int(sign + digits[0], base) if digits else math.nan


def to_fixed(value: Any, digits: Any = None) -> str:
    if not abs(value) < 1e21:
        return string(value)
    places = Decimal(1).scaleb(-integer(digits))
    return format(Decimal(value + 0.0).quantize(places, ROUND_HALF_UP, Context(200)), "f")


def to_precision(value: Any, digits: Any = None) -> str:
    if digits is None or not is_finite(value):
        return string(value)
    count = integer(digits)
    rounded = Context(count, ROUND_HALF_UP).create_decimal(as_float(value))
    if -7 < rounded.adjusted() < count:
        return format(rounded, f".{count - 1 - rounded.adjusted()}f")
    return format(rounded, f".{count - 1}e")
