"""Forward sampling, rejection and single-site MCMC against enumeration and closed forms."""

import math
import random
import tracemalloc

import numpy as np
import numpyro
import numpyro.distributions as numpyro_dist
import pytest
from scipy import integrate, special, stats

import rsa_ppl
from rsa_ppl import (
    Binomial,
    Infer,
    ModelError,
    binomial,
    cache,
    categorical,
    condition,
    expectation,
    factor,
    flip,
    marginalize,
    mem,
    observe,
    random_integer,
    sample,
    uniform_draw,
)
from rsa_ppl import sampling as s

SINGLE_SITE = {"method": "MCMC", "kernel": "MH", "seed": 1}


def soft_evidence():
    a, b = flip(0.3), categorical([1, 0, 2, 3], "wxyz")
    factor(-1.5 if a and b == "z" else -0.2)
    return a, b


def tied_draws():
    a, b = flip(0.3), flip()
    condition(a == b)
    return a


def changing_length():
    def count(n):
        return n if n == 4 or flip(0.4) else count(n + 1)

    n = count(0)
    condition(sum(flip(0.6) for _ in range(n)) != 1)
    return n


def changing_support():
    n = uniform_draw([2, 3, 12])
    k = random_integer(n)
    factor(-0.3 * k)
    return n, k > 0


def disjoint_supports():
    low = flip(0.3)
    value = categorical([1, 2, 0, 0] if low else [0, 0, 1, 1], range(4))
    factor(-0.4 * value)
    return value


def overlapping_supports():
    shift = random_integer(3)
    value = categorical([[3, 1, 0, 0], [0, 1, 1, 0], [1, 1, 1, 5]][shift], range(4))
    return shift, value


def changing_kind():
    many = flip()
    n = sample(Binomial(p=0.5, n=3) if many else rsa_ppl.Discrete([1, 2]))
    factor(-0.5 * binomial(0.5, n))
    return many, n


def remembered():
    heads = mem(lambda coin: flip(0.4))
    condition(heads(uniform_draw("ab")) or heads("a"))
    return heads("a"), heads("b")


def nested():
    state = uniform_draw([1, 2, 3])
    observe(Infer(lambda: random_integer(state)), 0)
    return state


DISCRETE = [
    soft_evidence,
    tied_draws,
    changing_length,
    changing_support,
    disjoint_supports,
    overlapping_supports,
    changing_kind,
    remembered,
    nested,
]


@pytest.mark.parametrize("model", DISCRETE)
@pytest.mark.parametrize(("method", "samples"), [("rejection", 3000), ("MCMC", 16_000)])
def test_agrees_with_enumeration(assert_mean, model, method, samples):
    exact, result = Infer(model), Infer(model, method, samples=samples, seed=0)
    assert set(result.support()) == set(exact.support())
    for outcome in exact.support():
        assert_mean(result, exact.prob(outcome), lambda value, o=outcome: value == o)
    if method == "rejection":
        assert result.log_evidence == pytest.approx(exact.log_evidence, abs=0.06)


def test_forward_sampling_gives_the_prior_and_says_so(assert_mean):
    with pytest.warns(UserWarning, match="ignores the evidence") as caught:
        result = Infer(tied_draws, "forward", samples=4000, seed=0)
    assert caught[0].filename == __file__
    assert_mean(result, 0.3)
    assert result.log_evidence == pytest.approx(math.log(0.5), abs=0.06)


def test_an_unbounded_recursion_is_sampled(assert_mean):
    def geometric():
        return 0 if flip(0.25) else 1 + geometric()

    assert_mean(Infer(geometric, "forward", samples=4000, seed=0), 3, precision=0.1)


def coin(draw):
    def model():
        p = draw()
        observe(Binomial(p=p, n=10), 8)
        return p

    return model


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda: s.beta(2, 5), 10 / 17),
        (lambda: s.uniform_drift(0, 1, 0.4), 9 / 12),
        (lambda: s.dirichlet([2, 1, 4])[0], 10 / 17),
        (lambda: s.dirichlet_drift([2, 1, 4])[0], 10 / 17),
    ],
)
def test_conjugate_coin(assert_mean, draw, mean):
    assert_mean(Infer(coin(draw), samples=8000, **SINGLE_SITE), mean, precision=0.008)


def test_rejection_of_continuous_draws(assert_mean):
    result = Infer(coin(s.uniform), "rejection", samples=1000, max_score=-1.1, seed=0)
    assert_mean(result, 9 / 12, precision=0.005)
    assert result.log_evidence == pytest.approx(-math.log(11), abs=0.1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: s.gaussian(0, 10),
        lambda: s.gaussian_drift(0, 10, 0.2),
        lambda: s.diag_cov_gaussian([0, 0], [10, 1])[0],
        lambda: s.multivariate_gaussian([0, 0], [[100, 1], [1, 1]])[0],
        lambda: sample(s.Mixture([s.Gaussian(0, 10)] * 2)),
    ],
)
def test_a_posterior_far_narrower_than_its_prior(assert_mean, draw):
    def model():
        mu = draw()
        observe(s.Gaussian(mu, 0.1), 12.0)
        return mu

    result, variance = Infer(model, samples=6000, **SINGLE_SITE), 1 / 100.01
    assert_mean(result, 1200 * variance, precision=0.01)
    assert_mean(result, variance, lambda x: (x - 1200 * variance) ** 2, precision=0.002)


def test_a_bound_that_depends_on_another_draw(assert_mean):
    def model():
        top = s.uniform(0, 1)
        x = s.uniform(0, top)
        condition(x > 0.5)
        return top

    mean = 0.125 / integrate.quad(lambda top: 1 - 0.5 / top, 0.5, 1)[0]
    assert_mean(Infer(model, samples=20_000, **SINGLE_SITE), mean, precision=0.005)


def test_a_draw_that_is_sometimes_continuous(assert_mean):
    def model():
        slab = flip()
        observe(s.Gaussian(sample(s.Gaussian(0, 2) if slab else rsa_ppl.Delta(0)), 1), 1.5)
        return slab

    slab, spike = stats.norm(0, [5**0.5, 1]).pdf(1.5)
    assert_mean(Infer(model, samples=10_000, **SINGLE_SITE), slab / (slab + spike))


def test_counts_without_a_bound(assert_mean):
    def model():
        n = s.poisson(30)
        condition(n >= 25)
        observe(Binomial(p=0.5, n=n), 25)
        return n

    assert_mean(Infer(model, "MCMC", samples=6000, seed=0), 25 + 15, precision=0.2)


def test_a_multinomial_keeps_its_total(assert_mean):
    def model():
        counts = s.multinomial([1, 1, 2], 20)
        factor(counts[0] * math.log(3))
        return counts[0]

    assert_mean(Infer(model, "MCMC", samples=6000, seed=0), 10, precision=0.2)


def test_numpyro_statements_are_sampled(assert_mean):
    def model():
        x = numpyro.sample("x", numpyro_dist.Normal(0, 1))
        numpyro.sample("y", numpyro_dist.Normal(x, 1), obs=2.0)
        return x

    assert_mean(Infer(model, samples=800, burn=100, **SINGLE_SITE), 1, precision=0.1)


def test_evidence_of_a_continuous_model():
    estimate = s.estimate_log_evidence(coin(lambda: s.beta(2, 5)), steps=100, seed=0)
    exact = math.log(45) + special.betaln(10, 7) - special.betaln(2, 5)
    assert estimate == pytest.approx(exact, abs=0.15)


def test_evidence_with_hard_conditions():
    def model():
        x = s.gaussian(0, 1)
        condition(x > 0)
        observe(s.Gaussian(x, 1), 0)

    estimate = s.estimate_log_evidence(model, steps=10, samples=1500, seed=0)
    assert estimate == pytest.approx(stats.norm(0, 2**0.5).logpdf(0) - math.log(2), abs=0.08)


def record():
    return {"x": s.gaussian(0, 1), "tags": [flip()]}


def test_chains_survive_marginalize():
    result = Infer(record, samples=60, chains=3, burn=5, lag=2, **SINGLE_SITE)
    assert (result.method, [len(chain) for chain in result.chains]) == ("MCMC", [20] * 3)
    xs = [[value["x"] for value in chain] for chain in result.chains]
    assert marginalize(result, "x").chains == xs
    signs = marginalize(result, lambda value: value["x"] > 0)
    assert signs.chains == [[x > 0 for x in chain] for chain in xs]
    assert signs.prob(True) == pytest.approx(np.mean(np.array(xs) > 0))
    assert expectation(result, "x") == pytest.approx(np.mean(xs))
    result.chains[0][0]["tags"].append("edited")
    assert len(result.chains[0][0]["tags"]) == 1


def test_marginalize_may_draw(assert_mean):
    rsa_ppl.seed(0)
    weights = Infer(lambda: uniform_draw([0.1, 0.5]), "forward", samples=4000)
    assert_mean(marginalize(weights, flip), 0.3)
    with pytest.raises(ModelError, match="already drawn"):
        marginalize(weights, lambda p: condition(flip(p)))


def test_burn_and_lag_drop_steps():
    every = Infer(record, samples=12, chains=1, burn=0, **SINGLE_SITE).chains[0]
    assert Infer(record, samples=4, chains=1, burn=0, lag=2, **SINGLE_SITE).chains == [every[2::3]]


@pytest.mark.parametrize("method", ["forward", "rejection", "MCMC"])
def test_seeds_repeat(method):
    def run(**seed):
        return Infer(lambda: s.poisson(100), method, samples=20, **seed).chains

    assert run(seed=1) == run(seed=1) != run(seed=2)
    rsa_ppl.seed(3)
    first, second = run(), run()
    rsa_ppl.seed(3)
    assert run() == first != second


def test_a_sampled_infer_inside_an_exact_one_is_the_same_on_every_path(infer):
    def model():
        inner = Infer(lambda: s.gaussian(0, 1), "forward", samples=5)
        other = Infer(lambda: s.gaussian(0, 1), "forward", samples=5)
        condition(inner != other)
        return sample(inner), flip()

    assert len(marginalize(infer(model), 0).support()) == 5


@pytest.mark.parametrize("method", ["forward", "MCMC"])
def test_a_sampled_infer_inside_a_sampled_one_varies(assert_mean, method):
    def model():
        return expectation(Infer(flip, "forward", samples=2))

    assert_mean(Infer(model, method, samples=1500, seed=0), 0.5, lambda mean: mean == 0.5)


def test_a_long_chain_does_not_hoard_cached_results(monkeypatch):
    monkeypatch.setattr(rsa_ppl.limits, "cache_entries", 10)
    large = cache(lambda x: np.full(10_000, x))
    tracemalloc.start()
    try:
        Infer(lambda: float(large(s.gaussian(0, 1))[0]), "forward", samples=500)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * 80_000


def test_errors_name_the_line_and_the_world():
    def model():
        return s.gaussian(0, uniform_draw([-1]))

    with pytest.raises(ModelError, match=r"(?s)sigma.*return s.gaussian.*world that drew -1"):
        Infer(model, "forward")


def test_a_model_that_changes_shared_data_is_refused():
    seen = []
    with pytest.raises(ModelError, match="did not create"):
        Infer(lambda: seen.append(flip()), "forward")


def test_outside_randomness_that_changes_the_draws_is_refused():
    def model():
        return flip() if random.random() < 0.5 else s.poisson(1)

    with pytest.raises(ModelError, match="other draws"):
        Infer(model, **SINGLE_SITE)


@pytest.mark.parametrize("method", ["rejection", "MCMC"])
def test_evidence_that_never_holds(method):
    with pytest.raises(ModelError, match=r"None of 100 random worlds.*use observe"):
        Infer(lambda: condition(s.gaussian(0, 1) == 1), method, max_attempts=100)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("forward", {"sample": 10}, "Did you mean 'samples'"),
        ("forward", {"burn": 10}, "Unknown option of the method 'forward'"),
        ("forward", {"samples": 0}, "at least 1"),
        ("forward", {"samples": 10, "chains": 3}, "shared equally"),
        ("forward", {"seed": "a"}, "seed must be"),
        ("rejection", {"max_score": -5}, "raise max_score"),
        ("MCMC", {"lag": -1}, "at least 0"),
        ("MCMC", {"kernel": "nuts!"}, "Unknown kernel"),
        ("MCMC", {"kernel": {"HMC": {"stepSize": 1}}}, "Did you mean 'step_size'"),
    ],
)
def test_bad_options(method, options, message):
    with pytest.raises(ModelError, match=message):
        Infer(soft_evidence, method, **options)
