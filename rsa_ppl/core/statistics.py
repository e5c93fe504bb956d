"""Numbers that describe distributions."""

from collections.abc import Callable
from typing import Any

from rsa_ppl.core.averaging import average
from rsa_ppl.core.foreign import as_distribution, as_finite
from rsa_ppl.core.records import field_of
from rsa_ppl.core.values import copy_value


def expectation(dist: Any, f: Callable[[Any], Any] | str | None = None) -> Any:
    """The mean of the outcome, of `f(outcome)`, or of the field that `f` names."""
    if f is None and as_distribution(dist).finite() is None:
        return as_distribution(dist).mean()
    values, scores, _ = as_finite(dist).unordered_outcomes()
    terms = copy_value(values)
    if f is not None:
        terms = [f(value) if callable(f) else field_of(value, f) for value in terms]
    return average(scores, terms)


def kl_divergence(p: Any, q: Any) -> Any:
    """The Kullback-Leibler divergence KL(p || q), in nats; infinite if q rules out a value of p."""
    return expectation(p, lambda value: as_finite(p).score(value) - as_distribution(q).score(value))
