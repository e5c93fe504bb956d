"""NUTS and HMC: what they sample, and which models are kept from them."""

import math

import jax.numpy as jnp
import numpyro.distributions as numpyro_dist
import pytest
from scipy import integrate, special, stats

from rsa_ppl import (
    Binomial,
    Infer,
    ModelError,
    cache,
    condition,
    factor,
    flip,
    observe,
    sample,
    uniform_draw,
)
from rsa_ppl import sampling as s
from rsa_ppl.sampling import sampler


def test_every_kind_of_support(assert_mean):
    def model():
        p, rate = s.beta(2, 5), s.gamma(2, 3)
        weights, top = s.dirichlet([1, 2, 3]), sample(numpyro_dist.Uniform(1, 3))
        observe(Binomial(p=p, n=10), 8)
        observe(s.Poisson(rate), 4)
        observe(s.Multinomial(ps=weights, n=4), [4, 0, 0])
        return {"p": p, "rate": rate, "w": weights[0], "x": s.uniform(0, top), "high": p > 0.5}

    result = Infer(model, "MCMC", seed=0)
    assert (result.kernel, result.divergences) == ("NUTS", 0)
    assert [len(chain) for chain in result.chains] == [500, 500]
    means = {"p": 10 / 17, "rate": 4.5, "w": 0.5, "x": 1, "high": stats.beta(10, 7).sf(0.5)}
    for name, mean in means.items():
        assert_mean(result, mean, lambda value, name=name: value[name], precision=mean / 20)


def test_discrete_draws_are_summed_out_and_drawn_again(assert_mean):
    def model():
        far = flip(0.3)
        x = s.gaussian(3 if far else 0, 1)
        observe(s.Gaussian(x, 1), 2.0)
        return far, x

    far, near = stats.norm([3, 0], 2**0.5).pdf(2) * [0.3, 0.7]
    share, result = far / (far + near), Infer(model, "MCMC", samples=2000, seed=0)
    assert result.kernel == "NUTS"
    assert_mean(result, share, lambda value: value[0])
    assert_mean(result, 2.5 * share, lambda value: value[0] * value[1], precision=0.06)


def test_an_exact_agent_with_a_hard_lexicon_nests_inside(assert_mean):
    @cache
    def literal(word):
        def model():
            state = uniform_draw([1, 2])
            condition(word == "some" or state == 2)
            return state

        return Infer(model)

    @cache
    def speaker(state, alpha):
        def model():
            word = uniform_draw(["some", "all"])
            factor(alpha * literal(word).score(state))
            return word

        return Infer(model)

    def model():
        alpha = s.uniform(0, 10)
        observe(Binomial(p=speaker(2, alpha).prob("all"), n=20), 16)
        observe(speaker(1, alpha), "some")
        return alpha

    def moment(k):
        def weighted(alpha):
            return alpha**k * stats.binom.pmf(16, 20, special.expit(alpha * math.log(2)))

        return integrate.quad(weighted, 0, 10)[0]

    for kernel, ran in [(None, "NUTS"), ("MH", "MH")]:
        result = Infer(model, "MCMC", samples=1500, burn=200, kernel=kernel, seed=0)
        assert result.kernel == ran
        assert_mean(result, moment(1) / moment(0), precision=0.08)


def test_separate_modes_get_their_own_weights(assert_mean):
    def model():
        x = s.gaussian(0.5, 2)
        observe(s.Gaussian(x * x, 0.3), 4)
        return x > 0

    result = Infer(model, "MCMC", samples=6000, seed=0)
    assert result.kernel == "NUTS"
    assert_mean(result, special.expit(0.5))


def test_hmc_takes_webppls_options(assert_mean):
    def model():
        x = s.gaussian(0, 1)
        observe(s.Gaussian(x, 1), 2)
        return x

    result = Infer(model, "MCMC", kernel={"HMC": {"steps": 4, "step_size": 0.3}}, lag=1, seed=0)
    assert result.kernel == "HMC"
    assert_mean(result, 1)
    assert_mean(result, 0.5, lambda x: (x - 1) ** 2)


def one_world_in_two():
    return s.gaussian(0, 1) if flip() else 0


def one_world_in_a_million():
    return s.gaussian(0, 1) + (s.gaussian(0, 1) if flip(1e-6) else 0)


def hides_from_tracing():
    x = s.gaussian(0, 1)
    try:
        factor(-(float(x) ** 2))
    except TypeError:
        return None


def tells_a_tracer_from_a_float():
    x = s.gaussian(0, 1)
    factor(0.0 if isinstance(x, jnp.ndarray) else -(x**2))


def rare_other_bounds():
    return s.uniform(0, 2 if flip(1e-6) else 1)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (flip, "no continuous draw"),
        (lambda: s.gaussian(s.poisson(3), 1), "Poisson"),
        (lambda: s.gaussian(s.multinomial([1] * 9, 500)[0], 1), "Multinomial"),
        (one_world_in_two, "from world to world|no continuous draw"),
        (one_world_in_a_million, "differ from world to world"),
        (hides_from_tracing, "cannot trace"),
        (tells_a_tracer_from_a_float, "something else"),
        (rare_other_bounds, "bounds"),
        (lambda: condition(s.gaussian(0, 1) > -9), "jumps|trace"),
        (lambda: factor(1.0 if s.gaussian(0, 1) > 9 else 0.0), "jumps|trace"),
        (lambda: factor(jnp.where(s.gaussian(0, 1) > 9, 50.0, 0.0)), "jumps"),
        (lambda: factor(jnp.floor(s.uniform(0, 3))), "jumps"),
        (lambda: factor([0, 1][int(s.uniform(0, 2))]), "jumps|trace"),
        (lambda: observe(s.Uniform(0, s.uniform(0, 2)), 1.0), "diverged"),
    ],
)
def test_unsuited_models_get_single_site_steps(model, reason):
    result = Infer(model, "MCMC", samples=200, burn=0, seed=0)
    assert result.kernel == "MH"
    assert any(part in result.reason for part in reason.split("|")), result.reason


def test_a_named_kernel_that_cannot_run_is_refused():
    with pytest.raises(ModelError, match=r"NUTS cannot sample.*Poisson.*kernel='MH'"):
        Infer(lambda: s.poisson(3), "MCMC", kernel="NUTS")


def test_a_long_loop_of_observations_is_compiled(assert_mean):
    data = [1 + math.sin(index) for index in range(800)]

    def model():
        log_scale, mu = s.gaussian(0, 1), s.gaussian(0, 1)
        scale = math.sqrt(math.exp(log_scale))
        for y in data:
            observe(s.Gaussian(mu, 2), y)
        return {"mu": mu, "parts": [scale, mu > 1, "label"]}

    result = Infer(model, "MCMC", seed=0)
    assert result.kernel == "NUTS"
    assert_mean(result, sum(data) / 804, lambda value: value["mu"], precision=0.005)
    assert_mean(result, math.exp(1 / 8), lambda value: value["parts"][0])
    for value in result.support():
        assert list(value) == ["mu", "parts"]
        assert list(map(type, value["parts"])) == [float, bool, str]
        assert value["parts"][1] == (value["mu"] > 1)


def test_a_slow_model_without_a_possible_world_is_refused_in_time(monkeypatch):
    monkeypatch.setattr(sampler, "_SECONDS", 0.01)
    with pytest.raises(ModelError, match=r"None of \d?\d?,?\d+ random worlds"):
        Infer(lambda: condition(s.gaussian(0, 1) == 1), "MCMC")
