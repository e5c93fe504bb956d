"""A distribution taken apart into flat fields, which is how every report reads it."""

import math
import numbers
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.core.records import fields_of
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.values import ATOMS, outcome_key
from rsa_ppl.report.labels import distinct, label, labels

Kind = Literal["number", "boolean", "category"]

WHOLE = "value"
"""The name of an outcome that is not a record."""


@dataclass
class Field:
    """One column of a list of values."""

    name: str
    kind: Kind
    levels: Sequence[Any]
    """The distinct values: numbers ascending, False and True, or categories as they first occur."""
    codes: np.ndarray
    """For each row, the position of its value among the levels."""

    @cached_property
    def labels(self) -> list[str]:
        return labels(self.levels)

    @property
    def numbers(self) -> np.ndarray:
        return np.asarray(self.levels)

    @property
    def is_constant(self) -> bool:
        return bool((self.codes == self.codes[0]).all())

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """The weight of each level, given that of each row."""
        return np.bincount(self.codes, weights, len(self.levels))


@dataclass
class Joint:
    """A row for each outcome of an exact distribution, or for each sample, chain after chain."""

    fields: list[Field]
    weights: np.ndarray
    chains: int = 0
    """How many chains the samples come from; 0 for an exact distribution."""

    def select(self, names: str | Sequence[str] | None) -> "Joint":
        """Only the named fields. Both `state` and `quality` name `state.quality`."""
        if names is None:
            return self
        chosen: dict[str, Field] = {}
        for name in [names] if isinstance(names, str) else names:
            found = [field for field in self.fields if field.name == name]
            found = found or [field for field in self.fields if is_named(field, name)]
            if not found:
                raise unknown("field", name, [field.name for field in self.fields])
            chosen |= {field.name: field for field in found}
        if not chosen:
            raise ModelError("fields is empty. Name at least one field, or leave it out.")
        return replace(self, fields=list(chosen.values()))


def is_named(field: Field, name: str) -> bool:
    return f".{name}." in f".{field.name}." or f".{name}[" in f".{field.name}"


def joint_of(dist: Any) -> Joint:
    finite = as_finite(dist)
    if finite.is_traced():
        raise ModelError(
            "A report needs numbers, and this distribution depends on one that JAX is tracing. "
            "Make the report outside jit, grad and vmap, or use probs."
        )
    chains = getattr(finite, "chains", None)
    if chains:
        return joint_of_samples(chains)
    values, scores, _ = finite.outcomes()
    return Joint(split(values), np.exp(np.asarray(scores, dtype=float)))


def joint_of_samples(chains: Sequence[Sequence[Any]]) -> Joint:
    rows = [value for chain in chains for value in chain]
    return Joint(split(rows), np.full(len(rows), 1 / len(rows)), len(chains))


def listed(values: Any, name: str) -> list[Any]:
    """The values along an axis, with an array's numbers as Python's own."""
    dimensions = getattr(values, "ndim", None)
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable) or dimensions == 0:
        raise ModelError(f"{name} must be a list of values, as in [{show(values)}].")
    return np.asarray(values).tolist() if dimensions == 1 else list(values)


def split(rows: Sequence[Any]) -> list[Field]:
    """The fields that all rows have, with nested ones named as in `state.quality`."""
    columns = list(_columns(rows, ""))
    names = distinct(name for name, _ in columns)
    return [encode(name, column) for name, (_, column) in zip(names, columns)]


def _columns(rows: Sequence[Any], path: str) -> Iterator[tuple[str, Sequence[Any]]]:
    kinds = set(map(type, rows))
    if not kinds & ATOMS:
        records: Sequence[Any] = rows if kinds == {dict} else [fields_of(row) for row in rows]
        if all(records) and all(record.keys() == records[0].keys() for record in records):
            for key in records[0]:
                name = f"{path}.{label(key)}" if path else label(key)
                yield from _columns([record[key] for record in records], name)
            return
        if _are_vectors(rows):
            for position, column in enumerate(zip(*rows)):
                yield from _columns(column, f"{path or WHOLE}[{position}]")
            return
    yield path or WHOLE, rows


def _are_vectors(rows: Sequence[Any]) -> bool:
    """Whether the rows are sequences of one length. A sequence of words stays whole: a phrase."""
    return (
        all(isinstance(row, (list, tuple)) or getattr(row, "ndim", 0) for row in rows)
        and len(set(map(len, rows))) == 1
        and not all(isinstance(item, str) for row in rows for item in row)
    )


def encode(name: str, column: Sequence[Any]) -> Field:
    """One field, whatever its values hold."""
    kinds = set(map(type, column))
    if not kinds <= ATOMS:
        column = [_plain(value) for value in column]
        kinds = set(map(type, column))
    if kinds == {bool}:
        return Field(name, "boolean", [False, True], np.array(column, dtype=np.intp))
    if (array := _as_numbers(column, kinds)) is not None:
        levels, codes = np.unique(array, return_inverse=True)
        return Field(name, "number", levels.tolist(), codes)
    positions: dict[Hashable, int] = {}
    keys = column if kinds == {str} else map(outcome_key, column)
    codes = np.array([positions.setdefault(key, len(positions)) for key in keys])
    first = np.unique(codes, return_index=True)[1]
    return Field(name, "category", [column[row] for row in first.tolist()], codes)


def _plain(value: Any) -> Any:
    if is_traced(value):
        raise ModelError("An outcome holds a number that JAX is tracing, so it cannot be reported.")
    return value.item() if getattr(value, "shape", None) == () else value


def _as_numbers(column: Sequence[Any], kinds: set[type]) -> np.ndarray | None:
    """The column as an array, if it has a mean: no infinity, NaN, boolean or enum member."""
    if any(
        not issubclass(k, numbers.Real) or k is bool or hasattr(k, "__members__") for k in kinds
    ):
        return None
    try:
        array = np.array(column, dtype=float)
    except OverflowError:
        return None
    largest = np.abs(array).max()
    if not math.isfinite(largest):
        return None
    return np.array(column, dtype=np.int64) if kinds == {int} and largest < 2**62 else array
