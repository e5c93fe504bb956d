"""`Infer`, and the distributions that are defined by it."""

import math
import numbers
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.draws import sample
from rsa_ppl.core.errors import ModelError, TracedValueError, show, unknown
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.core.query import nested_call
from rsa_ppl.enumeration.parallel import nested
from rsa_ppl.enumeration.parallel.inference import (
    GaveUp,
    as_one_world,
    enumerate_in_parallel,
)
from rsa_ppl.enumeration.report import open_report
from rsa_ppl.enumeration.search import STRATEGIES
from rsa_ppl.enumeration.sequential import enumerate_sequentially

_METHODS = ("enumerate", "forward", "rejection", "MCMC")
_ENUMERATORS = ("parallel", "sequential")
_EXACT_OPTIONS = ("enumeration", "max_executions", "strategy")


def Infer(model: Callable[[], Any], method: str | None = None, **options: Any) -> Finite:
    """The distribution of what `model()` returns, given the evidence in it.

    The result is exact unless `method` is "forward", "rejection" or "MCMC". Exact options:
    `enumeration="sequential"` visits one world at a time, in nested calls too, and
    `max_executions=n` keeps only the first n paths of a `strategy`, by default the likeliest.
    """
    if not callable(model):
        raise ModelError(
            f"Infer takes a function without arguments, not {show(model)}. Write Infer(model), "
            "or Infer(lambda: model(x)), rather than calling the model."
        )
    if method is not None and method not in _METHODS:
        raise unknown("method", method, _METHODS)
    if method not in (None, "enumerate"):
        from rsa_ppl.sampling import infer_by_sampling

        return infer_by_sampling(model, method, **options)
    sequential, search = _exact_options(options)
    with nested_call(model) as query:
        was_sequential, continuous = query.sequential, query.continuous
        query.sequential, query.continuous = was_sequential or sequential, None
        report = open_report(model)
        try:
            reason = "that was asked for" if query.sequential else "it has max_executions"
            if not query.sequential and not search:
                try:
                    return enumerate_in_parallel(model, query, report, continuous)
                except GaveUp as gave_up:
                    reason = str(gave_up)
            if report is not None:
                report.reason = reason
            try:
                return enumerate_sequentially(model, query, continuous, **search)
            except TracedValueError as error:
                if not query.sequential or continuous:
                    raise
                with_the_line = error
            with suppress(TracedValueError):
                return enumerate_sequentially(as_one_world(model, query), query, **search)
            raise with_the_line
        finally:
            query.sequential, query.continuous = was_sequential, continuous


def _exact_options(options: dict[str, Any]) -> tuple[bool, dict[str, Any]]:
    """Whether to enumerate sequentially, and the options of a partial search."""
    for name in options:
        if name not in _EXACT_OPTIONS:
            raise unknown("option of exact inference", name, _EXACT_OPTIONS)
    enumeration = options.get("enumeration", "parallel")
    if enumeration not in _ENUMERATORS:
        raise unknown("enumeration", enumeration, _ENUMERATORS)
    strategy, count = options.get("strategy", "likely_first"), options.get("max_executions")
    if strategy not in tuple(STRATEGIES):
        raise unknown("strategy", strategy, STRATEGIES)
    if count is None or count == math.inf:
        return enumeration == "sequential", {}
    if isinstance(count, bool) or not isinstance(count, numbers.Real) or not float(count) >= 1:
        raise ModelError(f"max_executions must be a number of at least 1, not {show(count)}.")
    return enumeration == "sequential", {"max_executions": count, "strategy": strategy}


def marginalize(dist: Any, key_or_function: Any) -> Finite:
    """The distribution of one field of the outcome, or of a function of the outcome."""
    finite = as_finite(dist)
    if not callable(key_or_function):
        return finite.project(key_or_function)
    mapped = finite.map(key_or_function)
    if mapped is None:

        def model() -> Any:
            return key_or_function(sample(finite))

        mapped = Infer(model)
        mapped.log_evidence = mapped.log_evidence + finite.log_evidence
    return mapped


def maximize(model: Callable[[], Any]) -> Finite:
    """Like `Infer`, for an agent that picks the best outcome and splits ties evenly."""
    return Infer(model).best()


def _runs_in_parallel(method: Any = None, **options: Any) -> bool:
    return method in (None, "enumerate") and not any(_exact_options(options))


nested.register(Infer, marginalize, maximize, _runs_in_parallel)
