"""lodash's functions of numbers and strings."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from rsa_ppl.webppl.runtime import maths, methods, operators
from rsa_ppl.webppl.runtime.coercion import (
    integer,
    number,
    string,
)
from rsa_ppl.webppl.runtime.lodash_arrays import range_bounds
from rsa_ppl.webppl.runtime.lodash_values import is_nil, listed, map
from rsa_ppl.webppl.runtime.methods import is_array


def sum_by(array: Any = None, iteratee: Any = None) -> Any:
    terms = [term for term in map(listed(array), iteratee) if term is not None]
    return functools.reduce(operators.plus, terms) if terms else None if listed(array) else 0


def sum(array: Any = None) -> Any:
    return sum_by(array)


def mean_by(array: Any = None, iteratee: Any = None) -> Any:
    return operators.divide(sum_by(array, iteratee), len(listed(array)))


def mean(array: Any = None) -> Any:
    return mean_by(array)


def _extreme(array: Any, iteratee: Any, beats: Callable[[Any, Any], bool]) -> Any:
    best = record = None
    for item, score in builtins.zip(listed(array), map(listed(array), iteratee)):
        if not is_nil(score) and (
            not maths.is_nan_number(score) if record is None else beats(score, record)
        ):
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
    low, high = sorted(range_bounds(start, end, None)[:2])
    return low <= number(value) < high


def to_integer(value: Any = None) -> int:
    return integer(value)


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


def parse_int(text: Any = None, radix: Any = None) -> float:
    return maths.parse_int(text, radix)
