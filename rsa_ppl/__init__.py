"""Rational Speech Act models in plain Python: WebPPL's way of modelling, on NumPyro.

This file lists the public names. Each loads on first use, so the command starts at once and a
query never waits for ArviZ.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "core.draws": "binomial categorical discrete flip random_integer sample seed uniform_draw",
    "core.evidence": "condition factor observe",
    "core.distribution": "Distribution",
    "core.discrete": "Bernoulli Binomial Categorical Delta Discrete RandomInteger",
    "core.statistics": "expectation kl_divergence",
    "core.memory": "mem",
    "core.errors": "LimitError ModelError",
    "core.limits": "limits",
    "inference": "Infer marginalize maximize",
    "caching": "cache",
    "tables": "log_probs probs",
    "explaining": "explain",
    "sampling": """
        Beta Cauchy DiagCovGaussian Dirichlet Exponential Gamma Gaussian Laplace LogitNormal
        LogNormal Samples estimate_log_evidence log_normal
        Mixture Multinomial MultivariateGaussian Poisson Uniform
        beta cauchy diag_cov_gaussian dirichlet dirichlet_drift exponential gamma gaussian
        gaussian_drift laplace logit_normal multinomial multivariate_gaussian poisson uniform
        uniform_drift
    """,
    "report": "summary table to_arviz viz viz_curve",
    "fitting": """
        DataError Task find_map fit log_bayes_factor log_marginal_likelihood per predictions
        prior_predictive sweep with_trials
    """,
    "webppl": "load_webppl",
}
_HOME = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
