"""Continuous and unbounded draws: WebPPL's names in snake_case, with its argument order."""

from typing import Any

from rsa_ppl.core.draws import sample
from rsa_ppl.sampling.distributions.drift import DirichletDrift, GaussianDrift, UniformDrift
from rsa_ppl.sampling.distributions.scalar import (
    Beta,
    Cauchy,
    Exponential,
    Gamma,
    Gaussian,
    Laplace,
    LogitNormal,
    LogNormal,
    Poisson,
    Uniform,
)
from rsa_ppl.sampling.distributions.vector import (
    DiagCovGaussian,
    Dirichlet,
    Multinomial,
    MultivariateGaussian,
)


def uniform(a: Any = 0.0, b: Any = 1.0) -> Any:
    """Any number from `a` to `b`."""
    return sample(Uniform(a, b))


def gaussian(mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """A normal number with mean `mu` and standard deviation `sigma`."""
    return sample(Gaussian(mu, sigma))


def beta(a: Any, b: Any) -> Any:
    """A number between 0 and 1, with mean `a / (a + b)`."""
    return sample(Beta(a, b))


def gamma(shape: Any, scale: Any) -> Any:
    """A positive number with mean `shape * scale`."""
    return sample(Gamma(shape=shape, scale=scale))


def exponential(a: Any = 1.0) -> Any:
    """A waiting time, at the rate `a`."""
    return sample(Exponential(a))


def cauchy(location: Any = 0.0, scale: Any = 1.0) -> Any:
    """A number from the Cauchy distribution."""
    return sample(Cauchy(location, scale))


def laplace(location: Any = 0.0, scale: Any = 1.0) -> Any:
    """A number from the double exponential distribution."""
    return sample(Laplace(location, scale))


def log_normal(mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """`exp(x)`, for a Gaussian `x`."""
    return sample(LogNormal(mu, sigma))


def logit_normal(mu: Any = 0.0, sigma: Any = 1.0, a: Any = 0.0, b: Any = 1.0) -> Any:
    """`a + (b - a) * sigmoid(x)`, for a Gaussian `x`."""
    return sample(LogitNormal(mu, sigma, a, b))


def poisson(mu: Any) -> Any:
    """A count with mean `mu`."""
    return sample(Poisson(mu))


def dirichlet(alpha: Any) -> Any:
    """An array of probabilities that sum to 1, with mean `alpha / sum(alpha)`."""
    return sample(Dirichlet(alpha))


def diag_cov_gaussian(mu: Any, sigma: Any) -> Any:
    """An array of independent Gaussians."""
    return sample(DiagCovGaussian(mu, sigma))


def multivariate_gaussian(mu: Any, cov: Any) -> Any:
    """A Gaussian vector with mean `mu` and covariance matrix `cov`."""
    return sample(MultivariateGaussian(mu, cov))


def multinomial(ps: Any, n: Any) -> Any:
    """How often each position comes up in `n` draws with the weights `ps`."""
    return sample(Multinomial(ps=ps, n=n))


def uniform_drift(a: Any, b: Any, width: Any = 0.1) -> Any:
    """`uniform`, with proposals at most `width` from the current value."""
    return sample(UniformDrift(a, b, width))


def gaussian_drift(mu: Any, sigma: Any, width: Any = None) -> Any:
    """`gaussian`, with steps of standard deviation `width`, by default `0.7 * sigma`."""
    return sample(GaussianDrift(mu, sigma, width))


def dirichlet_drift(alpha: Any, concentration: Any = 10) -> Any:
    """`dirichlet`, with proposals from `Dirichlet(concentration * current)`."""
    return sample(DirichletDrift(alpha, concentration))
