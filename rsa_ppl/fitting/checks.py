"""Says in words what keeps a model from being fitted, and what casts doubt on a fit."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from rsa_ppl.core.errors import ModelError, name_of, show
from rsa_ppl.fitting.compiling import Programs
from rsa_ppl.fitting.failures import explain_failure, first_line
from rsa_ppl.fitting.responses import Choices
from rsa_ppl.fitting.trials import Trials
from rsa_ppl.report.containers import arviz

WORST_R_HAT = 1.05

_CANDIDATES = 16
_ROUNDS = 30
_RADIUS = 2.0
_EXTREME_DRAWS = 4


def starting_points(
    programs: Programs, count: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Scattered positions under which the data are possible, and their log densities."""
    size = programs.model.size
    chosen: list[tuple[np.ndarray, float]] = []
    tried = []
    for attempt in range(_ROUNDS if size else 1):
        radius = _RADIUS * (1 + 2 * attempt / _ROUNDS)
        tried.append(generator.uniform(-radius, radius, (count, _CANDIDATES, size)))
        densities = programs.log_density(np.concatenate(tried[-1])).reshape(count, -1)
        best = zip(tried[-1], densities, densities.argmax(1))
        chosen += [(each[i], density[i]) for each, density, i in best if density[i] > -np.inf]
        if len(chosen) >= count:
            break
    if not chosen:
        raise _impossible(programs, np.concatenate(np.concatenate(tried)))
    positions, scores = zip(*(chosen * count)[:count])
    return np.array(positions), np.array(scores)


def _impossible(programs: Programs, positions: np.ndarray) -> Exception:
    model = programs.model
    possible: list[Any] = [False] * len(model.trials)
    for batch in programs.batches(positions):
        possible = [p | np.isfinite(new).any((0, 1)) for p, new in zip(possible, batch.predictions)]
    for predictor, design, trials, cells in zip(
        model.predictors, model.designs, model.trials, possible
    ):
        if not _answered(trials, cells).all():
            (values,) = programs.values_at(positions[:1])
            if error := explain_failure(predictor, values, model.mixture.options):
                return error
        elif (
            isinstance(trials.kind, Choices) and not cells[trials.condition, trials.response].all()
        ):
            outcomes = predictor.outcomes
            cell = trials.condition * len(outcomes) + trials.response
            problems = {
                i: f"{show(outcomes[i % len(outcomes)])} for {design.describe(i // len(outcomes))}"
                for i in np.unique(cell[~cells.ravel()[cell]]).tolist()
            }
            heading = f"{name_of(design.task.agent)} holds some responses to be impossible."
            advice = (
                "Allow for guesses with a lapse rate, as in lapse=Beta(1, 20), or soften the model."
                if design.link is None
                else "Guesses reach only what is possible somewhere. List the rest in outcomes=."
            )
            return design.sheet.grouped_error(heading, cell, problems, advice)
    return ModelError(
        f"None of {len(positions):,} values of the parameters made all of the data possible at "
        "once. Add a lapse rate, as in lapse=Beta(1, 20), or narrow the priors to what the agent "
        "accepts. A lapse rate must lie between 0 and 1, and noise must be positive."
    )


def worst_r_hat(posterior: xr.Dataset) -> tuple[str, float]:
    """The parameter whose chains disagree most. One chain is compared with itself, in halves."""
    half = posterior.sizes["draw"] // 2
    worst = "", 0.0
    for name, draws in posterior.data_vars.items() if half >= 4 else ():
        values = draws.values.reshape(*draws.shape[:2], -1).astype(float)
        if len(values) == 1:
            values = values[0, : 2 * half].reshape(2, half, -1)
        varying = values[..., np.ptp(values, axis=(0, 1)) > 0]
        if varying.size:
            with np.errstate(all="ignore"):
                r_hat = arviz().rhat(xr.Dataset({"x": (("chain", "draw", "entry"), varying)}))
            found = float(np.nan_to_num(r_hat["x"].values, nan=1.0, posinf=np.inf).max())
            worst = max(worst, (str(name), found), key=lambda pair: pair[1])
    return worst


def sampling_doubts(
    statistics: Mapping[str, np.ndarray], r_hat: tuple[str, float], max_tree_depth: int
) -> Iterator[str]:
    if "diverging" in statistics:
        total, diverged = statistics["diverging"].size, statistics["diverging"].sum()
        if diverged:
            yield (
                f"{diverged:,} of {total:,} draws ended in a divergence, so part of the posterior "
                "may have been missed. Try target_accept=0.99, or priors that keep the parameters "
                "to values that the agent accepts."
            )
        if (deep := (statistics["n_steps"] >= 2**max_tree_depth - 1).sum()) > total / 4:
            yield (
                f"{deep:,} of {total:,} draws reached max_tree_depth, so sampling was slow. The "
                "data may fix only a combination of parameters: try tighter priors."
            )
    if r_hat[1] > WORST_R_HAT:
        yield (
            f"The chains disagree about {r_hat[0]}: r_hat is {r_hat[1]:.2f}, and should be near 1. "
            "Do not rely on this fit yet. Try more warmup and draws; if the chains still differ, "
            "the posterior has several modes, and tighter priors are needed."
        )


def rejected_draws(programs: Programs, positions: np.ndarray) -> Iterator[str]:
    """Runs the agents on the outermost draws, since under a trace they can check nothing."""
    model = programs.model
    if not model.size:
        return
    ends = np.concatenate([positions.argmin(0), positions.argmax(0)])
    draws, times = np.unique(ends, return_counts=True)
    for values in programs.values_at(positions[draws[np.argsort(-times)][:_EXTREME_DRAWS]]):
        for predictor in model.predictors:
            try:
                predictor.run(values, model.mixture.options)
            except ModelError as error:
                yield (
                    f"The posterior includes values that the agent rejects. {first_line(error)} "
                    "Keep the priors to values that make sense."
                )
                return


def check_answers(programs: Programs, positions: np.ndarray) -> None:
    """Refuses priors under which an agent has no answer for some condition."""
    model = programs.model
    for number, batch in enumerate(programs.batches(positions)):
        for predictor, trials, found in zip(model.predictors, model.trials, batch.predictions):
            answered = _answered(trials, np.isfinite(found)).all((1, 2))
            if not answered.all():
                (values,) = programs.values_at(
                    positions[[number * programs.batch + answered.argmin()]]
                )
                raise explain_failure(predictor, values, model.mixture.options) or ModelError(
                    f"The priors allow {show(values)}, for which there is no prediction."
                )


def _answered(trials: Trials, finite: np.ndarray) -> np.ndarray:
    return np.asarray(finite.any(-1) if isinstance(trials.kind, Choices) else finite.all(-1))


def no_gradient() -> ModelError:
    return ModelError(
        "The likelihood has no finite gradient, so the parameters cannot be moved. The usual cause "
        "is a logarithm, root or power of exactly zero that involves a parameter."
    )
