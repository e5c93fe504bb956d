"""`Infer` takes NumPyro's models, NumPyro's models call agents, and a run leaves NumPyro traces."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as nd
import pytest
from numpyro import handlers
from numpyro.contrib import funsor
from numpyro.contrib.control_flow import scan
from numpyro.infer.util import log_density
from scipy import special, stats

from rsa_ppl import Infer, ModelError, cache, explain, factor, flip, observe, sample, uniform_draw

PRIOR, MEANS = np.array([0.2, 0.5, 0.3]), np.array([-1.0, 0.0, 2.0])
DATA = np.array([0.3, 1.9])


def mixture():
    shifted = numpyro.sample("shifted", nd.Bernoulli(0.25))
    kind = numpyro.sample("kind", nd.Categorical(PRIOR))
    numpyro.factor("bonus", 0.5 * kind)
    reading = nd.Normal(jnp.asarray(MEANS)[kind] + shifted, 1.0)
    for trial, value in enumerate(DATA):
        numpyro.sample(f"trial_{trial}", reading, obs=value)
    return kind + shifted


def test_a_plain_model_gives_the_distribution_of_its_return_value(infer):
    weights = np.zeros(4)
    for shifted, kind in itertools.product(range(2), range(3)):
        likelihood = stats.norm.pdf(DATA, MEANS[kind] + shifted).prod() * math.exp(0.5 * kind)
        weights[kind + shifted] += [0.75, 0.25][shifted] * PRIOR[kind] * likelihood
    dist = infer(mixture)
    assert dist.support() == [0, 1, 2, 3]
    np.testing.assert_allclose(dist.probabilities(), weights / weights.sum(), rtol=1e-12)
    assert dist.log_evidence == pytest.approx(math.log(weights.sum()), rel=1e-12)


def test_the_evidence_is_that_of_config_enumerate(infer):
    model = funsor.enum(funsor.config_enumerate(mixture), first_available_dim=-1)
    with jax.enable_x64(True):
        expected = float(jax.jit(lambda: funsor.log_density(model, (), {}, {})[0])())
    assert infer(mixture).log_evidence == pytest.approx(expected, rel=1e-12)


def test_a_draw_in_a_plate_is_one_draw_for_each_position(infer):
    def model():
        with numpyro.plate("coins", 2):
            return int(numpyro.sample("heads", nd.Bernoulli(0.25)).sum())

    np.testing.assert_allclose(infer(model).probabilities(), [9 / 16, 6 / 16, 1 / 16])


def test_evidence_under_a_plate_a_scale_and_a_mask(infer):
    def model():
        biased = flip()
        coin = nd.Bernoulli(0.75 if biased else 0.5)
        kept = np.array([True, True, False])
        with numpyro.plate("trials", 3), handlers.scale(scale=2.0), handlers.mask(mask=kept):
            numpyro.sample("heads", coin, obs=np.array([1, 1, 0]))
        return biased

    assert infer(model).prob(True) == pytest.approx(0.75**4 / (0.75**4 + 0.5**4))


def test_a_plain_draw_in_a_plate_is_refused(infer):
    def model():
        with numpyro.plate("coins", 2):
            return flip()

    with pytest.raises(ModelError, match="Inside a plate"):
        infer(model)


def test_scan_is_a_loop(infer):
    def step(total, p):
        return total + numpyro.sample("heads", nd.Bernoulli(p)), None

    dist = infer(lambda: int(scan(step, 0, np.array([0.5, 0.25]))[0]))
    np.testing.assert_allclose(dist.probabilities(), [3 / 8, 4 / 8, 1 / 8])


def test_numpyro_distributions_mix_with_plain_draws(infer):
    def model():
        p = uniform_draw([0.0, 0.25, 0.5])
        observe(nd.Bernoulli(p), True)
        return p, sample(nd.Bernoulli(0.25))

    dist = infer(model)
    assert dist.support() == [(0.25, 0), (0.25, 1), (0.5, 0), (0.5, 1)]
    np.testing.assert_allclose(dist.probabilities(), np.array([3, 1, 6, 2]) / 12)


WORDS = ["a", "bb", "cccc"]


@cache
def speaker(alpha):
    def model():
        word = uniform_draw(WORDS)
        factor(-alpha * len(word))
        return word

    return Infer(model)


def test_log_density_of_a_model_that_calls_an_agent():
    def model():
        alpha = numpyro.sample("alpha", nd.Normal(0.0, 1.0))
        observe(speaker(alpha), "bb")
        numpyro.factor("again", speaker(alpha).score("a"))

    alpha, lengths = 0.7, np.array([1, 2, 4])
    scores = special.log_softmax(-alpha * lengths)
    density = jax.value_and_grad(lambda a: log_density(model, (), {}, {"alpha": a})[0])
    value, slope = jax.jit(density)(alpha)
    assert value == pytest.approx(stats.norm.logpdf(alpha) + scores[:2].sum(), rel=1e-5)
    assert slope == pytest.approx(-alpha - 3 + 2 * np.exp(scores) @ lengths, rel=1e-4)


def test_an_agents_sites_are_hidden_from_the_handlers_around_it(infer):
    def model():
        numpyro.factor("own", infer(lambda: flip(0.25) and flip()).score(True))

    trace = numpyro.handlers.trace(model).get_trace()
    assert list(trace) == ["own"]
    assert trace["own"]["fn"].log_factor == pytest.approx(math.log(0.125))


def test_traces_hold_the_enumerated_sites_and_the_factors():
    def model():
        n, rare = uniform_draw([1, 2, 4]), flip(0.25)
        factor(-0.5 * n * rare)
        return n

    [trace] = explain(lambda: Infer(model)).traces
    n, rare, weight = trace.values()
    assert [site["is_observed"] for site in (n, rare, weight)] == [False, False, True]
    assert [site["infer"]["enumerate"] for site in (n, rare)] == ["parallel"] * 2
    np.testing.assert_allclose(np.exp(n["fn"].log_prob(n["value"])).ravel(), [1 / 3] * 3)
    np.testing.assert_allclose(np.exp(rare["fn"].log_prob(rare["value"])).ravel(), [0.25, 0.75])
    assert sorted(np.ravel(weight["fn"].log_factor)) == [-2, -1, -0.5, 0, 0, 0]
    assert explain(lambda: Infer(model, enumeration="sequential")).traces == []
