"""Takes an outcome apart into its fields."""

import enum
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.core.provenance import package_of
from rsa_ppl.core.values import ATOMS, attributes_of


def _is_row(value: Any) -> bool:
    return type(value).__name__ == "Series" and package_of(type(value).__module__) == "pandas"


def fields_of(value: Any) -> dict[Any, Any] | None:
    """The named parts of a record (a dict, named tuple, dataclass or plain object), else None."""
    if isinstance(value, Mapping) or _is_row(value):
        return dict(value)
    if isinstance(value, tuple):
        return dict(zip(value._fields, value)) if hasattr(value, "_fields") else None
    if callable(value) or isinstance(value, enum.Enum) or hasattr(value, "__outcome_key__"):
        return None
    if type(value) in ATOMS or isinstance(value, (numbers.Number, np.ndarray, jax.Array)):
        return None
    return {k: v for k, v in attributes_of(value).items() if not k.startswith("_")} or None


def field_of(value: Any, key: Any) -> Any:
    """What `marginalize` picks: a dict key, an attribute or a position."""
    if isinstance(value, Mapping) or _is_row(value):
        if key in value:
            return value[key]
    elif isinstance(key, str):
        if hasattr(value, key) and not callable(getattr(type(value), key, None)):
            return getattr(value, key)
    elif isinstance(value, (Sequence, np.ndarray)) and isinstance(key, (int, np.integer)):
        if -len(value) <= key < len(value):
            return value[int(key)]
        raise unknown("position", key, range(len(value)))
    fields = fields_of(value)
    if fields is None:
        raise ModelError(
            f"The outcome {show(value)} has no field {show(key)}: it is not a record. "
            "Return a dict from the model, or pass a function of the outcome."
        )
    raise unknown("field", key, fields)
