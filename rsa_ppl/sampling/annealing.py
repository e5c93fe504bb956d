"""The marginal likelihood of a model, by annealed importance sampling (Neal, 2001)."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.sampling.options import whole_number
from rsa_ppl.sampling.sampler import sampling
from rsa_ppl.sampling.single_site import SingleSite


def estimate_log_evidence(
    model: Callable[[], Any],
    *,
    steps: int = 500,
    samples: int = 100,
    seed: int | None = None,
    max_attempts: int | None = None,
) -> float:
    """The logarithm of the total weight of the model's worlds, like WebPPL's `AIS`.

    Each of `samples` runs moves from the prior to the posterior in `steps` steps of single-site
    MCMC. The estimate converges as either grows. Hard conditions are allowed.
    """
    if not callable(model):
        raise ModelError(f"estimate_log_evidence takes a function, not {show(model)}.")
    steps, samples = whole_number("steps", steps, 1), whole_number("samples", samples, 1)
    # The target changes fastest near the prior, so the steps are shortest there.
    powers = (np.linspace(0, 1, steps + 1) ** 4).tolist()
    with sampling(model, seed) as sampler:
        chain = SingleSite(sampler, max_attempts)
        weights = np.zeros(samples)
        for run in sampler.counting(samples, "runs"):
            state = chain.start()
            for power, next_power in itertools.pairwise(powers):
                state = chain.step(state, power=power) if power else state
                weights[run] += (next_power - power) * state.evidence
    # Starting worlds that a condition ruled out count as runs of no weight.
    return float(logspace.log_sum(weights, (0,))) - math.log(chain.attempts)
