"""The sequential enumerator: runs the model once in every world. It defines what a model means."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.blame import add_world, in_model_terms, no_possible_world
from rsa_ppl.core.distribution import Marginal, Outcomes
from rsa_ppl.core.errors import ImpossibleError, ModelError
from rsa_ppl.core.query import Query, SharedData
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.enumeration.replay import Replay
from rsa_ppl.enumeration.search import every_world, first_worlds


def enumerate_sequentially(
    model: Callable[[], Any],
    query: Query,
    continuous: Callable[[Any, int], Any] | None = None,
    max_executions: float | None = None,
    strategy: str = "likely_first",
) -> Marginal:
    world = Replay()
    world.continuous = continuous
    try:
        if max_executions is None:
            worlds = _possible(every_world(model, world), world, SharedData(query, model))
        else:
            values = first_worlds(model, world, max_executions, strategy)
            worlds = _in_draw_order(_possible(values, world, SharedData(query, model)), world)
        return _marginal(worlds, model, world)
    except Exception as error:
        reported = in_model_terms(error)
        is_own = isinstance(error, ImpossibleError) and not error.context
        add_world(reported, model, None if is_own else world.drawn)
        if reported is error:
            raise
    raise reported  # Outside the handler, to leave thousands of frames of a recursion behind.


def _possible(
    values: Iterator[Any], world: Replay, shared: SharedData
) -> Iterator[tuple[Any, Any]]:
    for value in values:
        shared.check_sometimes()
        if world.possible:
            yield value, world.score
    shared.check()


def _in_draw_order(worlds: Iterator[tuple[Any, Any]], world: Replay) -> Iterator[tuple[Any, Any]]:
    paths = [([fork.taken for fork in world.path], result) for result in worlds]
    return (result for _, result in sorted(paths, key=lambda pair: pair[0]))


def _marginal(
    worlds: Iterator[tuple[Any, Any]], model: Callable[[], Any], world: Replay
) -> Marginal:
    values: list[Any] = []
    positions: dict[Any, int] = {}
    groups, scores = [], []
    for value, score in worlds:
        group = positions.setdefault(outcome_key(value), len(values))
        if group == len(values):
            values.append(copy_value(value))
        groups.append(group)
        scores.append(score)
    if not values:
        raise no_possible_world(model, world.missed)
    weights = namespace(*scores).asarray(scores, dtype=float)
    if not is_traced(weights) and not np.isfinite(weights.max()):
        raise ModelError("The factors of a world add up to more than a float can hold.")
    if len(values) < len(groups):
        weights = logspace.group_log_sum(weights, np.array(groups), len(values))
    log_probs, log_evidence = logspace.normalize(weights)
    return Marginal(Outcomes(values, log_probs, positions), log_evidence)
