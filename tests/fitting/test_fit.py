import math
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from fitting.games import (
    ALPHAS,
    COSTS,
    OBJECTS,
    PRIORS,
    PRODUCTION,
    SAID,
    SALIENCE,
    WORDS,
    assert_mean,
    frame,
    listener,
    log_likelihood,
    midpoints,
    numpy_speaker,
    quadrature,
    speaker,
)
from numpyro.distributions import Normal, Uniform
from scipy import special, stats

from rsa_ppl import Bernoulli, Infer, LimitError, ModelError, factor, fit, flip, marginalize, probs
from rsa_ppl.fitting import (
    find_map,
    log_bayes_factor,
    log_marginal_likelihood,
    nuts,
    predictions,
    prior_predictive,
    results,
    with_trials,
)
from rsa_ppl.fitting.randomness import quick_key
from rsa_ppl.fitting.trials import groups_of
from rsa_ppl.models import polite_irony

OPTIONS = {"response": "word", "count": "n", "priors": PRIORS}


@pytest.fixture(scope="module")
def uniform():
    return fit(speaker, PRODUCTION, **OPTIONS)


@pytest.fixture(scope="module")
def salient():
    return fit(partial(speaker, weights=SALIENCE), PRODUCTION, **OPTIONS)


@pytest.fixture
def compilations():
    events = []

    def listen(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


def test_the_posterior_and_evidence_are_those_of_quadrature(uniform, az):
    scores = log_likelihood(SAID, numpy_speaker(ALPHAS, COSTS))
    evidence, alpha, cost, square = quadrature(scores, ALPHAS, COSTS, ALPHAS**2)
    assert (alpha, cost) == pytest.approx((2.986, 0.130), abs=1e-3)
    assert_mean(uniform.posterior["alpha"], alpha)
    assert_mean(uniform.posterior["cost"], cost)
    assert float(uniform.posterior["alpha"].std()) == pytest.approx(
        (square - alpha**2) ** 0.5, 0.06
    )
    assert uniform.posterior["alpha"].dtype == np.float64
    assert az.summary(uniform, round_to=4)["r_hat"].astype(float).max() < 1.02
    estimate = log_marginal_likelihood(uniform)
    assert abs(estimate.value - evidence) < 4 * estimate.error < 0.05


def test_counts_become_one_log_likelihood_for_each_trial(uniform):
    draw = uniform.posterior.isel(chain=2, draw=7)
    expected = numpy_speaker(float(draw["alpha"]), float(draw["cost"])).ravel().repeat(SAID.ravel())
    assert uniform.log_likelihood["word"].shape == (4, 1000, 432)
    np.testing.assert_allclose(uniform.log_likelihood["word"][2, 7], np.log(expected), atol=1e-10)
    observed = uniform.observed_data["word"]
    said = np.array(observed.attrs["labels"])[observed.values]
    assert said.tolist() == PRODUCTION.word.repeat(PRODUCTION.n).tolist()


def test_simulated_responses_follow_the_agent(uniform):
    simulated = uniform.posterior_predictive["word"]
    words = np.array(simulated.attrs["labels"])[simulated.values[..., -144:]]
    expected = numpy_speaker(uniform.posterior["alpha"], uniform.posterior["cost"]).mean((0, 1))
    assert [(words == word).mean() for word in WORDS] == pytest.approx(expected[2], abs=0.004)


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # ArviZ 0.23 on pandas 3.
def test_loo_and_the_bayes_factor_prefer_the_uniform_listener(uniform, salient, az):
    assert az.compare({"salient": salient, "uniform": uniform}).index[0] == "uniform"
    evidence = [
        quadrature(log_likelihood(SAID, numpy_speaker(ALPHAS, COSTS, weights)))[0]
        for weights in ([1, 1, 1], SALIENCE)
    ]
    found = log_bayes_factor(uniform, salient)
    assert found.value == pytest.approx(evidence[0] - evidence[1], abs=0.05)


def test_loo_takes_trials_whose_response_is_certain(az):
    data = frame([[5, 0, 15], [10, 0, 0]], word=["blue", "circle"], referent=OBJECTS)
    result = fit(listener, data, response="referent", count="n", priors=PRIORS, draws=500)
    loo = az.loo(result, pointwise=True)
    assert (loo.pareto_k[-10:] < 0.5).all()
    elpd = loo.elpd_i if hasattr(loo, "elpd_i") else loo.loo_i
    np.testing.assert_allclose(elpd[-10:], 0, atol=1e-9)


def test_a_bayes_factor_needs_the_same_data(uniform):
    other = fit(speaker, PRODUCTION.assign(n=PRODUCTION.n * 2), **OPTIONS)
    with pytest.raises(ModelError, match="same data"):
        log_bayes_factor(uniform, other)


def test_predictions_stand_beside_the_observed_proportions(uniform, salient):
    found = predictions(uniform)
    table = found.table.set_index(["referent", "word"])
    draws = numpy_speaker(uniform.posterior["alpha"], uniform.posterior["cost"])[..., 2, 0]
    row = table.loc["blue_square", "blue"]
    assert len(table) == 6
    assert (row.trials, row.observed) == (144, 63 / 144)
    assert [row.predicted, row.low, row.high] == pytest.approx(
        [draws.mean(), *np.quantile(draws, [0.025, 0.975])]
    )
    assert row.sample_low < row.low < row.high < row.sample_high
    assert found.r2 == pytest.approx(stats.pearsonr(table.observed, table.predicted)[0] ** 2)
    assert predictions(uniform, by=[]).table.set_index("word").observed["blue"] == 72 / 432
    (axes,) = predictions(salient).plot().axes
    assert "observed, outside its interval" in axes.get_legend_handles_labels()[1]


def test_a_saved_fit_loses_nothing(uniform, az, tmp_path):
    small = with_trials(uniform, draws=50)
    small.to_netcdf(tmp_path / "fit.nc")
    loaded = az.from_netcdf(tmp_path / "fit.nc")
    assert log_marginal_likelihood(loaded) == log_marginal_likelihood(uniform)
    pd.testing.assert_frame_equal(predictions(loaded).table, predictions(small).table)
    np.testing.assert_allclose(
        with_trials(loaded).log_likelihood["word"], uniform.log_likelihood["word"][:, ::20]
    )


def test_the_seed_decides_the_draws_and_rows_may_be_single_trials(uniform):
    trials = PRODUCTION.loc[PRODUCTION.index.repeat(PRODUCTION.n)].sample(frac=1, random_state=0)
    same = fit(speaker, trials, response="word", priors=PRIORS)
    np.testing.assert_array_equal(same.posterior["alpha"], uniform.posterior["alpha"])
    other = fit(speaker, PRODUCTION, **OPTIONS, seed=1)
    assert not np.isin(other.posterior["alpha"], uniform.posterior["alpha"]).any()


def test_other_data_of_the_same_shape_compile_nothing(uniform, compilations):
    counts = np.array([[40, 60, 0, 0], [0, 0, 70, 30], [55, 0, 0, 45]])
    priors = {"alpha": Uniform(0, 10), "cost": Uniform(-1, 1)}
    result = fit(speaker, PRODUCTION.assign(n=counts.ravel()), **OPTIONS | {"priors": priors})
    assert not compilations
    _, alpha = quadrature(log_likelihood(counts, numpy_speaker(ALPHAS, COSTS)), ALPHAS)
    assert_mean(result.posterior["alpha"], alpha)


def test_an_edit_to_what_the_agent_reads_is_never_missed(compilations):
    shares = np.full(3000, 0.5)

    def coin(bias):
        return Bernoulli((bias * shares).max())

    data = pd.DataFrame({"heads": [True, False], "n": [1, 3]})
    options = {"response": "heads", "count": "n", "priors": {"bias": Uniform(0, 1)}}
    assert find_map(coin, data, **options).parameters["bias"] == pytest.approx(0.5, abs=1e-5)
    assert compilations
    shares[1500] = 1.0
    assert find_map(coin, data, **options).parameters["bias"] == pytest.approx(0.25, abs=1e-5)
    shares = np.full(3000, 0.5)
    assert find_map(coin, data, **options).parameters["bias"] == pytest.approx(0.5, abs=1e-5)


def test_data_that_differ_only_in_what_was_rated_do_not_share_a_program():
    def agent(item):
        return Bernoulli(0.25)

    data = pd.DataFrame({"item": range(200), "asked": True, "rating": 0.25})
    options = {"response": "rating", "probability_of": "asked", "noise": 1, "priors": {}}
    first = find_map(agent, data, **options).log_likelihood
    second = find_map(agent, data.assign(asked=data.item != 100), **options).log_likelihood
    assert first - second == pytest.approx(0.5**2 / 2)


def test_large_fits_build_their_trials_on_demand(uniform, monkeypatch):
    large = fit(speaker, PRODUCTION.assign(n=PRODUCTION.n * 250), **OPTIONS)
    assert not {"log_likelihood", "posterior_predictive"} & set(groups_of(large))
    assert with_trials(large, draws=2).log_likelihood["word"].shape == (4, 2, 108_000)
    with pytest.raises(LimitError, match="draws=578"):
        with_trials(large)
    monkeypatch.setattr(results, "MAX_PREDICTIONS", 4 * 12 * 100)
    thinned = fit(speaker, PRODUCTION, **OPTIONS)
    assert thinned.log_likelihood["word"].shape == (4, 1000, 432)
    np.testing.assert_allclose(
        with_trials(thinned).log_likelihood["word"], uniform.log_likelihood["word"][:, ::10]
    )


def test_the_mode_under_flat_priors_is_the_published_maximum_likelihood():
    mode = find_map(speaker, PRODUCTION, **OPTIONS)
    assert mode.parameters == pytest.approx({"alpha": 2.9831, "cost": 0.1298}, abs=1e-4)
    assert mode.log_likelihood == pytest.approx(-199.5786, abs=1e-4)


def test_the_prior_predictive_ignores_the_responses():
    prior = prior_predictive(speaker, PRODUCTION, **OPTIONS, draws=2000)
    assert stats.kstest(prior.prior["alpha"].values[0], stats.uniform(0, 10).cdf).pvalue > 0.01
    assert prior.prior_predictive["word"].shape == (1, 2000, 432)
    table = predictions(prior).table.set_index(["referent", "word"])
    expected = numpy_speaker(ALPHAS, COSTS).mean((0, 1))[OBJECTS.index("blue_circle"), 0]
    assert table.predicted["blue_circle", "blue"] == pytest.approx(expected, abs=0.03)


def test_unmixed_chains_are_reported_in_words():
    with pytest.warns(UserWarning, match="The chains disagree about") as caught:
        result = fit(speaker, PRODUCTION, **OPTIONS, warmup=1, draws=30)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="its chains disagree"):
        log_marginal_likelihood(result)


@pytest.mark.filterwarnings("ignore:.* ended in a divergence")
def test_a_divergence_leads_to_shorter_steps_unless_the_target_was_given(monkeypatch):
    targets, tune = [], nuts._Chains.tune

    def recorded(chains, length, target, **options):
        targets.append(target)
        return tune(chains, length, target, **options)

    monkeypatch.setattr(nuts._Chains, "tune", recorded)

    def agent(weight, scale):
        return Bernoulli(1 / (1 + math.exp(-weight * scale)))

    data = pd.DataFrame({"heads": [True, False], "n": [40, 20]})
    options = {"response": "heads", "count": "n", "draws": 10_000}
    options["priors"] = {"weight": Normal(0, 1), "scale": Uniform(0.5, 15)}
    with pytest.warns(UserWarning) as caught:
        fit(agent, data, **options, target_accept=0.6)
    assert any("ended in a divergence" in str(warning.message) for warning in caught)
    assert set(targets) == {0.6}
    result = fit(agent, data, **options)
    assert targets[-2:] == [0.8, 0.95]
    weights, scales = np.meshgrid(midpoints(-5, 5, 4000), midpoints(0.5, 15))
    scores = stats.binom.logpmf(40, 60, special.expit(weights * scales)) - weights**2 / 2
    assert result.posterior["scale"].mean() == pytest.approx(quadrature(scores, scales)[1], abs=0.4)


@pytest.mark.parametrize("gap", [0, 200])
def test_a_chain_is_taken_out_of_a_mode_only_if_that_has_no_mass(gap, monkeypatch):
    def in_both_modes(programs, count, generator):
        starts = np.array([[1.0], [1.0], [1.0], [-1.0]])
        return starts, programs.log_density(starts)

    def agent(x):
        def model():
            heads = flip()
            factor(-20_000 * (x * x - 1) ** 2 - gap * (x < 0) if heads else 0)
            return heads

        return Infer(model)

    monkeypatch.setattr(nuts, "starting_points", in_both_modes)
    data = pd.DataFrame({"heads": [True]})
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        result = fit(agent, data, response="heads", priors={"x": Normal(0, 1)}, draws=200)
    assert (result.posterior["x"] > 0).all() == (gap > 0)
    assert ("disagree" in result.sample_stats.attrs["warnings"]) == (gap == 0)


def test_an_array_that_a_float32_program_used_can_be_fitted():
    shares = np.full(9, 0.5)
    jitted = jax.jit(lambda bias: (bias * shares).max())
    jitted(1.0)
    data, priors = pd.DataFrame({"heads": [True, False, False, False]}), {"bias": Uniform(0, 1)}
    mode = find_map(
        lambda bias: Bernoulli((bias * shares).max()), data, response="heads", priors=priors
    )
    assert mode.parameters["bias"] == pytest.approx(0.5, abs=1e-5)


def test_a_likelihood_without_a_gradient_is_refused():
    data = pd.DataFrame({"heads": [True]})
    priors = {"p": Uniform(0, 1)}
    with pytest.raises(ModelError, match="no finite gradient"):
        fit(
            lambda p: Bernoulli(p + jnp.linalg.norm(p * np.zeros(2))),
            data,
            response="heads",
            priors=priors,
        )


def test_a_posterior_that_strays_beyond_what_the_agent_accepts_is_reported():
    data = pd.DataFrame({"heads": [True] * 5})
    with pytest.warns(UserWarning) as caught:
        fit(lambda p: Bernoulli(p), data, response="heads", priors={"p": Normal(1, 0.2)}, draws=100)
    assert any("values that the agent rejects" in str(warning.message) for warning in caught)


def test_the_parameters_of_a_bundled_model_are_recovered():
    truth = {"alpha": 3.0, "value_scale": 0.6}
    states, words = polite_irony.STATES, polite_irony.UTTERANCES

    def quality(world):
        return world["state"]["quality"]

    chances = probs(
        lambda word: marginalize(polite_irony.pragmatic_listener(word, **truth), quality),
        words,
        outcomes=[state["quality"] for state in states],
    )
    counts = np.random.default_rng(0).multinomial(4000, chances)
    result = fit(
        polite_irony.pragmatic_listener,
        frame(counts, utterance=words, hearts=range(1, 6)),
        response="hearts",
        count="n",
        field=quality,
        priors={"alpha": Uniform(0, 20), "value_scale": Uniform(0, 3)},
        chains=2,
        draws=500,
    )
    for name, value in truth.items():
        draws = result.posterior[name].values
        assert abs(draws.mean() - value) < 3 * draws.std() < 0.2 * value


def test_the_quick_generator_gives_independent_uniform_numbers():
    def pair(key, _):
        key, other = jax.random.split(key)
        return key, (jax.random.uniform(key), jax.random.uniform(other))

    with jax.enable_x64(True):
        run = jax.jit(lambda seed: jax.lax.scan(pair, quick_key(seed), length=20_000)[1])
        first, second = map(np.asarray, run(np.zeros(2, np.uint32)))
    for a, b in ((first, second), (first[1:], first[:-1]), (first[:-1], second[1:])):
        cells = np.histogram2d(a, b, 10, [(0, 1), (0, 1)])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 0.001
