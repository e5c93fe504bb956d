"""When two outcomes are equal, and how an outcome is copied."""

import copy
import dataclasses
import enum
import itertools
import numbers
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.provenance import is_library, package_of
from rsa_ppl.core.tracing import is_traced

ATOMS = frozenset({str, int, float, bool, type(None), bytes})
"""Exact types that hold nothing and never change."""

_TABLE_PACKAGES = ("pandas", "scipy", "xarray")
TRUE_KEY, FALSE_KEY, _NAN = object(), object(), object()


class Identity:
    """A key that is equal only to the key of the same object."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.value is self.value


class TracedKey(Identity):
    __slots__ = ()


class _OwnEquality:
    """The key of an object whose class has `__eq__` and no `__hash__`."""

    def __init__(self, value: Any) -> None:
        self.value = copy_value(value)

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, _OwnEquality) and type(other.value) is type(self.value)
        return is_alike and bool(self.value == other.value)  # type: ignore[attr-defined]


class _Cycle(Exception):
    """An object leads back to itself, as a node does that knows its parent and its children."""


_enclosing: ContextVar[tuple[int, ...]] = ContextVar("enclosing", default=())


def outcome_key(value: Any) -> Hashable:
    """A dictionary key that equal outcomes share.

    Outcomes are equal when their contents are: dict order does not matter, `1` equals `1.0`,
    `True` does not equal `1`, and a list is not a tuple. A class can decide for itself by
    defining `__outcome_key__`.
    """
    kind = type(value)
    if kind is str or kind is int or value is None:
        return value
    if kind is float:
        return value if value == value else _NAN
    if kind is bool:
        return TRUE_KEY if value else FALSE_KEY
    if hasattr(kind, "__outcome_key__"):
        return value.__outcome_key__()
    if isinstance(value, dict):
        return dict, frozenset([(outcome_key(k), outcome_key(v)) for k, v in value.items()])
    if isinstance(value, (tuple, list)):
        return (tuple if isinstance(value, tuple) else list, *map(outcome_key, value))
    return _uncommon_key(value)


def outcome_keys(values: Sequence[Any]) -> Sequence[Hashable]:
    return values if {str, int}.issuperset(map(type, values)) else list(map(outcome_key, values))


def _uncommon_key(value: Any) -> Any:
    kind = type(value)
    if is_traced(value):
        return TracedKey(value)
    if isinstance(value, (np.generic, np.ndarray, jax.Array)):
        contents = outcome_key(value.tolist())
        return (np.ndarray, contents) if value.ndim else contents
    if isinstance(value, (numbers.Number, str, bytes, enum.Enum, type)):
        return value
    if isinstance(value, Set):
        return set, frozenset(map(outcome_key, value))
    if isinstance(value, Mapping):
        return outcome_key(dict(value))
    if dataclasses.is_dataclass(value):
        compared = [field.name for field in dataclasses.fields(value) if field.compare]
        return _record_key(value, {name: getattr(value, name) for name in compared})
    if kind.__eq__ is not object.__eq__ and kind.__hash__ is not None:
        return value
    if package_of(kind.__module__) in _TABLE_PACKAGES and hasattr(value, "to_dict"):
        return kind, outcome_key(value.to_dict())
    if not is_library(getattr(kind.__eq__, "__module__", None) or "builtins"):
        return _OwnEquality(value)
    if isinstance(value, Sequence):
        return kind, *map(outcome_key, value)
    attributes = {} if callable(value) else attributes_of(value)
    return _record_key(value, attributes) if attributes else Identity(value)


def _record_key(value: Any, fields: dict[str, Any]) -> Any:
    enclosing = _enclosing.get()
    if id(value) in enclosing:
        raise _Cycle
    token = _enclosing.set((*enclosing, id(value)))
    try:
        return type(value), outcome_key(fields)
    except _Cycle:
        if enclosing:
            raise
        return Identity(value)
    finally:
        _enclosing.reset(token)


def attributes_of(value: Any) -> dict[str, Any]:
    if isinstance(value, type(np)):
        return {}
    kind = type(value)
    slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ())]
    found = {n: getattr(value, n) for n in slots if n[:2] != "__" and hasattr(value, n)}
    return found | stored_attributes(kind, getattr(value, "__dict__", {}))


def stored_attributes(kind: type, variables: dict[str, Any]) -> dict[str, Any]:
    """An object's variables, less those that are computed on first use and so are no change."""
    return {k: v for k, v in variables.items() if type(getattr(kind, k, 0)) is not cached_property}


def interchangeable(first: Any, second: Any) -> bool:
    """For equal outcomes: whether a program would also find them alike, unlike `1` and `1.0`."""
    kind = type(first)
    if first is second or kind is not type(second):
        return first is second
    if kind in ATOMS or isinstance(first, np.generic):
        return first != 0 or repr(first) == repr(second)
    if isinstance(first, (list, tuple, set, frozenset)):
        pairs = zip(first, second)
        return all(outcome_key(a) == outcome_key(b) and interchangeable(a, b) for a, b in pairs)
    if isinstance(first, dict):
        return interchangeable(list(first.items()), list(second.items()))
    if isinstance(first, np.ndarray):
        return first.dtype == second.dtype
    if dataclasses.is_dataclass(first) and kind.__eq__ is not object.__eq__:
        return interchangeable(attributes_of(first), attributes_of(second))
    return False


def distinct_values(values: Sequence[Any], by_content: bool) -> tuple[list[Any], list[int]]:
    """The values without repeats, and where each value is among those.

    Containers are repeats if they are the same object or, `by_content`, are interchangeable.
    """
    kinds = set(map(type, values))
    if len(kinds) == 1 and kinds <= {str, int, bool}:
        numbers = dict(zip(dict.fromkeys(values), itertools.count()))
        return list(numbers), list(map(numbers.__getitem__, values))
    found: list[Any] = []
    alike: dict[Hashable, list[int]] = {}
    positions = []
    for value in values:
        key = outcome_key(value) if by_content or type(value) in ATOMS else Identity(value)
        candidates = alike.setdefault(key, [])
        for position in candidates:
            if interchangeable(found[position], value):
                break
        else:
            position = len(found)
            found.append(value)
            candidates += [position][: 4 - len(candidates)]  # More would make this quadratic.
        positions.append(position)
    return found, positions


def union_of(lists: Iterable[Iterable[Any]]) -> list[Any]:
    """The outcomes in all the lists, in order, without repeats."""
    found: dict[Hashable, Any] = {}
    for values in lists:
        for value in values:
            found.setdefault(outcome_key(value), value)
    return list(found.values())


def copy_value(value: Any) -> Any:
    """A copy of the containers and records in `value`. Objects with an identity are shared."""
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind is dict:
        return {k: v if type(v) in ATOMS else copy_value(v) for k, v in value.items()}
    if kind is list:
        return [item if type(item) in ATOMS else copy_value(item) for item in value]
    if isinstance(value, tuple):
        items = [copy_value(item) for item in value]
        unchanged = all(new is old for new, old in zip(items, value))
        return value if unchanged else tuple.__new__(kind, items)
    if isinstance(value, (dict, list, deque)):
        duplicate = copy.copy(value)
        for key in value if isinstance(value, dict) else range(len(value)):
            duplicate[key] = copy_value(value[key])
        return duplicate
    if isinstance(value, (set, bytearray, np.ndarray)):
        return value.copy()
    if isinstance(value, jax.Array) and not is_traced(value):
        # Outside `enable_x64` a JAX array would drop to float32 when it is next used.
        return np.array(value) if value.ndim else value.item()
    if package_of(kind.__module__) in _TABLE_PACKAGES and hasattr(value, "copy"):
        return value.copy()
    if _compares_by_content(value):
        duplicate = copy.copy(value)
        for name, attribute in attributes_of(value).items():
            object.__setattr__(duplicate, name, copy_value(attribute))
        return duplicate
    return value


def _compares_by_content(value: Any) -> bool:
    """Whether `value` is a record whose copy is as good as itself."""
    kind = type(value)
    if kind.__eq__ is object.__eq__ or is_traced(value) or hasattr(kind, "__outcome_key__"):
        return False
    return kind.__hash__ is None or dataclasses.is_dataclass(kind)
