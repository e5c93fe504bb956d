"""Our draws and weights as NumPyro distributions.

NumPyro's own would move every number into JAX, which compiles for each new shape. These hold
what they are given.
"""

import math
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import numpyro.distributions as numpyro_dist
from numpyro.distributions import constraints
from numpyro.primitives import _PYRO_STACK

from rsa_ppl.core.tracing import Array, namespace

if TYPE_CHECKING:
    from rsa_ppl.core.distribution import Finite

NO_VALUE = np.empty(0)
"""What a weight's site observes."""


class Choice(numpyro_dist.Distribution):
    """The position of a drawn value among a draw's options. The options are the last axis."""

    has_enumerate_support = True
    _event_shape = ()
    _validate_args = False

    def __init__(self, size: int, logits: Array = None, source: "Finite | None" = None) -> None:
        self.size, self._logits, self.source = size, logits, source
        self._batch_shape = () if logits is None else np.shape(logits)[:-1]

    @property
    def logits(self) -> Array:
        if self.source is not None:
            return self.source.option_scores()
        return np.full(self.size, -math.log(self.size)) if self._logits is None else self._logits

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.size - 1)

    def enumerate_support(self, expand: bool = True) -> np.ndarray:
        values = np.arange(self.size).reshape(-1, *(1,) * len(self.batch_shape))
        return np.broadcast_to(values, (self.size, *self.batch_shape)) if expand else values

    def log_prob(self, value: Array, intermediates: Any = None) -> Array:
        logits = self.logits
        xp = namespace(logits, value)
        shape = np.broadcast_shapes(np.shape(value), self.batch_shape)
        logits = xp.broadcast_to(logits, (*shape, self.size))
        return xp.take_along_axis(logits, xp.broadcast_to(value, shape)[..., None], -1)[..., 0]

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        return jax.random.categorical(key, self.logits, shape=sample_shape + self.batch_shape)


class Weight(numpyro_dist.Unit):
    """What `numpyro.factor` observes, without its checks and conversions."""

    _event_shape = (0,)
    _validate_args = False

    def __init__(self, log_factor: Array) -> None:
        self.log_factor = log_factor
        self._batch_shape = getattr(log_factor, "shape", ())


def inside_numpyro_model() -> bool:
    return bool(_PYRO_STACK)


def fresh_site_name(stem: str) -> str:
    """A name for a site in a plain NumPyro model: the same on every run, and unique in each."""
    traces = [handler.trace for handler in _PYRO_STACK if hasattr(handler, "trace")]
    return f"{stem}_{len(traces[-1]) if traces else 0}"
