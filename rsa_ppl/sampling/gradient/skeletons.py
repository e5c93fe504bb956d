"""A model's value as a skeleton of plain Python, with holes for the numbers that JAX computes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.values import ATOMS, outcome_key

_HOLE = object()


class Opaque(Exception):
    """The value holds an object that cannot be taken apart and put together again."""


def _map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Unlike `jax.tree.map`, it keeps the order of a dict."""
    if type(value) is dict:
        return {key: _map_leaves(function, part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_leaves(function, part) for part in value)
    return function(value)


def hollow(value: Any) -> tuple[Any, list[Any]]:
    """The skeleton, and the numbers that were taken out of it."""
    numbers = []

    def take(leaf: Any) -> Any:
        is_array = isinstance(leaf, (np.ndarray, np.generic)) and leaf.dtype.kind in "biuf"
        if is_traced(leaf) or (is_array and leaf.ndim) or isinstance(leaf, float):
            numbers.append(leaf)
            return _HOLE
        if not is_array and type(leaf) not in ATOMS:
            raise Opaque
        return leaf

    return _map_leaves(take, value), numbers


def fill(skeleton: Any, numbers: Sequence[Any]) -> Any:
    rest = (array if array.ndim else array.item() for array in map(np.asarray, numbers))
    return _map_leaves(lambda leaf: next(rest) if leaf is _HOLE else leaf, skeleton)


def nearly_equal(first: Any, second: Any) -> bool:
    """Whether two values are equal but for rounding."""
    try:
        (skeleton, numbers), (other, others) = hollow(first), hollow(second)
    except Opaque:
        return False
    return outcome_key(skeleton) == outcome_key(other) and all(
        np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-9, 1e-12)
        for a, b in zip(numbers, others)
    )
