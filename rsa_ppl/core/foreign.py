"""NumPyro's distributions, where ours are expected."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as numpyro_dist

from rsa_ppl.core.distribution import Distribution, Finite, impossible_score
from rsa_ppl.core.errors import LimitError, ModelError, NotEnumerableError, show
from rsa_ppl.core.limits import limits
from rsa_ppl.core.tracing import Array, current_trace, is_double_precision, is_traced
from rsa_ppl.core.values import copy_value

_WRAPPERS = (numpyro_dist.ExpandedDistribution, numpyro_dist.MaskedDistribution)


def as_distribution(dist: Any) -> Distribution:
    if isinstance(dist, Distribution):
        return dist
    if isinstance(dist, numpyro_dist.Distribution):
        return FromNumPyro(dist)
    hint = " Call it first." if callable(dist) else ""
    raise ModelError(f"Expected a distribution, such as Infer returns, not {show(dist)}.{hint}")


def as_finite(dist: Any) -> Finite:
    finite = as_distribution(dist).finite()
    if finite is None:
        raise NotEnumerableError(
            f"{show(as_distribution(dist))} is continuous or unbounded, so its values cannot be "
            "enumerated. Draw from a grid with uniform_draw, or name a sampling method, as in "
            "Infer(model, method='MCMC')."
        )
    return finite


def log_prob(dist: numpyro_dist.Distribution, value: Array) -> Array:
    """`dist.log_prob`, but exactly minus infinity where NumPyro would clip or warn."""
    if isinstance(dist, numpyro_dist.Unit):
        return dist.log_factor
    inside = dist.support(value)
    plain = dist
    while isinstance(plain, numpyro_dist.ExpandedDistribution):
        plain = plain.base_dist
    if isinstance(plain, numpyro_dist.BernoulliProbs):
        inside &= jnp.where(value == 1, plain.probs > 0, plain.probs < 1)
    if isinstance(plain, numpyro_dist.BinomialProbs):
        inside &= ((value == 0) | (plain.probs > 0)) & (
            (value == plain.total_count) | (plain.probs < 1)
        )
    if isinstance(dist, numpyro_dist.MaskedDistribution):
        return jnp.where(dist._mask, log_prob(dist.base_dist, value), 0.0)
    if not is_traced(inside) and np.all(inside):
        return dist.log_prob(value)
    mask = jnp.reshape(inside, jnp.shape(inside) + (1,) * dist.event_dim)
    safe = jnp.where(mask, value, dist.support.feasible_like(jnp.asarray(value)))
    return jnp.where(inside, dist.log_prob(safe), -jnp.inf)


def _precise() -> Any:
    return jax.enable_x64(current_trace() is None or is_double_precision())


class FromNumPyro(Distribution):
    """A NumPyro distribution. All of its batch is one value."""

    def __init__(self, dist: numpyro_dist.Distribution) -> None:
        self.dist = dist

    def score(self, value: Any) -> Any:
        array = value if is_traced(value) else np.asarray(value)
        if array.dtype.kind not in "biuf":
            return impossible_score()
        with _precise():
            if array.dtype.kind == "b":
                array = array.astype(int)
            elif self.dist.support.is_discrete and not is_traced(array):
                array = array.astype(int) if np.all(array % 1 == 0) else array
                if array.dtype.kind == "f" and not isinstance(self.dist, numpyro_dist.Delta):
                    return impossible_score()
            score = jnp.sum(log_prob(self.dist, array))
        if is_traced(score):
            return score
        return impossible_score() if score == -math.inf else float(score)

    def random(self, generator: np.random.Generator) -> Any:
        with _precise():
            return copy_value(self.dist.sample(jax.random.key(generator.integers(2**31))))

    def finite(self) -> Finite | None:
        plain = self.dist
        while isinstance(plain, (*_WRAPPERS, numpyro_dist.Independent)):
            plain = plain.base_dist
        if isinstance(plain, numpyro_dist.Delta):
            return _Enumerated(self, [copy_value(jnp.broadcast_to(plain.v, self.dist.shape()))])
        if not plain.has_enumerate_support:
            return None
        with jax.ensure_compile_time_eval():
            each = np.asarray(plain.enumerate_support(expand=False)).ravel().tolist()
        shape = self.dist.shape()
        if math.prod(shape) * math.log(len(each)) > math.log(limits.max_worlds):
            raise LimitError(
                f"{self!r} draws {math.prod(shape)} values at once, which makes more than "
                f"{limits.max_worlds:,} worlds. Draw them one by one in a loop."
            )
        if not shape:
            return _Enumerated(self, each)
        every = np.array(list(itertools.product(each, repeat=math.prod(shape))))
        return _Enumerated(self, list(every.reshape(-1, *shape)))

    def to_numpyro(self) -> numpyro_dist.Distribution:
        return self.dist

    def mean(self) -> Any:
        with _precise():
            return copy_value(jnp.asarray(self.dist.mean))

    def __repr__(self) -> str:
        plain = self.dist
        while isinstance(plain, _WRAPPERS):
            plain = plain.base_dist
        return f"NumPyro's {type(plain).__name__}"


class _Enumerated(Finite):
    def __init__(self, source: FromNumPyro, values: list[Any]) -> None:
        self._source, self._values = source, values
        self._scores: Array = None

    def options(self) -> Sequence[Any]:
        return self._values

    def option_scores(self) -> Array:
        if self._scores is None:
            with _precise():
                scores = log_prob(self._source.dist, np.asarray(self._values))
                scores = scores.reshape(len(self._values), -1).sum(1)
            self._scores = scores if is_traced(scores) else np.asarray(scores, dtype=float)
        return self._scores

    def score(self, value: Any) -> Any:
        return self._source.score(value)
