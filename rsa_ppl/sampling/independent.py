"""Methods whose samples are independent: forward sampling and rejection."""

import itertools
import math
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.errors import ModelError, name_of
from rsa_ppl.sampling.options import chain_shape, finite_number
from rsa_ppl.sampling.sampler import Patience, Sampler
from rsa_ppl.sampling.samples import Origin, Samples, Tally
from rsa_ppl.sampling.worlds import RandomWorld, UnweightedWorld

_ROUNDING = 1e-9


def forward(sampler: Sampler, *, samples: Any = 1000, chains: Any = None) -> Samples:
    """Samples of the prior. As in WebPPL, evidence only enters `log_evidence`."""
    chains, length = chain_shape(samples, chains)
    world, tally, scores, weighed = UnweightedWorld(sampler.generator), Tally(), [], False
    for _ in sampler.counting(chains * length, "samples"):
        tally.add(sampler.run(world))
        scores.append(world.score)
        weighed = weighed or world.weighed
    if weighed:
        sampler.warn(
            f"Forward sampling ignores the evidence in {name_of(sampler.model)}, so this is the "
            "prior. For the posterior, use method='rejection' or method='MCMC'."
        )
    log_evidence = float(logspace.log_sum(np.array(scores), (0,))) - math.log(len(scores))
    return Samples(tally, chains, Origin("forward", log_evidence))


def rejection(
    sampler: Sampler,
    *,
    samples: Any = 1000,
    chains: Any = None,
    max_score: Any = 0.0,
    max_attempts: Any = None,
) -> Samples:
    """Samples of the posterior: keeps each random world with probability exp(score - max_score)."""
    chains, length = chain_shape(samples, chains)
    max_score = finite_number("max_score", max_score)
    patience = Patience(max_attempts)
    world, tally, attempts, total = RandomWorld(sampler.generator), Tally(), 0, 0.0
    for _ in sampler.counting(chains * length, "samples"):
        for _ in itertools.count() if tally.order else patience.attempts(sampler.model, "accepted"):
            value = sampler.run(world)
            attempts += 1
            if world.possible:
                if world.score > max_score + _ROUNDING:
                    sampler.failed_world = world.drawn
                    raise ModelError(
                        f"The evidence in one world adds up to {world.score:.6g}, above "
                        f"max_score={max_score:g}. Rejection needs an upper bound on that sum: "
                        "raise max_score, or use method='MCMC'."
                    )
                chance = math.exp(world.score - max_score)
                total += chance
                if sampler.generator.random() < chance:
                    break
        tally.add(value)
    return Samples(tally, chains, Origin("rejection", max_score + math.log(total / attempts)))
