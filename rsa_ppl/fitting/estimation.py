"""`fit`, and its two quick relatives: the prior predictive check and the posterior's mode."""

import gc
import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr

from rsa_ppl.core.collector import rare_collections
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.progress import progress_bar
from rsa_ppl.fitting import checks
from rsa_ppl.fitting.compiling import Programs, in_background
from rsa_ppl.fitting.evidence import bridge
from rsa_ppl.fitting.model import Model
from rsa_ppl.fitting.nuts import Settings, run_nuts
from rsa_ppl.fitting.results import build_groups, settle
from rsa_ppl.fitting.tasks import gather_tasks
from rsa_ppl.report.containers import make_container
from rsa_ppl.sampling.options import finite_number, whole_number

_MOST_TREE_DEPTH = 20
_WALL = 1e15
"""The loss of impossible parameters. L-BFGS backs off from it, and would stop at infinity."""


def _prepare(agent: Any, data: Any, priors: Any, options: Mapping[str, Any]) -> Programs:
    arguments = gather_tasks(agent, data, priors, options)
    with rare_collections():
        model = Model(*arguments)
        try:
            programs = Programs(model)
        except (TypeError, ValueError):
            programs = None
    if programs is None:
        # While JAX remembers a float32 program, it hands out that program's copy of an array.
        del model
        jax.clear_caches()
        gc.collect()
        programs = Programs(Model(*arguments))
    for design in programs.model.designs:
        for doubt in design.doubts:
            warnings.warn(doubt, stacklevel=3)
    return programs


def _generator(seed: Any) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole_number("seed", seed, least=0))


def fit(
    agent: Any,
    data: Any = None,
    *,
    priors: Mapping[str, Any],
    seed: int | None = 0,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 500,
    target_accept: float | None = None,
    max_tree_depth: int = 10,
    progress: bool = True,
    **options: Any,
) -> Any:
    """The posterior of an agent's parameters given human data, in ArviZ's container.

    The agent's arguments are matched by name to `priors` and to the columns of `data`, a
    DataFrame or the path of a CSV file. `response` names the column of observed outcomes, and
    `count` a column of counts. These and the other options (`field`, `lapse`, `outcomes`, `noise`,
    `probability_of` and `slider`) are those of `Task`. To fit several data sets at once, pass a
    dict of tasks.

    Each of the `chains` of NUTS makes `warmup` transitions and then `draws`. Unless `target_accept`
    is given it is 0.8, and if a chain diverges or sticks the draws begin again with 0.95.
    """
    if target_accept is not None and not 0 < finite_number("target_accept", target_accept) < 1:
        raise ModelError(f"target_accept must lie between 0 and 1, not {show(target_accept)}.")
    settings = Settings(
        whole_number("chains", chains, least=1),
        whole_number("draws", draws, least=1),
        whole_number("warmup", warmup, least=1),
        target_accept and float(target_accept),
        min(whole_number("max_tree_depth", max_tree_depth, least=1), _MOST_TREE_DEPTH),
    )
    generator = _generator(seed)
    with jax.enable_x64(True):
        programs = _prepare(agent, data, priors, options)
        positions, statistics = _sample(programs, settings, generator, progress)
        bridging = in_background(bridge, programs, positions, statistics["lp"], *generator.spawn(1))
        building = in_background(build_groups, programs, positions, generator, is_prior=False)
        rejections = list(checks.rejected_draws(programs, np.concatenate(positions)))
    evidence, groups = bridging.result(), building.result()
    posterior = groups["posterior"]
    r_hat = checks.worst_r_hat(posterior)
    doubts = [*rejections, *checks.sampling_doubts(statistics, r_hat, settings.max_tree_depth)]
    attrs = {
        "log_marginal_likelihood": evidence.value if programs.model.priors.proper else math.nan,
        "log_marginal_likelihood_error": evidence.error,
        "worst_r_hat": r_hat[1],
        "warnings": "\n".join(doubts),
    }
    variables = {name: (("chain", "draw"), values) for name, values in statistics.items()}
    coords = {name: posterior[name] for name in ("chain", "draw")}
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return make_container(groups | {"sample_stats": xr.Dataset(variables, coords, attrs)})


def _sample(
    programs: Programs, settings: Settings, generator: np.random.Generator, progress: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    if not programs.model.size:  # Discrete parameters alone are drawn exactly.
        shape, (_, densities) = settings[:2], checks.starting_points(programs, 1, generator)
        return np.zeros((*shape, 0)), {"lp": np.full(shape, densities[0])}
    transitions = settings.chains * (settings.warmup + settings.draws)
    with progress_bar("Sampling", transitions, "draws") as bar:
        return run_nuts(programs, settings, generator, bar.update if progress else lambda _: None)


def prior_predictive(
    agent: Any,
    data: Any = None,
    *,
    priors: Mapping[str, Any],
    draws: int = 1000,
    seed: int | None = 0,
    **options: Any,
) -> Any:
    """Draws of the priors and the responses that they lead to. The arguments are those of `fit`."""
    generator, draws = _generator(seed), whole_number("draws", draws, least=1)
    with jax.enable_x64(True):
        programs = _prepare(agent, data, priors, options)
        model = programs.model
        if not model.priors.proper:
            raise ModelError("An improper prior cannot be drawn from.")

        def position(number: Any) -> Any:
            return model.priors.random_position(jax.random.key(number), model.level_counts)

        positions = np.asarray(jax.jit(jax.vmap(position))(generator.integers(2**62, size=draws)))
        checks.check_answers(programs, positions)
        return make_container(build_groups(programs, positions[None], generator, is_prior=True))


class Mode(NamedTuple):
    """The most probable parameters."""

    parameters: dict[str, Any]
    """As agents take them. Under `per`, a pandas Series by label."""
    log_likelihood: float
    log_prior: float


def find_map(
    agent: Any,
    data: Any = None,
    *,
    priors: Mapping[str, Any],
    starts: int = 8,
    seed: int | None = 0,
    **options: Any,
) -> Mode:
    """The maximum a posteriori estimate: the best that L-BFGS finds from some random `starts`.

    The arguments are those of `fit`. Discrete parameters are summed out, and then set to their most
    probable values.
    """
    generator, starts = _generator(seed), whole_number("starts", starts, least=1)
    with jax.enable_x64(True):
        programs = _prepare(agent, data, priors, options)
        model = programs.model
        best = _climb(programs, starts, generator)
        found = next(programs.batches(best[None]))
    recorded = {name: values[0] for name, values in settle(model, found, None)[0].items()}
    parameters = model.priors.assemble(recorded)
    for name, choices in model.mixture.options.items():
        picked = [choices[position] for position in recorded[name].ravel()]
        parameters[name] = picked if name in model.priors.columns else picked[0]
    for name, column in model.priors.columns.items():
        labels = pd.Index(model.levels[column], name=column, tupleize_cols=False)
        parameters[name] = pd.Series(list(parameters[name]), labels, name=name)
    return Mode(parameters, float(found.log_likelihood[0]), float(found.log_prior[0]))


def _climb(programs: Programs, count: int, generator: np.random.Generator) -> np.ndarray:
    from scipy.optimize import minimize

    model = programs.model

    def loss(position: Any, summaries: Any) -> Any:
        found = model.evaluate(position, summaries)
        return -(found.log_prior + found.log_likelihood)  # The mode is that of the user's scale.

    if not model.size:
        return checks.starting_points(programs, 1, generator)[0][0]
    example = np.zeros(model.size), model.summaries
    program = programs.compile("loss", jax.value_and_grad(loss), *example)
    starts, _ = checks.starting_points(programs, count, generator)

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = map(np.asarray, program.result()(position, model.summaries))
        usable = np.isfinite(value) and np.isfinite(gradient).all()
        return (float(value), gradient) if usable else (_WALL, 0 * position)

    runs = [minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-12) for start in starts]
    best = min(runs, key=lambda run: run.fun)
    if best.fun >= _WALL:
        raise checks.no_gradient()
    return best.x
