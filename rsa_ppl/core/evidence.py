"""Evidence: what makes one world count for more than another."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import numpyro

from rsa_ppl.core.distribution import Distribution
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import as_distribution
from rsa_ppl.core.query import running
from rsa_ppl.core.sites import fresh_site_name, inside_numpyro_model
from rsa_ppl.core.tracing import Infinite, is_traced, namespace


def factor(score: Any) -> None:
    """Multiplies the weight of this world by `exp(score)`."""
    if type(score) is not float or not score < math.inf:
        score = valid_score(score)
    if running.world is not None:
        running.world.weigh(score)
    elif inside_numpyro_model():
        numpyro.factor(fresh_site_name("factor"), score)
    else:
        raise ModelError(
            "condition, factor and observe weigh the worlds of an Infer, and none is running. "
            "Put this code in a function and call Infer on it."
        )


def valid_score(score: Any) -> Any:
    if isinstance(score, Infinite):  # Its sign cannot be checked if a tracer decided it.
        score = -math.inf if is_traced(score.value) else score.value
    is_scalar = isinstance(score, (np.ndarray, np.generic, jax.Array)) and score.ndim == 0
    if not is_scalar and not isinstance(score, numbers.Real):
        raise ModelError(f"factor takes one number, a log weight, not {show(score)}.")
    if is_traced(score):
        return score
    if math.isnan(score):
        raise ModelError(
            "The factor is NaN. The usual cause is 0 * -inf: a weight of zero, such as alpha or "
            "phi, times the score of an impossible value. Guard the product, as in "
            "`weight * score if weight else 0`, or rule the world out first with condition."
        )
    if score == math.inf:
        raise ModelError(
            "The factor is +inf, which leaves nothing to normalise. Was the score of an "
            "impossible value, -inf, subtracted or multiplied by a negative number?"
        )
    return float(score)


def condition(ok: Any) -> None:
    """Rules out the worlds in which `ok` is false."""
    if type(ok) is not bool and is_traced(ok):
        return factor(namespace(ok).where(ok, 0.0, -math.inf))
    return factor(0.0 if holds(ok) else -math.inf)


def holds(ok: Any) -> bool:
    if type(ok) is not bool and (callable(ok) or isinstance(ok, (Distribution, Iterator))):
        raise ModelError(
            f"condition takes True or False, and {show(ok)} would always count as true. "
            "Call the function, sample the distribution, or put all or any around the generator."
        )
    return bool(ok)


def observe(dist: Any, value: Any) -> Any:
    """Weighs this world by the probability that `dist` gives `value`, and returns `value`."""
    score = as_distribution(dist).score(value)
    if type(score) is float and score == -math.inf and running.world is not None:
        running.world.note_impossible(value, dist)
    factor(score)
    return value
