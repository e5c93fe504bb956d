"""An agent's whole table, in one pass."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rsa_ppl.core.foreign import as_distribution, as_finite
from rsa_ppl.core.query import nested_call
from rsa_ppl.core.tracing import Array, Infinite, namespace
from rsa_ppl.core.values import outcome_key

Agent = Callable[..., Any]


def probs(agent: Agent, *axes: Iterable[Any], outcomes: Iterable[Any], **parameters: Any) -> Array:
    """The probability that `agent` gives each outcome, for every combination of the axes."""
    scores = log_probs(agent, *axes, outcomes=outcomes, **parameters)
    return namespace(scores).exp(scores)


def log_probs(
    agent: Agent, *axes: Iterable[Any], outcomes: Iterable[Any], **parameters: Any
) -> Array:
    lists, outcomes = [list(axis) for axis in axes], list(outcomes)
    with nested_call(agent, lists):
        dists = [as_distribution(agent(*a, **parameters)) for a in itertools.product(*lists)]
        scores = [dist.score(outcome) for dist in dists for outcome in outcomes]
    scores = [-np.inf if isinstance(score, Infinite) else score for score in scores]
    return namespace(*scores).asarray(scores).reshape(*map(len, lists), len(outcomes))


def outcomes_of(agent: Agent, *axes: Iterable[Any], **parameters: Any) -> list[Any]:
    """Every outcome that `agent` can give for some combination of the axes."""
    lists = [list(axis) for axis in axes]
    with nested_call(agent, lists):
        dists = [as_finite(agent(*a, **parameters)) for a in itertools.product(*lists)]
    return list({outcome_key(v): v for dist in dists for v in dist.support()}.values())
