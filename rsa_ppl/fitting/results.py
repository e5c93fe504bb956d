"""Turns positions into the groups of ArviZ's container."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from rsa_ppl.core.errors import LimitError
from rsa_ppl.fitting.compiling import Programs
from rsa_ppl.fitting.model import Evaluation, Model
from rsa_ppl.fitting.responses import Choices
from rsa_ppl.fitting.trials import Trials, coordinate, groups_of, storable, stored_tasks
from rsa_ppl.report.containers import make_container
from rsa_ppl.report.labels import distinct
from rsa_ppl.sampling.options import whole_number

MAX_TRIAL_VALUES = 25_000_000
"""Draws times trials, past which the groups with a value for each trial are left out."""
MAX_DEMANDED_VALUES = 250_000_000
"""The same for `with_trials`, which refuses more."""
MAX_PREDICTIONS = 10_000_000
"""Draws times conditions times outcomes, past which only some draws' predictions are kept."""

_NUDGE = 1e-11
"""The most that is taken off a log likelihood to break ties between draws. A hard lexicon makes
some responses certain, and ArviZ's LOO fails on a trial that all draws score alike."""
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_BATCH_VALUES = 2**16
"""Few enough to stay in the processor's cache."""


def settle(
    model: Model, batch: Evaluation, generator: np.random.Generator | None
) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
    """The parameters and predictions of some draws, once the discrete parameters are chosen."""
    if not model.mixture.options:
        return batch.parameters, [prediction[:, 0] for prediction in batch.predictions]
    positions, variants = model.mixture.choose(batch.weights, model.members, generator)
    return batch.parameters | positions, [
        np.take_along_axis(prediction, variant[:, None, :, None], 1)[:, 0]
        for prediction, variant in zip(batch.predictions, variants)
    ]


class TrialGroups:
    """Collects the log likelihood and a simulated response for each draw and trial."""

    def __init__(self, tasks: Sequence[Trials], shape: tuple[int, int], is_prior: bool) -> None:
        self._tasks, self._shape, self._is_prior = tasks, shape, is_prior
        self._trials = [task.one_by_one() for task in tasks]
        self._edges = np.cumsum([0, *(len(condition) for condition, _ in self._trials)])
        self._scores = np.empty((0 if is_prior else math.prod(shape), self._edges[-1]))
        self._simulated: list[list[np.ndarray]] = [[] for _ in tasks]
        self._filled = 0
        self._nudges = _NUDGE * (np.arange(math.prod(shape))[:, None] * _GOLDEN_RATIO % 1)

    def add(self, predictions: Sequence[np.ndarray], generator: np.random.Generator) -> None:
        step = max(1, _BATCH_VALUES // self._edges[-1])
        for start in range(0, len(predictions[0]), step):
            for i, (task, (condition, response)) in enumerate(zip(self._tasks, self._trials)):
                part = predictions[i][start : start + step]
                drawn = task.kind.simulate(part, condition, generator)
                self._simulated[i].append(_as_stored(task, drawn))
                if not self._is_prior:
                    rows = slice(self._filled, self._filled + len(part))
                    scores = task.kind.trial_log_likelihood(part, condition, response)
                    own = self._scores[rows, self._edges[i] : self._edges[i + 1]]
                    np.subtract(scores, self._nudges[rows], out=own)
            self._filled += len(part)

    def groups(self, draws: np.ndarray) -> dict[str, xr.Dataset]:
        observed, simulated = xr.Dataset(), xr.Dataset(coords=_sample_coords(self._shape[0], draws))
        for task, (_, response), parts in zip(self._tasks, self._trials, self._simulated):
            name = storable(task.task or task.title)
            axis = f"{name}_trial" if task.task or name == "trial" else "trial"
            values = np.concatenate(parts).reshape(*self._shape, -1)
            response = _as_stored(task, response).astype(values.dtype)
            attrs = {"labels": task.outcomes.tolist()} if _is_labelled(task) else {}
            trials = {axis: np.arange(len(response))}
            observed[name] = xr.DataArray(response, trials, [axis], attrs=attrs)
            simulated[name] = xr.DataArray(values, trials, ["chain", "draw", axis], attrs=attrs)
        if self._is_prior:
            return {"prior_predictive": simulated, "observed_data": observed}
        # One variable holds the trials of all tasks, so that ArviZ scores the whole fit.
        lone = len(self._tasks) == 1
        name, axis = (name, axis) if lone else ("response", "trial")
        coords = _sample_coords(self._shape[0], draws) | {axis: np.arange(self._edges[-1])}
        if not lone:
            coords["task"] = axis, np.repeat([t.task for t in self._tasks], np.diff(self._edges))
        scores = ("chain", "draw", axis), self._scores.reshape(*self._shape, -1)
        return {
            "posterior_predictive": simulated,
            "log_likelihood": xr.Dataset({name: scores}, coords),
            "observed_data": observed,
        }


def _is_labelled(task: Trials) -> bool:
    """Whether responses are stored as positions in a list of labels. ArviZ takes only numbers."""
    return isinstance(task.kind, Choices) and task.outcomes.dtype.kind not in "iuf"


def _as_stored(task: Trials, responses: np.ndarray) -> np.ndarray:
    if not isinstance(task.kind, Choices) or _is_labelled(task):
        return responses
    small = task.outcomes.dtype.kind == "i" and abs(task.outcomes).max() < 128
    return task.outcomes.astype(np.int16 if small else task.outcomes.dtype).take(responses)


def _sample_coords(chains: int, draws: np.ndarray) -> dict[str, Any]:
    return {"chain": np.arange(chains), "draw": draws}


def _spaced(length: int, most: int) -> np.ndarray:
    """At least one and at most `most` evenly spaced draws of a chain."""
    return np.linspace(0, length, np.clip(most, 1, length), endpoint=False).astype(int)


def _trial_count(tasks: Sequence[Trials]) -> int:
    return sum(int(task.count.sum()) for task in tasks)


def build_groups(
    programs: Programs, positions: np.ndarray, generator: np.random.Generator, is_prior: bool
) -> dict[str, xr.Dataset]:
    """The groups that follow from `positions`, which run over chains and draws."""
    model, (chains, length, size) = programs.model, positions.shape
    total = chains * length
    by_trial = None
    if total * _trial_count(model.trials) <= MAX_TRIAL_VALUES:
        by_trial = TrialGroups(model.trials, (chains, length), is_prior)
    cells = sum((each.condition.max() + 1) * len(each.outcomes) for each in model.trials)
    kept = _spaced(length, MAX_PREDICTIONS // (chains * cells))
    is_kept = np.tile(np.isin(np.arange(length), kept), chains)
    summaries = [0 * summary for summary in model.summaries] if is_prior else None
    parameters, stored = [], []
    for number, batch in enumerate(programs.batches(positions.reshape(total, size), summaries)):
        values, predictions = settle(model, batch, generator)
        wanted = is_kept[number * programs.batch :][: programs.batch]
        parameters.append(values)
        stored.append([prediction[wanted] for prediction in predictions])
        if by_trial:
            by_trial.add(predictions, generator)
    draws = {name: np.concatenate([each[name] for each in parameters]) for name in model.names}
    groups = {"prior" if is_prior else "posterior": _parameters(model, draws, chains, length)}
    for trials, parts in zip(model.trials, zip(*stored)):
        joined = np.concatenate(parts)
        groups[trials.group()] = trials.to_dataset(
            joined.reshape(chains, -1, *joined.shape[1:]), kept
        )
    return groups | (by_trial.groups(np.arange(length)) if by_trial else {})


def _parameters(
    model: Model, draws: Mapping[str, np.ndarray], chains: int, length: int
) -> xr.Dataset:
    names = dict(zip(draws, distinct(map(storable, draws), reserved=["chain", "draw"])))
    taken = ["chain", "draw", *names.values()]
    axes = dict(zip(model.levels, distinct(map(storable, model.levels), reserved=taken)))
    variables, coords = {}, _sample_coords(chains, np.arange(length))
    for parameter, name in names.items():
        values, attrs = draws[parameter].reshape(chains, length, *draws[parameter].shape[1:]), {}
        if parameter in model.mixture.options:
            options = coordinate(model.mixture.options[parameter])
            if options.dtype.kind in "iuf":
                values = options[values]
            else:
                attrs = {"labels": options.tolist()}
        dims = ["chain", "draw"]
        if (column := model.priors.columns.get(parameter)) is not None:
            dims.append(axes[column])
            coords[axes[column]] = coordinate(model.levels[column])
        for number, count in enumerate(values.shape[len(dims) :]):
            dims.append(f"{name}_dim_{number}")
            coords[dims[-1]] = np.arange(count)
        variables[name] = dims, values, attrs
    return xr.Dataset(variables, coords)


def with_trials(result: Any, draws: int | None = None, *, seed: int | None = 0) -> Any:
    """A copy of a large fit with the groups that have a value for each trial, as `az.loo` needs.

    It keeps `draws` evenly spaced draws of each chain, or all whose predictions are stored.
    """
    stored = stored_tasks(result)
    tasks, groups = [Trials.from_dataset(each) for each in stored], groups_of(result)
    chains, available = stored[0].sizes["chain"], stored[0]["draw"].values
    most = len(available) if draws is None else whole_number("draws", draws, least=1)
    kept = available[_spaced(len(available), most)]
    if (per_draw := chains * _trial_count(tasks)) * len(kept) > MAX_DEMANDED_VALUES:
        raise LimitError(
            f"{_trial_count(tasks):,} trials in {chains * len(kept):,} draws make more than "
            f"{MAX_DEMANDED_VALUES:,} values. Keep at most draws={MAX_DEMANDED_VALUES // per_draw}."
        )
    by_trial = TrialGroups(tasks, (chains, len(kept)), is_prior="posterior" not in groups)
    predictions = [np.concatenate(each["prediction"].sel(draw=kept).values) for each in stored]
    by_trial.add(predictions, np.random.default_rng(seed))
    thinned = {n: g.sel(draw=kept) if "draw" in g.dims else g for n, g in groups.items()}
    return make_container(thinned | by_trial.groups(kept))
