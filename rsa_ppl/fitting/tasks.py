"""A task: an agent, the data that it should explain, and how the two are linked."""

import math
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

from rsa_ppl.core.errors import ModelError, show, unknown

LINK_PARAMETERS = ("lapse", "noise")


@dataclass(frozen=True, eq=False)
class Task:
    """One data set and its agent. `fit` takes a dict of tasks to fit them together."""

    agent: Callable[..., Any]
    data: Any
    """A DataFrame, or the path of a CSV file."""
    _: KW_ONLY
    response: Hashable
    """The column of observed outcomes or ratings."""
    count: Hashable = None
    """The column that says how many trials each row stands for."""
    field: Any = None
    """The observed part of the outcome: a key or a function, as for `marginalize`."""
    lapse: Any = None
    """The share of random choices: a number, a prior, or the name of one of the priors."""
    outcomes: Sequence[Any] = ()
    """Responses that were on offer, though the agent never gives them."""
    noise: Any = None
    """The standard deviation of ratings, given like `lapse`. It makes the responses ratings."""
    probability_of: Hashable = None
    """The column of outcomes whose probability was rated. Without it, the mean was rated."""
    slider: tuple[float, float] | None = None
    """The lowest and highest possible rating."""

    def __post_init__(self) -> None:
        if not callable(self.agent):
            raise ModelError(f"The agent must be a function, not {show(self.agent)}.")
        if self.noise is None and (self.probability_of is not None or self.slider is not None):
            raise ModelError("Ratings need noise=, their standard deviation: a number or a prior.")
        if self.noise is not None and (self.lapse is not None or len(self.outcomes)):
            raise ModelError("lapse and outcomes are for choices, and noise is for ratings.")
        if isinstance(self.lapse, numbers.Real) and not 0 <= float(self.lapse) <= 1:
            raise ModelError(f"lapse must be from 0 to 1, not {show(self.lapse)}.")
        if isinstance(self.noise, numbers.Real) and not 0 < float(self.noise) < math.inf:
            raise ModelError(f"noise must be positive, not {show(self.noise)}.")
        if self.slider is not None and not _is_range(self.slider):
            raise ModelError(f"slider takes its two ends, as in (0, 100), not {show(self.slider)}.")


def _is_range(ends: Any) -> bool:
    pair = isinstance(ends, Sequence) and len(ends) == 2
    numeric = pair and all(isinstance(end, numbers.Real) and math.isfinite(end) for end in ends)
    return numeric and ends[0] < ends[1]


def gather_tasks(
    agent: Any, data: Any, priors: Any, options: Mapping[str, Any]
) -> tuple[dict[str, Task], dict[str, Any]]:
    """The tasks by name, with "" for a lone one, and the priors with those of the links added."""
    if not isinstance(priors, Mapping) or not all(isinstance(name, str) for name in priors):
        raise ModelError(f"priors must be a dict from names to distributions, not {show(priors)}.")
    if isinstance(agent, (Mapping, Task)):
        tasks = {"": agent} if isinstance(agent, Task) else {str(k): v for k, v in agent.items()}
        if not tasks or not all(isinstance(task, Task) for task in tasks.values()):
            raise ModelError(
                "To fit several data sets, pass {'name': Task(agent, data, ...), ...}."
            )
        if given := [*options, *(["data"] if data is not None else [])]:
            raise ModelError(f"With tasks, {given[0]} belongs inside each Task.")
    else:
        valid = [each.name for each in fields(Task) if each.kw_only]
        if misspelt := [name for name in options if name not in valid]:
            raise unknown("option", misspelt[0], valid)
        if "response" not in options:
            raise ModelError("Say which column holds the responses, as in response='utterance'.")
        tasks = {"": Task(agent, data, **options)}
    priors = dict(priors)
    return {name: _name_links(name, task, priors) for name, task in tasks.items()}, priors


def _name_links(task_name: str, task: Task, priors: dict[str, Any]) -> Task:
    """Moves the lapse rate or noise into `priors`, and leaves its name in the task."""
    for option in LINK_PARAMETERS:
        spec = getattr(task, option)
        if isinstance(spec, str):
            if spec not in priors:
                raise unknown(f"prior for {option}", spec, priors)
        elif spec is not None:
            name = f"{task_name}_{option}" if task_name else option
            if name in priors:
                raise ModelError(
                    f"{name} has two priors. To use that in priors: {option}={name!r}."
                )
            priors[name] = spec
            task = replace(task, **{option: name})  # type: ignore[arg-type]
    return task
