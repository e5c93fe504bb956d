"""Distributions over vectors. They take lists or arrays, and their values are NumPy arrays."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as numpyro_dist
from jax.scipy import special as jax_special
from scipy import special

from rsa_ppl.core.discrete import Discrete, RandomInteger
from rsa_ppl.core.distribution import Finite, Marginal, impossible_score, merge_equal
from rsa_ppl.core.errors import LimitError, ModelError, show
from rsa_ppl.core.limits import limits
from rsa_ppl.core.tracing import Array, is_traced, namespace
from rsa_ppl.sampling.distributions.base import TINY, Parametric, is_number, whole_step
from rsa_ppl.sampling.distributions.scalar import LOG_SQRT_2PI

_ROUNDING = 1e-6
"""How far from 1 the sum of a point of the simplex may be."""


def _as_array(value: Any) -> Array | None:
    """A copy of `value` as floats, or None if it is not an array of numbers."""
    if is_traced(value):
        return value
    if isinstance(value, (list, tuple)) and any(map(is_traced, jax.tree.leaves(value))):
        return jnp.asarray(value, dtype=float)
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def _special(*arrays: Array) -> Any:
    return special if namespace(*arrays) is np else jax_special


class _Vector(Parametric):
    def _log_density(self, x: Array) -> Array:
        raise NotImplementedError

    def _contains(self, x: Array) -> Any:
        return True

    def _array(self, name: str, value: Any, positive: bool = False, ndim: int | None = 1) -> Array:
        array: Any = _as_array(value)
        valid = array is not None and array.size > 0 and ndim in (None, array.ndim)
        if valid and not is_traced(array):
            valid = bool(np.isfinite(array).all()) and (not positive or np.min(array) > 0)
        if not valid:
            numbers = "positive numbers" if positive else "finite numbers"
            raise self._bad(name, f"a {'matrix' if ndim == 2 else 'list'} of {numbers}", value)
        return array

    def space(self) -> object:
        return self.is_continuous, np.shape(self.mean())

    def score(self, value: Any) -> Any:
        """The log density at `value`, or for counts the log probability."""
        x, typical = _as_array(value), self.mean()
        if x is None or x.shape != typical.shape:
            raise ModelError(
                f"{self!r} gives arrays of numbers with the shape {typical.shape}, so it cannot "
                f"give {show(value)}."
            )
        if not is_traced(x) and np.isnan(x).any():
            raise ModelError(f"{self!r} cannot score NaN. Is a value missing from the data?")
        inside = self._contains(x)
        if is_traced(inside):
            return jnp.where(inside, self._log_density(jnp.where(inside, x, typical)), -jnp.inf)
        score = self._log_density(x) if inside else -math.inf
        if is_traced(score):
            return score
        return float(score) if score > -math.inf else impossible_score()


class Dirichlet(_Vector):
    """Probabilities that sum to 1, with mean `alpha / sum(alpha)`."""

    def __init__(self, alpha: Any) -> None:
        self.alpha = self._array("alpha", alpha, positive=True)

    def space(self) -> object:
        return Dirichlet, len(self.alpha)

    def _contains(self, x: Array) -> Any:
        return (x > 0).all() & (abs(x.sum() - 1) < _ROUNDING)

    def _log_density(self, x: Array) -> Array:
        alpha, gammaln = self.alpha, _special(self.alpha).gammaln
        return ((alpha - 1) * namespace(x).log(x) - gammaln(alpha)).sum() + gammaln(alpha.sum())

    def random(self, generator: np.random.Generator) -> np.ndarray:
        return np.maximum(generator.dirichlet(self.alpha), TINY)

    def mean(self) -> Array:
        return self.alpha / self.alpha.sum()

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        spread = 1 / math.sqrt(len(value) * (self.alpha.sum() + 1))
        return _transfer(value, size * spread * generator.standard_normal(), generator)

    def to_numpyro(self) -> Any:
        return numpyro_dist.Dirichlet(self.alpha)


def _transfer(value: np.ndarray, amount: float, generator: np.random.Generator) -> np.ndarray:
    """Moves `amount` from one entry to another, which keeps the sum."""
    moved = value.copy()
    source, distance = generator.integers(len(value)), generator.integers(max(len(value) - 1, 1))
    moved[source] -= amount
    moved[(source + 1 + distance) % len(value)] += amount
    return moved


class DiagCovGaussian(_Vector):
    """Independent Gaussians, with an array of means `mu` and standard deviations `sigma`."""

    def __init__(self, mu: Any, sigma: Any) -> None:
        self.mu = self._array("mu", mu, ndim=None)
        self.sigma = self._array("sigma", sigma, positive=True, ndim=None)
        if self.mu.ndim == 0:
            raise self._bad("mu", "a list of finite numbers", mu)
        if self.sigma.shape not in ((), self.mu.shape):
            raise self._bad("sigma", f"one number, or of mu's shape {self.mu.shape}", sigma)

    def _log_density(self, x: Array) -> Array:
        z = (x - self.mu) / self.sigma
        return -(0.5 * z * z + namespace(self.sigma).log(self.sigma) + LOG_SQRT_2PI).sum()

    def random(self, generator: np.random.Generator) -> np.ndarray:
        return self.mu + self.sigma * generator.standard_normal(self.mu.shape)

    def mean(self) -> Array:
        return self.mu + 0.0

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        return value + size * self.sigma * generator.standard_normal(value.shape)

    def to_numpyro(self) -> Any:
        return numpyro_dist.Normal(self.mu, self.sigma).to_event(self.mu.ndim)


class MultivariateGaussian(_Vector):
    """A Gaussian vector with mean `mu` and covariance matrix `cov`."""

    def __init__(self, mu: Any, cov: Any) -> None:
        self.mu, self.cov = self._array("mu", mu), self._array("cov", cov, ndim=2)
        size = len(self.mu)
        if self.cov.shape != (size, size):
            raise self._bad("cov", f"a {size} by {size} matrix", cov)
        if not is_traced(self.cov) and not (
            np.allclose(self.cov, self.cov.T) and np.linalg.eigvalsh(self.cov)[0] > 0
        ):
            raise self._bad("cov", "symmetric and positive definite", cov)

    def _root(self) -> Array:
        return namespace(self.cov).linalg.cholesky(self.cov)

    def _log_density(self, x: Array) -> Array:
        root = self._root()
        xp = namespace(root)
        z = xp.linalg.inv(root) @ (x - self.mu)
        return -(0.5 * z * z + xp.log(xp.diagonal(root)) + LOG_SQRT_2PI).sum()

    def random(self, generator: np.random.Generator) -> np.ndarray:
        return self.nudge(self.mu, 1.0, generator)

    def mean(self) -> Array:
        return self.mu + 0.0

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        return value + size * self._root() @ generator.standard_normal(len(value))

    def to_numpyro(self) -> Any:
        return numpyro_dist.MultivariateNormal(self.mu, self.cov)


class Multinomial(_Vector):
    """How often each position comes up in `n` draws. Keywords only: NumPyro takes `n` first."""

    is_continuous = False

    def __init__(self, *, ps: Any, n: Any) -> None:
        weights = self._array("ps", Discrete(ps).ps)
        self.ps = weights / weights.sum()
        self.n = 0 if is_number(n) and n == 0 else RandomInteger(n).n

    def _contains(self, x: Array) -> Any:
        return ((x >= 0) & (x % 1 == 0)).all() & (x.sum() == self.n)

    def _log_density(self, x: Array) -> Array:
        functions = _special(x, self.ps)
        terms = functions.xlogy(x, self.ps) - functions.gammaln(x + 1)
        return math.lgamma(self.n + 1) + terms.sum(-1)

    def random(self, generator: np.random.Generator) -> np.ndarray:
        return generator.multinomial(self.n, self.ps)

    def mean(self) -> Array:
        return self.n * self.ps

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        return _transfer(value, whole_step(size * math.sqrt(self.n) / 2, generator), generator)

    def finite(self) -> Finite:
        bars = len(self.ps) - 1
        if math.comb(self.n + bars, bars) > limits.max_worlds:
            raise LimitError(
                f"{self!r} has more than {limits.max_worlds:,} values. Name a sampling method."
            )
        # Stars and bars: the counts are the gaps between the bars.
        places = np.array(list(itertools.combinations(range(self.n + bars), bars)), dtype=int)
        counts = np.diff(places, prepend=-1, append=self.n + bars) - 1
        scores = self._log_density(counts * 1.0)
        if not is_traced(scores):
            counts, scores = counts[scores > -np.inf], scores[scores > -np.inf]
        return Marginal(merge_equal(list(counts), scores))

    def support(self) -> list[Any]:
        return self.finite().support()

    def to_numpyro(self) -> Any:
        return numpyro_dist.Multinomial(self.n, self.ps)
