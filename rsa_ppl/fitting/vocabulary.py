"""The words and numbers that an agent knows, found in its code and in the data that it reads."""

import enum
import functools
from collections.abc import Iterable, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from rsa_ppl.core.provenance import is_library, is_library_function
from rsa_ppl.core.records import fields_of
from rsa_ppl.core.values import ATOMS


def vocabulary(agent: Any) -> set[Any]:
    """The strings, numbers and enum members that `agent` can reach."""
    found: set[Any] = set()
    seen: dict[int, Any] = {}
    pending = [agent]
    while pending:
        value = pending.pop()
        if isinstance(value, enum.Enum):
            found.add(value)
        elif id(value) not in seen:
            seen[id(value)] = value
            parts = list(_parts(value))
            found.update(part for part in parts if type(part) in ATOMS)
            pending += [part for part in parts if type(part) not in ATOMS]
    return found


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    if isinstance(value, (list, tuple, set, frozenset, enum.EnumType)):
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        return value.ravel().tolist() if value.ndim < 2 or value.dtype.kind in "UO" else []
    if isinstance(value, (pd.DataFrame, pd.Series)):  # Not its cells: it may be the data.
        return [label for axis in value.axes for label in axis]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, CodeType):
        return value.co_consts
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial):
        return value.func, *value.args, *value.keywords.values()
    if hasattr(type(value), "__contents__"):
        return [value.__contents__()]
    if isinstance(value, (type, ModuleType)):
        module = value.__module__ if isinstance(value, type) else value.__name__
        members = {} if is_library(module) else vars(value)
        return [member for name, member in members.items() if not name.startswith("__")]
    if is_library(type(value).__module__) and callable(value):
        return [getattr(value, "__wrapped__", None)]
    attributes = fields_of(value) or getattr(value, "__dict__", {})
    return [type(value), *attributes.values()]


def _function_parts(function: FunctionType) -> list[Any]:
    parts = [getattr(function, "__wrapped__", None)]
    if is_library_function(function):
        return parts
    for cell in function.__closure__ or ():
        try:
            parts.append(cell.cell_contents)
        except ValueError:  # Not assigned yet.
            continue
    parts += function.__defaults__, list((function.__kwdefaults__ or {}).values())
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        parts += [function.__globals__.get(name) for name in code.co_names]
    return [*parts, function.__code__]
