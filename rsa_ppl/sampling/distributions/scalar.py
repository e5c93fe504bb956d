"""Distributions over numbers."""

import math
from typing import Any

import numpy as np
import numpyro.distributions as numpyro_dist
from numpyro.distributions import transforms
from scipy import special

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.sampling.distributions.base import TINY, Scalar, is_number

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
_BELOW_ONE = math.nextafter(1.0, 0.0)


def _bounds(dist: Scalar, a: Any, b: Any) -> tuple[Any, Any]:
    a, b = dist._number("a", a), dist._number("b", b)
    if not is_traced(a) and not is_traced(b) and a >= b:
        name = type(dist).__name__
        raise ModelError(f"{name}'s a must be below its b, unlike {show(a)} and {show(b)}.")
    return a, b


def _normal_log_density(x: Any, mu: Any, sigma: Any) -> Any:
    z = (x - mu) / sigma
    log_sigma = math.log(sigma) if type(sigma) is float else namespace(sigma).log(sigma)
    return -0.5 * z * z - (log_sigma + LOG_SQRT_2PI)


class Uniform(Scalar):
    """Any number from `a` to `b`."""

    def __init__(self, a: Any = 0.0, b: Any = 1.0) -> None:
        self.a, self.b = _bounds(self, a, b)

    def _contains(self, x: Any) -> Any:
        return (self.a <= x) & (x <= self.b)

    def _log_density(self, x: Any, m: Any) -> Any:
        return 0.0 - m.log(self.b - self.a)

    def random(self, generator: np.random.Generator) -> float:
        return self.a + (self.b - self.a) * generator.random()

    def mean(self) -> Any:
        return (self.a + self.b) / 2

    def _spread(self) -> float:
        return (self.b - self.a) / 3

    def constraint(self) -> Any:
        return numpyro_dist.constraints.interval(self.a, self.b)

    def to_numpyro(self) -> Any:
        return numpyro_dist.Uniform(self.a, self.b)


class Gaussian(Scalar):
    """The normal distribution with mean `mu` and standard deviation `sigma`."""

    def __init__(self, mu: Any = 0.0, sigma: Any = 1.0) -> None:
        self.mu, self.sigma = self._number("mu", mu), self._number("sigma", sigma, above=0)

    def _log_density(self, x: Any, m: Any) -> Any:
        return _normal_log_density(x, self.mu, self.sigma)

    def random(self, generator: np.random.Generator) -> float:
        return self.mu + self.sigma * generator.standard_normal()

    def mean(self) -> Any:
        return self.mu

    def _spread(self) -> float:
        return self.sigma

    def to_numpyro(self) -> Any:
        return numpyro_dist.Normal(self.mu, self.sigma)


class _LocationScale(Scalar):
    def __init__(self, location: Any = 0.0, scale: Any = 1.0) -> None:
        self.location = self._number("location", location)
        self.scale = self._number("scale", scale, above=0)

    def _spread(self) -> float:
        return self.scale


class Cauchy(_LocationScale):
    """The Cauchy distribution, whose tails are too heavy for a mean."""

    def _log_density(self, x: Any, m: Any) -> Any:
        z = (x - self.location) / self.scale
        return -m.log1p(z * z) - m.log(math.pi * self.scale)

    def random(self, generator: np.random.Generator) -> float:
        return self.location + self.scale * generator.standard_cauchy()

    def mean(self) -> Any:
        raise ModelError(f"{self!r} has no mean.")

    def to_numpyro(self) -> Any:
        return numpyro_dist.Cauchy(self.location, self.scale)


class Laplace(_LocationScale):
    """The double exponential distribution."""

    def _log_density(self, x: Any, m: Any) -> Any:
        return -abs(x - self.location) / self.scale - m.log(2 * self.scale)

    def random(self, generator: np.random.Generator) -> float:
        return generator.laplace(self.location, self.scale)

    def mean(self) -> Any:
        return self.location

    def to_numpyro(self) -> Any:
        return numpyro_dist.Laplace(self.location, self.scale)


class Beta(Scalar):
    """A number strictly between 0 and 1, with mean `a / (a + b)`."""

    def __init__(self, a: Any, b: Any) -> None:
        self.a, self.b = self._number("a", a, above=0), self._number("b", b, above=0)

    def _contains(self, x: Any) -> Any:
        return (x > 0) & (x < 1)

    def _log_density(self, x: Any, m: Any) -> Any:
        a, b = self.a, self.b
        log_beta = m.lgamma(a) + m.lgamma(b) - m.lgamma(a + b)
        return (a - 1) * m.log(x) + (b - 1) * m.log1p(-x) - log_beta

    def random(self, generator: np.random.Generator) -> float:
        return min(max(generator.beta(self.a, self.b), TINY), _BELOW_ONE)

    def mean(self) -> Any:
        return self.a / (self.a + self.b)

    def _spread(self) -> float:
        return math.sqrt(self.a * self.b / (self.a + self.b + 1)) / (self.a + self.b)

    def to_numpyro(self) -> Any:
        return numpyro_dist.Beta(self.a, self.b)


class Gamma(Scalar):
    """A positive number with mean `shape * scale`. Keywords only: NumPyro takes a rate."""

    def __init__(self, *, shape: Any, scale: Any) -> None:
        self.shape = self._number("shape", shape, above=0)
        self.scale = self._number("scale", scale, above=0)

    def _contains(self, x: Any) -> Any:
        return x > 0

    def _log_density(self, x: Any, m: Any) -> Any:
        shape, scale = self.shape, self.scale
        return (shape - 1) * m.log(x) - x / scale - m.lgamma(shape) - shape * m.log(scale)

    def random(self, generator: np.random.Generator) -> float:
        return max(generator.gamma(self.shape, self.scale), TINY)

    def mean(self) -> Any:
        return self.shape * self.scale

    def _spread(self) -> float:
        return math.sqrt(self.shape) * self.scale

    def to_numpyro(self) -> Any:
        return numpyro_dist.Gamma(self.shape, 1 / self.scale)


class Exponential(Scalar):
    """A waiting time, at the rate `a`."""

    def __init__(self, a: Any = 1.0) -> None:
        self.a = self._number("a", a, above=0)

    def _contains(self, x: Any) -> Any:
        return x >= 0

    def _log_density(self, x: Any, m: Any) -> Any:
        return m.log(self.a) - self.a * x

    def random(self, generator: np.random.Generator) -> float:
        return generator.standard_exponential() / self.a

    def mean(self) -> Any:
        return 1 / self.a

    _spread = mean

    def to_numpyro(self) -> Any:
        return numpyro_dist.Exponential(self.a)


class LogNormal(Scalar):
    """`exp(x)`, for a Gaussian `x`."""

    def __init__(self, mu: Any = 0.0, sigma: Any = 1.0) -> None:
        self.mu, self.sigma = self._number("mu", mu), self._number("sigma", sigma, above=0)

    def _contains(self, x: Any) -> Any:
        return x > 0

    def _log_density(self, x: Any, m: Any) -> Any:
        return _normal_log_density(m.log(x), self.mu, self.sigma) - m.log(x)

    def random(self, generator: np.random.Generator) -> float:
        return max(generator.lognormal(self.mu, self.sigma), TINY)

    def mean(self) -> Any:
        return math.e ** (self.mu + self.sigma**2 / 2)

    def _typical(self) -> float:
        return 1.0

    def _spread(self) -> float:
        return self.sigma * math.exp(self.mu)

    def to_numpyro(self) -> Any:
        return numpyro_dist.LogNormal(self.mu, self.sigma)


class LogitNormal(Scalar):
    """`a + (b - a) * sigmoid(x)`, for a Gaussian `x`."""

    def __init__(self, mu: Any = 0.0, sigma: Any = 1.0, a: Any = 0.0, b: Any = 1.0) -> None:
        self.mu, self.sigma = self._number("mu", mu), self._number("sigma", sigma, above=0)
        self.a, self.b = _bounds(self, a, b)

    def _contains(self, x: Any) -> Any:
        return (self.a < x) & (x < self.b)

    def _log_density(self, x: Any, m: Any) -> Any:
        below, above = m.log(x - self.a), m.log(self.b - x)
        stretch = m.log(self.b - self.a) - below - above
        return _normal_log_density(below - above, self.mu, self.sigma) + stretch

    def random(self, generator: np.random.Generator) -> float:
        a, b = self.a, self.b
        x = a + (b - a) * float(special.expit(generator.normal(self.mu, self.sigma)))
        return min(max(x, math.nextafter(a, b)), math.nextafter(b, a))

    def _typical(self) -> Any:
        return (self.a + self.b) / 2

    def _spread(self) -> float:
        return (self.b - self.a) * min(self.sigma, 1.0) / 4

    def constraint(self) -> Any:
        return numpyro_dist.constraints.interval(self.a, self.b)

    def to_numpyro(self) -> Any:
        unit = numpyro_dist.constraints.unit_interval
        stretch = transforms.AffineTransform(self.a, self.b - self.a, domain=unit)
        normal = numpyro_dist.Normal(self.mu, self.sigma)
        return numpyro_dist.TransformedDistribution(
            normal, [transforms.SigmoidTransform(), stretch]
        )


class Poisson(Scalar):
    """A count with mean `mu`."""

    is_continuous = False

    def __init__(self, mu: Any) -> None:
        if not is_number(mu) or not (is_traced(mu) or 0 <= mu < math.inf):
            raise self._bad("mu", "a number of at least 0", mu)
        self.mu = self._number("mu", mu)

    def _contains(self, x: Any) -> Any:
        return (x >= 0) & (x % 1 == 0)

    def _log_density(self, x: Any, m: Any) -> Any:
        return m.xlogy(x, self.mu) - self.mu - m.lgamma(x + 1.0)

    def random(self, generator: np.random.Generator) -> int:
        return int(generator.poisson(self.mu))

    def mean(self) -> Any:
        return self.mu

    def _typical(self) -> int:
        return 0

    def _spread(self) -> float:
        return math.sqrt(self.mu)

    def to_numpyro(self) -> Any:
        return numpyro_dist.Poisson(self.mu)
