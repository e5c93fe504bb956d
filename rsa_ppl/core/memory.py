"""`mem`: a random function that keeps its answers within one world."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.values import outcome_key
from rsa_ppl.core.world import memory

P = ParamSpec("P")
T = TypeVar("T")


def mem(function: Callable[P, T]) -> Callable[P, T]:
    """Makes `function` return the same value for equal arguments, within each world."""
    if not callable(function):
        raise ModelError(f"mem takes a function, not {show(function)}.")
    token = object()

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> T:
        key = token, outcome_key(args), outcome_key(kwargs)
        store = memory()
        if key not in store:
            store[key] = function(*args, **kwargs)
        return store[key]

    return remembering
