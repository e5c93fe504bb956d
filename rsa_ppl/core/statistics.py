"""Numbers that describe distributions."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import as_distribution, as_finite
from rsa_ppl.core.tracing import Infinite, is_traced, namespace
from rsa_ppl.core.values import field_of, fields_of

_NUMERIC = (numbers.Real, np.generic, np.ndarray, jax.Array, Infinite)


def expectation(dist: Any, f: Callable[[Any], Any] | str | None = None) -> Any:
    """The mean of the outcome, of `f(outcome)`, or of the field that `f` names."""
    if f is None and as_distribution(dist).finite() is None:
        return as_distribution(dist).mean()
    finite = as_finite(dist)
    terms = finite.support()
    if f is not None:
        terms = [f(value) if callable(f) else field_of(value, f) for value in terms]
    for term in terms:
        if not isinstance(term, _NUMERIC) or isinstance(term, str):
            fields = fields_of(term)
            hint = f"one of its fields, {show(list(fields))}" if fields else "a function of it"
            raise ModelError(f"The outcome {show(term)} is not a number. Average {hint}.")
    return _weighted_sum(finite.probabilities(), terms)


def _weighted_sum(weights: Any, terms: list[Any]) -> Any:
    infinite = [term for term in terms if isinstance(term, Infinite)]
    if infinite:
        return sum(infinite[1:], infinite[0])
    xp = namespace(weights, *terms)
    array = xp.asarray(terms, dtype=float)
    if not is_traced(array) and array.ndim == 1 and not np.isfinite(array).all():
        return sum(x for x in array.tolist() if not math.isfinite(x))  # However small its weight.
    total = xp.tensordot(weights, array, 1)
    return total if is_traced(total) or total.ndim else float(total)


def kl_divergence(p: Any, q: Any) -> Any:
    """The Kullback-Leibler divergence KL(p || q), in nats; infinite if q rules out a value of p."""
    return expectation(p, lambda value: as_finite(p).score(value) - as_distribution(q).score(value))
