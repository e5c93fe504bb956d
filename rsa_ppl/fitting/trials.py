"""The responses of a task, matched to its agent, and how they are kept in a result."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.records import fields_of
from rsa_ppl.fitting.design import Design
from rsa_ppl.fitting.labels import match_responses, read_numbers
from rsa_ppl.fitting.responses import Choices, Ratings
from rsa_ppl.report.labels import labels

_GROUP = "conditions"
_UNLIKE_A_PROBABILITY = 2.5


@dataclass(frozen=True)
class Trials:
    """Rows of data, each of which stands for `count` trials."""

    task: str
    title: str
    """The name of the response column."""
    kind: Choices | Ratings
    condition: np.ndarray
    response: np.ndarray
    count: np.ndarray
    outcomes: np.ndarray
    """Labels for the last axis of a prediction."""
    columns: dict[str, np.ndarray]
    """The label of each condition in each column."""
    shown: int
    """How many of the first columns define the conditions of a report, unless others are named."""

    def summary(self) -> np.ndarray:
        return self.kind.summarize(self.condition, self.response, self.count)

    def one_by_one(self) -> tuple[np.ndarray, np.ndarray]:
        """The condition and the response of each trial."""
        return self.condition.repeat(self.count), self.response.repeat(self.count)

    def group(self) -> str:
        return storable(f"{_GROUP}_{self.task}") if self.task else _GROUP

    def to_dataset(self, predictions: np.ndarray, draws: np.ndarray) -> xr.Dataset:
        """These trials, with the predictions of some draws of each chain."""
        variables: dict[str, Any] = {
            "prediction": (("chain", "draw", "condition", "outcome"), predictions),
            "row_condition": ("row", self.condition),
            "row_response": ("row", self.response),
            "row_count": ("row", self.count),
        }
        for position, (name, column) in enumerate(self.columns.items()):
            variables[f"column_{position}"] = "condition", column, {"column": name}
        attrs: dict[str, Any] = {"task": self.task, "response": self.title, "shown": self.shown}
        if isinstance(self.kind, Ratings):
            attrs["slider"] = np.array([self.kind.low, self.kind.high], float)
        coords = {"chain": np.arange(len(predictions)), "draw": draws, "outcome": self.outcomes}
        return xr.Dataset(variables, coords, attrs)

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> "Trials":
        attrs, outcomes = stored.attrs, stored["outcome"].values
        columns = [stored[f"column_{i}"] for i in range(len(stored.data_vars) - 4)]
        return cls(
            attrs["task"],
            attrs["response"],
            Ratings(*attrs["slider"]) if "slider" in attrs else Choices(len(outcomes)),
            condition=stored["row_condition"].values,
            response=stored["row_response"].values,
            count=stored["row_count"].values,
            outcomes=outcomes,
            columns={column.attrs["column"]: column.values for column in columns},
            shown=int(attrs["shown"]),
        )


def groups_of(result: Any) -> dict[str, xr.Dataset]:
    """The groups of either version of ArviZ's container."""
    if isinstance(result, xr.DataTree):
        return {name: child.to_dataset() for name, child in result.children.items()}
    is_inference_data = type(result).__name__ == "InferenceData"
    return {name: result[name] for name in result.groups()} if is_inference_data else {}


def stored_tasks(result: Any) -> list[xr.Dataset]:
    found = [group for name, group in groups_of(result).items() if name.startswith(_GROUP)]
    if not found:
        raise ModelError(f"Expected the result of fit or prior_predictive, not {show(result)}.")
    return found


def storable(name: Hashable) -> str:
    """A name that netCDF accepts."""
    return str(name).replace("/", "_")


def coordinate(values: Sequence[Any]) -> np.ndarray:
    """Numbers as they are, and anything else as distinct labels."""
    if all(isinstance(v, (int, float, np.number)) and not isinstance(v, bool) for v in values):
        numeric = np.array(values)
        if numeric.dtype.kind in "iuf":
            return numeric
    return np.array(labels(values))


def read_trials(name: str, design: Design, outcomes: Sequence[Any]) -> Trials:
    task = design.task
    column = design.sheet.column(task.response)
    kind: Choices | Ratings
    if task.noise is None:
        kind, response = Choices(len(outcomes)), match_responses(column, outcomes, advice(outcomes))
    else:
        kind, response = Ratings(*task.slider or ()), read_numbers(column)
        _check_range(design, kind, response)
        outcomes = ["mean", "noise"]
    shown = [*design.arguments, *([] if task.probability_of is None else [task.probability_of])]
    factors = {column: design.factors[column] for column in (*shown, *design.factors)}
    return Trials(
        name,
        str(task.response),
        kind,
        design.condition,
        response,
        design.count,
        outcomes=coordinate(outcomes),
        columns={str(name): coordinate(f.levels)[f.codes] for name, f in factors.items()},
        shown=len(set(shown)),
    )


def advice(outcomes: Sequence[Any]) -> str:
    """What to do about cells that are none of `outcomes`."""
    known = f"The agent's outcomes are {show(list(outcomes))}."
    if parts := fields_of(outcomes[0]):
        return f"{known} Say which part was observed, as in field={next(iter(parts))!r}."
    return (
        f"{known} Correct these rows or remove them. For a response that was on offer, though the "
        "agent never gives it, add outcomes=[...] and a lapse rate, such as lapse=Beta(1, 20)."
    )


def _check_range(design: Design, kind: Ratings, ratings: np.ndarray) -> None:
    outside = (ratings < kind.low) | (ratings > kind.high)
    what = f"outside the slider, {kind.low:g} to {kind.high:g}."
    if design.task.probability_of is not None and design.task.slider is None:
        outside = ratings > _UNLIKE_A_PROBABILITY
        what = "far above 1. Give the ends of the scale, as in slider=(0, 100)."
    if outside.any():
        raise design.sheet.error("Some ratings are out of range.", [(outside, what)])
