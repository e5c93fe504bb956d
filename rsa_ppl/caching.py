"""`cache`: a function that is computed once for all worlds and all later queries."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from rsa_ppl.core.blame import in_model_terms
from rsa_ppl.core.errors import ModelError, name_of, show
from rsa_ppl.core.memo import MISSING, Memo
from rsa_ppl.core.query import Query, SharedData, nested_call
from rsa_ppl.core.values import ATOMS, copy_value
from rsa_ppl.core.world import Deterministic
from rsa_ppl.enumeration.parallel.agents import call_cached, call_traced
from rsa_ppl.enumeration.parallel.inference import GaveUp
from rsa_ppl.enumeration.parallel.language.calls import own_rules

P = ParamSpec("P")
T = TypeVar("T")


def cache(function: Callable[P, T]) -> Callable[P, T]:
    """Remembers `function`'s result for each list of arguments.

    A result is never stale: once anything that the function reads has changed, it runs again.
    """
    if not callable(function):
        raise ModelError(f"cache takes a function, not {show(function)}.")
    memo = Memo(function)

    @functools.wraps(function)
    def cached(*args: Any, **kwargs: Any) -> Any:
        return _call(memo, args, kwargs)

    own_rules[cached] = lambda run, args, kwargs: call_cached(memo, run, args, kwargs)
    return cached


def _call(memo: Memo, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function = memo.function
    with nested_call(function, *args, *kwargs.values()) as query:
        slot = memo.slot(query, len(args), *args, *kwargs, *kwargs.values())
        result = slot.get()
        if result is MISSING:
            advice = "Return Infer(...) from it, remove @cache, or use mem."
            mutable = [arg for arg in (*args, *kwargs.values()) if type(arg) not in ATOMS]
            # A change to an argument would happen only when the result is not yet known.
            shared = mutable and SharedData(query, function, mutable)
            try:
                with slot, Deterministic(f"The cached function {name_of(function)}", advice):
                    result = copy_value(_compute(query, function, args, kwargs))
                    if shared:
                        shared.check()
            except Exception as error:
                raise in_model_terms(error) from None
            slot.put(result)
    return copy_value(result)


def _compute(query: Query, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if query.trace is not None:
        with contextlib.suppress(GaveUp):
            return call_traced(query, function, args, kwargs)
    return function(*args, **kwargs)
