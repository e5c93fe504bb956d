"""Draws. Inside `Infer` the world answers them; outside, they are random samples."""

from typing import Any

import numpy as np
import numpyro

from rsa_ppl.core.discrete import Bernoulli, Binomial, Categorical, Discrete, RandomInteger
from rsa_ppl.core.distribution import Distribution
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import as_distribution
from rsa_ppl.core.query import running
from rsa_ppl.core.sites import fresh_site_name, inside_numpyro_model
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.core.values import copy_value

generator = np.random.default_rng()
"""The source of all randomness that has no seed of its own."""


def seed(number: int | None) -> None:
    """Makes the draws outside `Infer`, and sampling methods without a seed, repeatable."""
    generator.bit_generator.state = np.random.default_rng(number).bit_generator.state


def sample(dist: Any) -> Any:
    """Draws a value from a distribution: ours, NumPyro's, or the result of `Infer`."""
    dist = as_distribution(dist)
    if running.world is not None:
        return running.world.draw(dist)
    return _draw_at_numpyro_site(dist) if inside_numpyro_model() else dist.random(generator)


def _draw_at_numpyro_site(dist: Distribution) -> Any:
    name, finite = fresh_site_name("draw"), dist.finite()
    if finite is None:
        return copy_value(numpyro.sample(name, dist.to_numpyro()))
    options = finite.options()
    site = numpyro.distributions.CategoricalLogits(finite.option_scores(), validate_args=False)
    position = numpyro.sample(name, site)
    if not is_traced(position) and np.ndim(position) == 0:
        return finite.option(int(position))
    if not all(isinstance(option, (int, float, np.number, np.bool_)) for option in options):
        raise ModelError(
            f"JAX can only choose among numbers, not {show(options)}. Put this draw inside an "
            "Infer, and observe or score the result."
        )
    return namespace(position).asarray(options)[position]


def flip(p: Any = 0.5) -> Any:
    """True with probability `p`."""
    return sample(Bernoulli(p))


def uniform_draw(values: Any) -> Any:
    """One of `values`, each as likely as the others."""
    return sample(Categorical(None, values))


def categorical(ps: Any = None, vs: Any = None) -> Any:
    """One of the values `vs`, in proportion to the weights `ps`."""
    return sample(Categorical(ps, vs))


def discrete(ps: Any) -> Any:
    """A position from 0, in proportion to the weights `ps`."""
    return sample(Discrete(ps))


def random_integer(n: Any) -> Any:
    """A whole number from 0 to `n - 1`."""
    return sample(RandomInteger(n))


def binomial(p: Any, n: Any) -> Any:
    """The number of successes in `n` trials of probability `p`."""
    return sample(Binomial(p=p, n=n))
