"""The marginal likelihood, by bridge sampling between the posterior and a normal fitted to it.

The estimator is Meng and Wong's (1996), and its error Frühwirth-Schnatter's (2004).
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpyro.diagnostics import effective_sample_size
from scipy import special

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.fitting.checks import WORST_R_HAT
from rsa_ppl.fitting.compiling import Programs
from rsa_ppl.fitting.spread import Spread
from rsa_ppl.fitting.trials import Trials, groups_of, stored_tasks

_FEWEST_DRAWS = 20
_ITERATIONS = 1_000
_TOLERANCE = 1e-9
_LARGEST_TRUSTED_ERROR = 0.3


class Estimate(NamedTuple):
    """A natural logarithm, and its Monte Carlo standard error."""

    value: float
    error: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} ± {self.error:.3f}"


def bridge(
    programs: Programs, positions: np.ndarray, densities: np.ndarray, generator: np.random.Generator
) -> Estimate:
    """The logarithm of the integral of a density, from chains of its draws."""
    _, length, size = positions.shape
    if not size:
        return Estimate(float(densities[0, 0]), 0.0)
    if length < _FEWEST_DRAWS:
        return Estimate(math.nan, math.nan)
    # Draws that shaped the normal would flatter it, so each half of a chain has one use.
    training = np.concatenate(positions[:, : length // 2])
    centre = training.mean(0)
    spread = Spread.standard(size).updated(training - centre)

    def log_normal(standard: np.ndarray) -> np.ndarray:
        return -0.5 * ((standard**2).sum(-1) + size * math.log(2 * math.pi)) - spread.log_volume()

    held_out = spread.standardize(positions[:, length // 2 :] - centre)
    posterior = densities[:, length // 2 :] - log_normal(held_out)
    standard = generator.standard_normal((posterior.size, size))
    proposed = programs.log_density(centre + spread.stretch(standard)) - log_normal(standard)
    return _balance(posterior, proposed)


def _balance(posterior: np.ndarray, proposed: np.ndarray) -> Estimate:
    """From the log ratios of the two densities, in equally many draws of each."""
    estimate = float(np.median(posterior))
    for _ in range(_ITERATIONS):
        up, down = special.expit(proposed - estimate), special.expit(estimate - posterior)
        if not up.any() or not down.any():
            return Estimate(math.nan, math.nan)
        estimate += (step := math.log(up.mean() / down.mean()))
        if abs(step) < _TOLERANCE:
            break
    with np.errstate(all="ignore"):
        independent = np.nan_to_num(effective_sample_size(down), nan=1.0).clip(1, down.size)
    variance = up.var() / up.mean() ** 2 / up.size + down.var() / down.mean() ** 2 / independent
    return Estimate(estimate, math.sqrt(variance))


def log_marginal_likelihood(result: Any) -> Estimate:
    """The log probability of a fit's trials, in their order, averaged over its priors."""
    statistics = groups_of(result).get("sample_stats")
    if statistics is None or "log_marginal_likelihood" not in statistics.attrs:
        raise ModelError(f"Expected the result of fit, not {show(result)}.")
    attrs = statistics.attrs
    estimate = Estimate(*(float(attrs[f"log_marginal_likelihood{end}"]) for end in ("", "_error")))
    if math.isnan(estimate.value):
        raise ModelError(
            "This fit has no marginal likelihood. That needs proper priors, and at least "
            f"{_FEWEST_DRAWS} draws in each of some chains that mixed."
        )
    if attrs["worst_r_hat"] > WORST_R_HAT or estimate.error > _LARGEST_TRUSTED_ERROR:
        cause = "its chains disagree" if attrs["worst_r_hat"] > WORST_R_HAT else "it has few draws"
        warnings.warn(
            f"The marginal likelihood of this fit may be further off than its error says: {cause}.",
            stacklevel=2,
        )
    return estimate


def log_bayes_factor(first: Any, second: Any) -> Estimate:
    """How much the data favour the model of one fit over that of another."""
    above, below = log_marginal_likelihood(first), log_marginal_likelihood(second)
    if _tally(first) != _tally(second):
        raise ModelError("A Bayes factor compares two fits to the same data, and these differ.")
    return Estimate(above.value - below.value, math.hypot(above.error, below.error))


def _tally(result: Any) -> list[float]:
    """How often each response occurs, whatever it is called."""
    counts = []
    for trials in map(Trials.from_dataset, stored_tasks(result)):
        counts += np.bincount(
            np.unique(trials.response, return_inverse=True)[1], trials.count
        ).tolist()
    return sorted(counts)
