"""The mean of some numbers, given their log probabilities."""

import math
import numbers
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.records import fields_of
from rsa_ppl.core.tracing import Array, Infinite, is_traced, namespace

_NUMERIC = (numbers.Real, np.generic, np.ndarray, jax.Array, Infinite)


def average(scores: Array, terms: list[Any]) -> Any:
    for term in terms:
        if not isinstance(term, _NUMERIC) or isinstance(term, str):
            fields = fields_of(term)
            hint = f"one of its fields, {show(list(fields))}" if fields else "a function of it"
            raise ModelError(f"The outcome {show(term)} is not a number. Average {hint}.")
    weights = namespace(scores).exp(scores)
    infinite = [term for term in terms if isinstance(term, Infinite)]
    if infinite:
        return sum(infinite[1:], infinite[0])
    xp = namespace(weights, *terms)
    array = xp.asarray(terms, dtype=float)
    if not is_traced(array) and array.ndim == 1 and not np.isfinite(array).all():
        return sum(x for x in array.tolist() if not math.isfinite(x))  # However small its weight.
    total = xp.tensordot(weights, array, 1)
    return total if is_traced(total) or total.ndim else float(total)
