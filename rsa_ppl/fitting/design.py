"""Matches an agent's arguments to priors and columns, and finds the distinct conditions."""

import copy
import functools
import inspect
import numbers
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rsa_ppl.core.errors import ModelError, name_of, show
from rsa_ppl.core.values import outcome_key
from rsa_ppl.fitting.labels import match_conditions, read_numbers, stray_labels
from rsa_ppl.fitting.priors import Priors
from rsa_ppl.fitting.reading import DataError, open_sheet
from rsa_ppl.fitting.tasks import Task
from rsa_ppl.fitting.vocabulary import vocabulary


class Factor(NamedTuple):
    """A column that the prediction depends on."""

    levels: list[Any]
    codes: np.ndarray
    """The position in `levels` of each condition."""

    def values(self) -> list[Any]:
        return [self.levels[code] for code in self.codes]


class Design:
    """The rows of a task that hold trials, and the condition of each."""

    def __init__(self, task: Task, priors: Priors) -> None:
        self.task = task
        self.sheet = open_sheet(task.data, task.response)
        self.sheet.column(task.response)
        self.count = self._counts()
        self.parameters: list[str] = []
        """The agent's arguments that have priors."""
        self.arguments: list[str] = []
        """Those that come from columns."""
        self.signature = inspect.signature(task.agent).parameters
        self._match_arguments(priors)
        self.link = task.lapse if task.noise is None else task.noise
        """The name of the lapse rate or the noise."""
        grouping = [priors.columns.get(name) for name in (*self.parameters, self.link)]
        names = dict.fromkeys([*self.arguments, *grouping])
        self.doubts: list[str] = []
        known = vocabulary(task.agent)
        by_row = {name: self._factor(name, known) for name in names if name is not None}
        first, self.condition = _distinct_rows([f.codes for f in by_row.values()], len(self.sheet))
        self.size = len(first)
        self.factors = {name: Factor(f.levels, f.codes[first]) for name, f in by_row.items()}

    def _counts(self) -> np.ndarray:
        if self.task.count is None:
            return np.ones(len(self.sheet), np.int64)
        counts = read_numbers(self.sheet.column(self.task.count), whole=True).astype(np.int64)
        if not counts.any():
            raise DataError(f"There are no trials: {self.task.count!r} is 0 in every row.")
        self.sheet = self.sheet.keep(counts > 0)
        return counts[counts > 0]

    def _match_arguments(self, priors: Priors) -> None:
        agent, task = self.task.agent, self.task
        fixed = agent.keywords if isinstance(agent, functools.partial) else {}
        observed = {
            self.sheet.find(name) for name in (task.response, task.count) if name is not None
        }
        unmatched = []
        for name, parameter in self.signature.items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise ModelError(f"The argument {name} of {name_of(agent)} must accept a keyword.")
            if parameter.kind is parameter.VAR_KEYWORD:
                claimed = {*self.parameters, *priors.hyperparameters, task.lapse, task.noise}
                self.parameters += [each for each in priors.specs if each not in claimed]
            elif parameter.kind is parameter.VAR_POSITIONAL:
                continue
            elif name in priors.specs:
                self.parameters.append(name)
            elif name not in fixed and self.sheet.find(name) not in {None, *observed}:
                self.arguments.append(name)
            elif parameter.default is parameter.empty:
                unmatched.append(name)
        if unmatched:
            raise DataError(
                f"{name_of(agent)} takes {_listed(unmatched)}, with neither a prior nor a column. "
                f"The priors are {_listed(priors.specs)}, and the columns are "
                f"{_listed(self.sheet.frame.columns)}, where {task.response!r} is the response."
            )

    def _factor(self, name: Hashable, known: set[Any]) -> Factor:
        column = self.sheet.column(name)
        values = match_conditions(column, known)
        if name in self.arguments and (stray := stray_labels(values, known)):
            heading = (
                f"Some labels in the column {name!r} may be mistakes. They are used as they are."
            )
            self.doubts.append(str(self.sheet.grouped_error(heading, column.codes, stray)))
        levels = in_order(values)
        return Factor(levels, positions_in(levels, values)[column.codes])

    def split_by(self, name: Hashable, factor: Factor) -> tuple["Design", np.ndarray]:
        """A design that tells conditions apart by one more column, whose codes are by row, and
        the condition of this design that each of its own came from."""
        finer = copy.copy(self)
        first, finer.condition = _distinct_rows([self.condition, factor.codes], len(self.sheet))
        before, finer.size = self.condition[first], len(first)
        finer.factors = {n: Factor(f.levels, f.codes[before]) for n, f in self.factors.items()}
        finer.factors[name] = Factor(factor.levels, factor.codes[first])
        return finer, before

    def describe(self, condition: int) -> str:
        values = (f"{n}={show(f.levels[f.codes[condition]])}" for n, f in self.factors.items())
        return ", ".join(values) or "the only condition"


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(map(repr, names)) or "none"


def in_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values, sorted, so that the order of the rows changes no compiled program."""
    distinct = {outcome_key(value): value for value in values}.values()
    return sorted(
        distinct, key=lambda v: (0, v, "") if isinstance(v, numbers.Real) else (1, 0, repr(v))
    )


def positions_in(levels: list[Any], values: Iterable[Any]) -> np.ndarray:
    position = {outcome_key(level): i for i, level in enumerate(levels)}
    return np.array([position[outcome_key(value)] for value in values])


def _distinct_rows(columns: list[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first row with each combination of codes, and the combination of each row."""
    first, combined = np.zeros(1, int), np.zeros(rows, int)
    for codes in columns:
        keys = combined * (codes.max() + 1) + codes
        _, first, combined = np.unique(keys, return_index=True, return_inverse=True)
    return first, combined
