"""Runs a task's agent on all of its conditions in one pass."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from rsa_ppl.core.distribution import Distribution
from rsa_ppl.core.statistics import expectation
from rsa_ppl.core.tracing import Array, namespace
from rsa_ppl.core.values import outcome_key
from rsa_ppl.fitting.design import Design, positions_in
from rsa_ppl.inference import marginalize
from rsa_ppl.tables import numbers, whole_table

Levels = Mapping[Hashable, list[Any]]
"""The labels in each column that `per` names, over all tasks."""


class Predictor:
    """Each combination of the discrete parameters that the agent takes is a *variant* of it."""

    def __init__(self, design: Design, columns: Mapping[str, Hashable], levels: Levels) -> None:
        self.design, self._columns, self._levels = design, columns, levels
        self.rates_number = design.task.noise is not None and design.task.probability_of is None
        self.outcomes: list[Any] = []
        """What the last axis of `table` runs over. Known once that has run."""

    def label_positions(self, design: Design, parameter: str) -> np.ndarray:
        """Which of a `per` parameter's values each condition uses."""
        column = self._columns[parameter]
        factor = design.factors[column]
        return positions_in(self._levels[column], factor.levels)[factor.codes]

    def table(self, values: Mapping[str, Any], options: Mapping[str, Sequence[Any]]) -> Array:
        """Log probabilities by variant, condition and outcome, or else the number that is rated."""
        self.outcomes, table = self.run(values, options)
        return table

    def run(
        self, values: Mapping[str, Any], options: Mapping[str, Sequence[Any]]
    ) -> tuple[list[Any], Array]:
        respond, rows = self.bind(values, options)
        outcomes: list[Any] = []
        if self.rates_number:
            table = numbers(respond, rows)
        else:
            outcomes, table = whole_table(respond, rows, log=True)
            listed = {outcome_key(each): each for each in (*outcomes, *self.design.task.outcomes)}
            if extra := list(listed.values())[len(outcomes) :]:
                never = np.full((len(rows), len(extra)), -np.inf)
                outcomes, table = outcomes + extra, namespace(table).concatenate([table, never], 1)
        return outcomes, table.reshape(len(rows) // self.design.size, self.design.size, -1)

    def offered(self) -> np.ndarray:
        """Which outcomes the task lists as responses on offer."""
        listed = set(map(outcome_key, self.design.task.outcomes))
        return np.array([outcome_key(outcome) in listed for outcome in self.outcomes])

    def bind(
        self, values: Mapping[str, Any], options: Mapping[str, Sequence[Any]]
    ) -> tuple[Callable[[Any], Any], list[Any]]:
        """The agent as a function of a row, and a row for each variant and condition."""
        design = self.design
        continuous = {name: values[name] for name in design.parameters if name not in options}
        own = {name: value for name, value in continuous.items() if name in self._columns}
        shared = {name: value for name, value in continuous.items() if name not in own}
        given = {name: design.factors[name].values() for name in design.arguments}
        labels = {name: self.label_positions(design, name).tolist() for name in own}
        discrete = [name for name in options if name in design.parameters]
        rows = [
            {
                "arguments": {name: column[i] for name, column in given.items()} | variant,
                "labels": {name: column[i] for name, column in labels.items()},
            }
            for choice in itertools.product(*(options[name] for name in discrete))
            for variant in [dict(zip(discrete, choice))]
            for i in range(design.size)
        ]
        return _responder(
            design.task.agent, design.task.field, self.rates_number, own, shared
        ), rows

    def variants(self, options: Mapping[str, Sequence[Any]]) -> np.ndarray:
        """The variant for each combination of all discrete parameters, with an axis for each."""
        sizes = [len(options[name]) if name in self.design.parameters else 1 for name in options]
        own = np.arange(math.prod(sizes)).reshape(sizes)
        return np.broadcast_to(own, [len(each) for each in options.values()])


def _responder(
    agent: Callable[..., Any],
    field: Any,
    rates_number: bool,
    own: dict[str, Array],
    shared: dict[str, Any],
) -> Callable[[Any], Any]:
    # The engine reads this as part of the model, so it stays within what that can vectorise.
    def respond(row: Any) -> Any:
        mine = {name: own[name][row["labels"][name]] for name in own}
        result = agent(**row["arguments"], **mine, **shared)
        if field is not None:
            result = marginalize(result, field)
        if rates_number and isinstance(result, Distribution):
            result = expectation(result)
        return result

    return respond
