"""`table`: an agent's probabilities, with labels."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.report.fields import encode, listed
from rsa_ppl.report.labels import distinct, labels
from rsa_ppl.tables import Agent, probs, whole_table

OUTCOME = "outcome"


def table(
    agent: Agent, /, *axes: Iterable[Any], outcomes: Iterable[Any] | None = None, **parameters: Any
) -> xr.DataArray:
    """`probs` with labels: a dimension named after each argument of `agent`, then `outcome`.

    Without `outcomes`, the last dimension has every outcome that occurs.
    """
    if not callable(agent):
        raise ModelError(
            f"table takes an agent and the values of its arguments, as in table(listener, words), "
            f"not {show(agent)}."
        )
    lists = [listed(axis, "Each axis of a table") for axis in axes]
    if outcomes is None:
        found, values = whole_table(partial(agent, **parameters) if parameters else agent, *lists)
        outcomes = outcomes_in_order(found)
        if outcomes is not found:
            values = values[..., np.argsort(found)]
    else:
        outcomes = listed(outcomes, "outcomes")
        values = probs(agent, *lists, outcomes=outcomes, **parameters)
    if is_traced(values):
        raise ModelError("A table cannot hold numbers that JAX is tracing. Use probs instead.")
    dims = [*distinct(argument_names(agent, len(lists)), [OUTCOME]), OUTCOME]
    coords = {dim: axis_coordinate(axis) for dim, axis in zip(dims, [*lists, outcomes])}
    return xr.DataArray(np.asarray(values), coords, dims, name="probability")


def outcomes_in_order(outcomes: list[Any]) -> list[Any]:
    """Numbers ascending; anything else as it first occurs."""
    return sorted(outcomes) if outcomes and encode("", outcomes).kind == "number" else outcomes


def argument_names(agent: Agent, count: int) -> list[str]:
    """Names for the first `count` positional arguments of `agent`."""
    parameters: Mapping[str, inspect.Parameter] = inspect.signature(agent).parameters
    names = [name for name, p in parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names[:count] + [f"argument{n + 1}" for n in range(len(names), count)]


def axis_coordinate(values: list[Any]) -> np.ndarray:
    """Strings, numbers and booleans as they are, so that `.sel` finds them; else their labels."""
    if all(type(value) is str for value in values):
        return np.array(values, dtype=object)
    field = encode("", values)
    return (
        np.array(labels(values), dtype=object)
        if field.kind == "category"
        else field.numbers[field.codes]
    )
