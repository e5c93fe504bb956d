"""JavaScript's values in Python, and its conversions between them.

`undefined` is None, an array is a list and an object is a dict with string keys. The common case of
each conversion is in the subset that the parallel enumerator keeps on arrays.
"""

from __future__ import annotations

import enum
import json
import math
import re
from decimal import Decimal
from typing import Any

import numpy as np

from rsa_ppl.core.distribution import Distribution, Marginal
from rsa_ppl.core.errors import ModelError
from rsa_ppl.webppl.runtime.order import in_order


class Null(enum.Enum):
    null = "null"

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "null"


null = Null.null


class HiddenKey(str):
    """The name of a property that can be read but is not listed, from `Object.defineProperty`."""


ARRAY = (list, tuple)
NULLISH = (type(None), Null)
NOT_NUMBERS = (str, list, tuple, dict, Distribution, type(None), Null, type(lambda: None))

DECIMAL = re.compile(r"[-+]?(Infinity|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)", re.ASCII)
_RADIX = re.compile(r"0([xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")
_OVERFLOW = 2**1024 - 2**970  # The first whole number that rounds to infinity.
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


def truthy(value: Any = None) -> Any:
    """Whether JavaScript counts `value` as true: `[]` and `{}` are, and NaN is not."""
    if isinstance(value, (str, type(None), Null)):
        return bool(value)
    if isinstance(value, NOT_NUMBERS):
        return True
    return value > 0 or value < 0


def number(value: Any = 0) -> Any:
    """`Number(value)`: undefined and words become NaN."""
    return _read_number(value) if isinstance(value, NOT_NUMBERS) else value * 1


def _read_number(value: Any) -> float:
    if value is null:
        return 0
    if not isinstance(value, (str, *ARRAY)):
        return math.nan
    text = string(value).strip()
    if DECIMAL.fullmatch(text):
        return int(text) if text.isdigit() and len(text) < 16 else float(text)
    return int(text, 0) if _RADIX.fullmatch(text) else math.nan if text else 0


def integer(value: Any, default: int = 0) -> int:
    """A count or a position, cut towards zero."""
    size = default if value is None else number(value)
    return int(max(-(2**53), min(size, 2**53))) if size == size else 0


def as_float(value: Any) -> float:
    """Python's integers have no limit, and JavaScript's numbers do."""
    if isinstance(value, int) and abs(value) >= _OVERFLOW:
        return math.inf if value > 0 else -math.inf
    return float(value)


def number_text(value: Any) -> str:
    size = as_float(value)
    if not math.isfinite(size):
        return "NaN" if size != size else "Infinity" if size > 0 else "-Infinity"
    if size == 0:
        return "0"
    digits = Decimal(repr(size)).normalize()
    return format(digits, "f" if 1e-6 <= abs(size) < 1e21 else "e")


def string(value: Any = "") -> str:
    """`String(value)`: 2.0 is "2", and [1, 2] is "1,2"."""
    return value if isinstance(value, str) else _spelled(value)


def _spelled(value: Any) -> str:
    match type_of(value):
        case "number":
            return number_text(value)
        case "boolean":
            return "true" if value else "false"
        case "undefined":
            return "undefined"
        case "function":
            raise ModelError("A function cannot be turned into text. Call it first.")
    if isinstance(value, ARRAY):
        return ",".join(["" if isinstance(item, NULLISH) else string(item) for item in value])
    if isinstance(value, Marginal):
        rows = sorted(weighted_support(value), key=lambda row: -round(row[1], 13))
        return "\n".join(["Marginal:", *(f"    {serialize(v)} : {string(p)}" for v, p in rows)])
    if isinstance(value, Distribution):
        return repr(value)
    return "null" if value is null else "[object Object]"


def type_of(value: Any) -> str:
    if isinstance(value, str):
        return "string"
    if isinstance(value, (bool, np.bool_)):
        return "boolean"
    if value is None:
        return "undefined"
    if isinstance(value, (list, tuple, dict, Distribution, Null)) or is_tensor(value):
        return "object"
    return "function" if callable(value) else "number"


def is_tensor(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0


def is_index(key: str) -> bool:
    return bool(_INDEX.fullmatch(key)) and int(key) < 2**32 - 1


def keys(value: Any = None) -> list[str]:
    """An object's keys in JavaScript's order: whole numbers first, ascending."""
    if isinstance(value, (str, *ARRAY)):
        return [str(index) for index in range(len(value))]
    if isinstance(value, Distribution) or is_tensor(value):
        raise ModelError("The fields of a distribution or a tensor cannot be listed.")
    if not isinstance(value, dict):
        return []
    listed = [key for key in value if type(key) is not HiddenKey]
    return sorted(listed, key=lambda key: int(key) if is_index(key) else math.inf)


def values(value: Any = None) -> list[Any]:
    return list(value) if isinstance(value, (str, *ARRAY)) else [value[k] for k in keys(value)]


def entries(value: Any = None) -> list[list[Any]]:
    return [[key, item] for key, item in zip(keys(value), values(value))]


def weighted_support(dist: Any) -> list[tuple[Any, float]]:
    listed = in_order(dist)
    return list(zip(listed.options(), np.exp(listed.option_scores()).tolist()))


def dims(tensor: Any) -> list[int]:
    """A WebPPL vector is a column. Ours has one axis, as the distributions over vectors expect."""
    return [len(tensor), 1] if tensor.ndim == 1 else list(tensor.shape)


def tensor_fields(tensor: Any) -> dict[str, Any]:
    data = {str(index): item for index, item in enumerate(tensor.ravel().tolist())}
    return {"dims": dims(tensor), "length": tensor.size, "data": data}


def stringify(value: Any = None, replacer: Any = None, space: Any = None) -> Any:
    """`JSON.stringify`."""
    if not isinstance(replacer, NULLISH):
        raise ModelError("JSON.stringify with a replacer is not supported. Use _.pick.")
    return _json(value, space[:10] if isinstance(space, str) else " " * min(integer(space), 10), "")


def serialize(value: Any) -> str:
    """The text under which WebPPL files an outcome."""
    return string(_json(_with_named_infinities(value), "", ""))


def _with_named_infinities(value: Any) -> Any:
    if isinstance(value, ARRAY):
        return [_with_named_infinities(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_named_infinities(item) for key, item in value.items()}
    return string(value) if isinstance(value, float) and math.isinf(value) else value


def _json(value: Any, step: str, indent: str) -> str | None:
    match type_of(value):
        case "undefined" | "function":
            return None
        case "string":
            return json.dumps(value, ensure_ascii=False)
        case "number" if not math.isfinite(as_float(value)):
            return "null"
    if isinstance(value, Distribution):
        if value.finite() is None:
            raise ModelError(f"{value!r} has no finite support, so it has no JSON form.")
        rows = weighted_support(value.finite())
        value = {"probs": [p for _, p in rows], "support": [v for v, _ in rows]}
    elif is_tensor(value):
        value = tensor_fields(value)
    if isinstance(value, ARRAY):
        brackets, parts = "[]", [_json(item, step, indent + step) or "null" for item in value]
    elif isinstance(value, dict):
        fields = [(_json(k, "", ""), _json(v, step, indent + step)) for k, v in entries(value)]
        brackets, parts = "{}", [f"{k}:{' ' if step else ''}{v}" for k, v in fields if v]
    else:
        return string(value)
    inside, outside = (f"\n{indent}{step}", f"\n{indent}") if step and parts else ("", "")
    return brackets[0] + inside + f",{inside}".join(parts) + outside + brackets[1]


def from_python(value: Any) -> Any:
    """Plain data as a program sees it. A data frame becomes an array of rows."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {string(key): from_python(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [from_python(item) for item in value]
    if value is None or isinstance(value, (bool, int, float, str, Distribution)):
        return null if value is None else value
    raise ModelError(
        f"A WebPPL program cannot be given a {type(value).__name__}. Pass numbers, strings, "
        "lists, dicts, arrays, data frames or distributions."
    )


def parse_json(text: Any = None, reviver: Any = None) -> Any:
    if callable(reviver):
        raise ModelError("JSON.parse with a reviver is not supported. Use map on the result.")
    try:
        return from_python(json.loads(string(text)))
    except json.JSONDecodeError as error:
        raise ModelError(f"This is not JSON: {error}.") from None
