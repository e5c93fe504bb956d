"""Scores rounded as WebPPL rounds them.

Many paths of a model are equally likely but for the last bit, and that bit decides which of them a
search with `maxExecutions` keeps.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from rsa_ppl.core import discrete
from rsa_ppl.core.distribution import Finite
from rsa_ppl.webppl.runtime.distributions import FiledCategorical
from rsa_ppl.webppl.runtime.maths import exp, log

_SMALLEST_SCORE = -700
"""Below this a probability loses digits, so the score is kept as it is."""
_MOST_TRIALS = 100
"""WebPPL's sums for a binomial take quadratic time."""


def _total(terms: Iterable[float]) -> float:
    """From the left. Python's `sum` compensates for rounding."""
    return functools.reduce(operator.add, terms, 0.0)


def scores_of(dist: Finite) -> Any:
    """The score of each option."""
    scores = dist.option_scores()
    if not isinstance(scores, np.ndarray):
        return scores
    if isinstance(dist, discrete.Binomial) and dist.n <= _MOST_TRIALS:
        return np.array([_binomial(k, dist.n, dist.p) for k in dist.options()])
    if not isinstance(dist, discrete.Categorical):
        return scores
    if dist.ps is None:
        return np.full(len(scores), -log(len(scores)))
    rounded = np.array([log(share) for share in _shares(dist, dist.ps)])
    return np.where(rounded > _SMALLEST_SCORE, rounded, scores)


def _shares(dist: discrete.Categorical, weights: Any) -> list[float]:
    if isinstance(dist, discrete.Bernoulli):
        return [dist.p, 1 - dist.p]
    if isinstance(dist, FiledCategorical):
        weights, groups = dist.given_ps, dist.groups
    else:
        groups = [[position] for position in range(len(weights))]
    total = _total(map(float, weights))
    return [_total(float(weights[position]) / total for position in group) for group in groups]


def _binomial(k: int, n: int, p: float) -> float:
    fewer, more = sorted((k, n - k))
    ways = _total(map(log, range(more + 1, n + 1))) - _total(map(log, range(fewer, 1, -1)))
    return ways + (k and k * log(p)) + ((n - k) and (n - k) * log(1 - p))


def _log_add(a: float, b: float) -> float:
    return log(1 + exp(min(a, b) - max(a, b))) + max(a, b)


def normalized(groups: list[list[float]]) -> tuple[np.ndarray, float]:
    """Each outcome's score, from the finite scores of its worlds, and the log evidence."""
    totals = [functools.reduce(_log_add, group) for group in groups]
    evidence = functools.reduce(_log_add, totals)
    scores = (total - evidence for total in totals)
    return np.array([log(exp(s)) if s > _SMALLEST_SCORE else s for s in scores]), evidence
