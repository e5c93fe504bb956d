import math
import pickle

import jax
import numpy as np
import pytest
from scipy import special, stats

import rsa_ppl
from rsa_ppl import Bernoulli, Categorical, Delta, Infer, ModelError, expectation, observe, sample
from rsa_ppl import sampling as s

COV = [[2.0, 0.6], [0.6, 1.0]]
SCALARS = [
    (s.Uniform, {"a": -1, "b": 3}, stats.uniform(-1, 4)),
    (s.Gaussian, {"mu": 1, "sigma": 2}, stats.norm(1, 2)),
    (s.Cauchy, {"location": 1, "scale": 2}, stats.cauchy(1, 2)),
    (s.Laplace, {"location": 1, "scale": 2}, stats.laplace(1, 2)),
    (s.Beta, {"a": 0.7, "b": 3}, stats.beta(0.7, 3)),
    (s.Gamma, {"shape": 3, "scale": 2}, stats.gamma(3, scale=2)),
    (s.Exponential, {"a": 4}, stats.expon(scale=0.25)),
    (s.LogNormal, {"mu": 1, "sigma": 0.5}, stats.lognorm(0.5, scale=math.e)),
    (s.LogitNormal, {"mu": 1, "sigma": 2, "a": -1, "b": 3}, stats.johnsonsb(-0.5, 0.5, -1, 4)),
    (s.Poisson, {"mu": 3.5}, stats.poisson(3.5)),
]
VECTORS = [
    (s.Dirichlet, {"alpha": [1.0, 2.0, 3.0]}, stats.dirichlet([1, 2, 3]), [0.2, 0.3, 0.5]),
    (
        s.DiagCovGaussian,
        {"mu": [1.0, 2.0], "sigma": [2.0, 3.0]},
        stats.multivariate_normal([1, 2], [4, 9]),
        [0.5, -1],
    ),
    (
        s.MultivariateGaussian,
        {"mu": [1.0, 2.0], "cov": COV},
        stats.multivariate_normal([1, 2], COV),
        [0.5, -1],
    ),
]
each_scalar = pytest.mark.parametrize(
    ("kind", "parameters", "reference"), SCALARS, ids=[row[0].__name__ for row in SCALARS]
)


def log_density(reference, value):
    return (reference.logpmf if hasattr(reference, "logpmf") else reference.logpdf)(value)


@each_scalar
def test_scores_match_scipy_inside_and_outside_the_support(kind, parameters, reference):
    for value in [-5, -0.5, 0.25, 0.9, 2, 2.5, 7.0, np.float32(0.5), np.array(2.0)]:
        assert kind(**parameters).score(value) == pytest.approx(log_density(reference, value))
    assert kind(**parameters).score(math.inf) == -math.inf


@each_scalar
def test_traced_scores_match_scipy_with_finite_gradients(kind, parameters, reference):
    score = jax.jit(jax.value_and_grad(lambda given, x: kind(**given).score(x)))
    for value in [-5.0, 0.25, 2.0]:
        found, slopes = score({name: float(x) for name, x in parameters.items()}, value)
        assert float(found) == pytest.approx(log_density(reference, value), rel=1e-4)
        assert np.isfinite(list(slopes.values())).all()


@each_scalar
def test_draws_and_numpyro_forms_follow_the_distribution(kind, parameters, reference):
    dist, generator = kind(**parameters), np.random.default_rng(0)
    values = np.array([dist.random(generator) for _ in range(4000)])
    for cut in reference.ppf([0.1, 0.5, 0.9]):
        assert np.mean(values <= cut) == pytest.approx(reference.cdf(cut), abs=0.03)
    middle = reference.median()
    assert float(dist.to_numpyro().log_prob(middle)) == pytest.approx(
        log_density(reference, middle), rel=1e-4
    )
    if kind not in (s.Cauchy, s.LogitNormal):
        assert expectation(dist) == pytest.approx(reference.mean())


@pytest.mark.parametrize(("kind", "parameters", "reference", "value"), VECTORS)
def test_vectors_match_scipy(kind, parameters, reference, value):
    dist, generator = kind(**parameters), np.random.default_rng(0)
    assert dist.score(value) == pytest.approx(reference.logpdf(value))
    traced = jax.jit(lambda given, x: kind(**given).score(x))(parameters, value)
    assert float(traced) == pytest.approx(reference.logpdf(value), rel=1e-4)
    values = [dist.random(generator) for _ in range(5000)]
    covariance = reference.cov() if callable(reference.cov) else reference.cov
    assert np.cov(values, rowvar=False) == pytest.approx(covariance, abs=0.06 * covariance.max())
    assert np.mean(values, 0) == pytest.approx(dist.mean(), abs=0.06 * covariance.max() ** 0.5)


def test_a_multinomial_is_enumerated():
    counts, reference = Infer(lambda: s.multinomial([1, 0, 3], 4)), stats.binom(4, 0.25)
    assert len(counts.support()) == 5
    for value in counts.support():
        assert counts.prob(value) == pytest.approx(reference.pmf(value[0]))
    assert s.Multinomial(ps=[1, 3], n=4).score([1, 2]) == -math.inf


def test_a_mixture_adds_its_components():
    mixture = s.Mixture([s.Gaussian(0, 1), s.Uniform(2, 4)], [1, 3])
    for x in (0.0, 3.0):
        terms = [stats.norm.logpdf(x), stats.uniform(2, 2).logpdf(x)]
        assert mixture.score(x) == pytest.approx(special.logsumexp(terms, b=[0.25, 0.75]))
    assert expectation(mixture) == pytest.approx(2.25)
    words = s.Mixture([Delta("a"), Categorical([1, 1], ["a", "b"])], [0.2, 0.8])
    assert Infer(lambda: sample(words)).prob("a") == pytest.approx(0.6)
    assert words.score("c") == -math.inf


def test_densities_are_observed_in_exact_queries(infer):
    def model():
        mu = rsa_ppl.uniform_draw([0, 1, 2])
        observe(s.Gaussian(mu, 0.5), 0.8)
        observe(s.Uniform(0, mu + 0.5), 1.0)
        return mu

    weights = stats.norm([0, 1, 2], 0.5).pdf(0.8) * [0, 1 / 1.5, 1 / 2.5]
    assert [infer(model).prob(mu) for mu in range(3)] == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize(
    "dist", [s.Beta(0.001, 0.001), s.Gamma(shape=0.001, scale=1), s.Dirichlet([0.001] * 3)]
)
def test_draws_that_round_to_the_edge_still_have_a_density(dist):
    generator = np.random.default_rng(0)
    assert all(math.isfinite(dist.score(dist.random(generator))) for _ in range(200))


def test_distributions_are_values():
    assert s.Gaussian(0, 1) == s.Gaussian(0.0, 1.0) == pickle.loads(pickle.dumps(s.Gaussian()))
    assert len({s.Cauchy(0, 1), s.Laplace(0, 1), s.Laplace(0, 2), s.Laplace()}) == 3
    assert repr(s.Gamma(shape=2, scale=3)) == "Gamma(shape=2.0, scale=3.0)"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: s.Gaussian(0, 0), "sigma must be a positive number, not 0"),
        (lambda: s.Gaussian("1", 1), "mu must be a finite number"),
        (lambda: s.Beta(math.nan, 1), "a must be a positive number"),
        (lambda: s.Uniform(2, 1), "a must be below its b"),
        (lambda: s.Poisson(-1), "at least 0"),
        (lambda: s.Dirichlet([1, 0]), "list of positive numbers"),
        (lambda: s.Dirichlet(["a"]), "list of positive numbers"),
        (lambda: s.DiagCovGaussian([0, 0], [1, 1, 1]), "mu's shape"),
        (lambda: s.MultivariateGaussian([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: s.Multinomial(ps=[1, 1], n=1.5), "whole number"),
        (lambda: s.Mixture([s.Gaussian(), Bernoulli()]), "probabilities to densities"),
        (lambda: s.Gaussian().score([1, 2]), "observe each in a loop"),
        (lambda: s.Gaussian().score(math.nan), "missing from the data"),
        (lambda: s.Dirichlet([1, 1]).score([1.0]), "shape"),
        (lambda: expectation(s.Cauchy()), "no mean"),
        (lambda: Infer(lambda: s.gaussian(0, 1)), "name a sampling method"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ModelError, match=message):
        mistake()
