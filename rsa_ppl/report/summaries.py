"""`summary`: ArviZ's table of a distribution, with exact figures where there are any."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.report.containers import CI_PROB, summarize
from rsa_ppl.report.draws import container_of
from rsa_ppl.report.fields import Field, Joint, joint_of

_ROUNDING = 1e-12
_PLACEHOLDER_DRAWS = 4
# ArviZ 1.x takes time quadratic in the number of categorical fields, and fails beyond 62.
_BATCH = 16


def summary(
    dist: Any, *, fields: str | Sequence[str] | None = None, ci_prob: float = CI_PROB
) -> pd.DataFrame:
    """The mean, sd and equal-tailed interval of each field. A category's mean is its probability.

    The figures of an exact result are exact. A sampled result also gets ArviZ's diagnostics.
    """
    if not isinstance(ci_prob, numbers.Real) or not 0 < ci_prob < 1:
        raise ModelError(f"ci_prob must lie between 0 and 1, not {show(ci_prob)}.")
    joint = joint_of(dist).select(fields)
    batches = [joint.fields[n : n + _BATCH] for n in range(0, len(joint.fields), _BATCH)]
    return pd.concat([_summarize(replace(joint, fields=batch), ci_prob) for batch in batches])


def _summarize(joint: Joint, ci_prob: float) -> pd.DataFrame:
    exact = np.concatenate([_statistics(field, joint.weights, ci_prob) for field in joint.fields])
    if joint.chains:
        frame = summarize(container_of(joint), ci_prob=ci_prob)
        # ArviZ interpolates, which would put an end between two possible values.
        frame.iloc[:, 2:4] = exact[:, 2:]
    else:
        # Every figure is replaced, so a few draws give the same table as many.
        frame = summarize(container_of(joint, _PLACEHOLDER_DRAWS), kind="stats", ci_prob=ci_prob)
        frame.iloc[:, :] = exact
    return frame


def _statistics(field: Field, weights: np.ndarray, ci_prob: float) -> np.ndarray:
    """A row of mean, sd and interval ends for a number or boolean, or for each category."""
    chances = field.totals(weights)
    chances /= chances.sum()
    tail = (1 - ci_prob) / 2
    quantiles = np.array([tail, 1 - tail]) - _ROUNDING
    if field.kind == "category":
        # Summed rather than 1 - chances, which rounds to 0 beside a near certainty.
        rest = np.r_[0, chances[:-1].cumsum()] + np.r_[chances[:0:-1].cumsum()[::-1], 0]
        return np.column_stack([chances, np.sqrt(chances * rest), rest[:, None] < quantiles])
    values = field.numbers.astype(float)
    mean = chances @ values
    scale = np.abs(values - mean).max() or 1.0  # Squares of large numbers would overflow.
    sd = scale * np.sqrt(chances @ ((values - mean) / scale) ** 2)
    ends = chances.cumsum().searchsorted(quantiles).clip(max=len(values) - 1)
    return np.array([[mean, sd, *values[ends]]])
