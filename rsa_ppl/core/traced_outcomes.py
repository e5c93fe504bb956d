"""Outcomes that hold a traced number. Which of them are equal is known only when JAX runs."""

import functools
import operator
from collections.abc import Hashable
from typing import Any

from rsa_ppl.core.values import FALSE_KEY, TRUE_KEY, TracedKey


def holds_tracer(key: Hashable) -> bool:
    if type(key) in (tuple, frozenset):
        return any(map(holds_tracer, key))  # type: ignore[call-overload]
    return type(key) is TracedKey


def are_equal(first: Any, second: Any) -> Any:
    """Whether two outcome keys are equal: a bool, or a traced one."""
    if TracedKey in (type(first), type(second)):
        (a, a_is_bool), (b, b_is_bool) = _number(first), _number(second)
        return a is not None and b is not None and a_is_bool == b_is_bool and (a == b).all()
    if type(first) is not tuple or type(second) is not tuple or len(first) != len(second):
        return first == second
    if first[:1] == second[:1] == (dict,):
        first, others = dict(first[1]), dict(second[1])
        if first.keys() != others.keys():
            return False
        first, second = first.values(), [others[name] for name in first]
    return functools.reduce(operator.and_, map(are_equal, first, second), True)


def _number(key: Any) -> tuple[Any, bool]:
    if type(key) is TracedKey:
        return key.value, key.value.dtype == bool
    if key is TRUE_KEY or key is FALSE_KEY:
        return key is TRUE_KEY, True
    return key if isinstance(key, (int, float)) else None, False
