"""What real analyses add to a plain fit, each against NumPy."""

import numpy as np
import pandas as pd
import pytest
from fitting.games import (
    ALPHAS,
    CHOSEN,
    COMPREHENSION,
    COSTS,
    OBJECTS,
    PRIORS,
    PRODUCTION,
    SAID,
    WORDS,
    assert_mean,
    frame,
    listener,
    log_likelihood,
    midpoints,
    numpy_listener,
    numpy_speaker,
    quadrature,
    speaker,
)
from numpyro import distributions as dist
from scipy import special, stats

from rsa_ppl import Bernoulli, Categorical, Gaussian, Infer, condition, flip, uniform_draw
from rsa_ppl.fitting import (
    Task,
    find_map,
    fit,
    log_marginal_likelihood,
    per,
    predictions,
    prior_predictive,
)
from rsa_ppl.models import recursive_reasoning

SAYING = {"response": "word", "count": "n"}


def test_production_and_comprehension_share_their_parameters(az):
    tasks = {
        "production": Task(speaker, PRODUCTION, **SAYING),
        "comprehension": Task(listener, COMPREHENSION, response="referent", count="n"),
    }
    result = fit(tasks, priors=PRIORS, draws=500)
    scores = log_likelihood(SAID, numpy_speaker(ALPHAS, COSTS))
    scores += log_likelihood(CHOSEN, numpy_listener(ALPHAS, COSTS))
    evidence, alpha = quadrature(scores, ALPHAS)
    assert_mean(result.posterior["alpha"], alpha)
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)
    assert az.loo(result, pointwise=True).pareto_k.size == 432 + 359
    assert predictions(result).table.task.value_counts().to_dict() == {
        "production": 6,
        "comprehension": 4,
    }
    assert len(predictions(result, task="comprehension").table) == 4


def test_a_lapse_rate_explains_impossible_responses():
    counts = np.c_[SAID + [[0, 0, 4, 3], [5, 2, 0, 0], [0, 3, 4, 0]], [3, 0, 6]]
    data = frame(counts, referent=OBJECTS, word=[*WORDS, "pass"])
    priors = {"alpha": dist.Uniform(0, 10), "cost": 0.1}
    result = fit(
        speaker, data, **SAYING, priors=priors, lapse=dist.Uniform(0, 1), outcomes=["pass"]
    )
    alphas, rates = np.meshgrid(midpoints(0, 10), midpoints(0, 1))
    own = np.pad(numpy_speaker(alphas, 0.1), [(0, 0)] * 3 + [(0, 1)])
    mixed = (1 - rates[..., None, None]) * own + rates[..., None, None] / 5
    evidence, rate = quadrature(log_likelihood(counts, mixed), rates)
    assert_mean(result.posterior["lapse"], rate)
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)


def by_participant(alphas, trials):
    counts = np.random.default_rng(1).multinomial(trials, numpy_speaker(alphas, 0.1))
    people = [f"p{number}" for number in range(len(alphas))]
    return counts, frame(counts, participant=people, referent=OBJECTS, word=WORDS)


def test_each_participant_has_an_alpha_from_a_common_distribution():
    counts, data = by_participant([1.0, 2.0, 4.0], 15)
    priors = {
        "typical": Gaussian(mu=0.5, sigma=1),
        "alpha": per("participant", lambda typical: dist.LogNormal(typical, 0.5)),
        "cost": 0.1,
    }
    result = fit(speaker, data, **SAYING, priors=priors)
    typical, logs = midpoints(-4, 5)[:, None], midpoints(-6, 4)
    own = np.exp(log_likelihood(counts[:, None], numpy_speaker(np.exp(logs), 0.1)))
    joint = own[:, None] * stats.norm.pdf(logs, typical, 0.5) * (logs[1] - logs[0])
    weights = joint.sum(-1).prod(0) * stats.norm.pdf(typical[:, 0], 0.5, 1) * 9 / 300
    third = (joint[2] @ np.exp(logs) / joint[2].sum(-1)) @ weights / weights.sum()
    assert_mean(result.posterior["typical"], typical[:, 0] @ weights / weights.sum())
    assert_mean(result.posterior["alpha"].sel(participant="p2"), third)
    assert log_marginal_likelihood(result).value == pytest.approx(np.log(weights.sum()), abs=0.05)
    assert len(predictions(result).table) == 6
    assert len(predictions(result, by=["participant", "referent"]).table) == 18


def test_a_parameter_on_a_grid_is_summed_out():
    grid = [0.0, 0.1, 0.2]
    priors = {"alpha": dist.Uniform(0, 10), "cost": Categorical([5, 1, 2], grid)}
    result = fit(speaker, PRODUCTION, **SAYING, priors=priors)
    alphas, costs = np.meshgrid(midpoints(0, 10), grid)
    scores = (
        log_likelihood(SAID, numpy_speaker(alphas, costs)) + np.log([[5], [1], [2]]) + np.log(3 / 8)
    )
    evidence, alpha, share = quadrature(scores, alphas, costs == 0.2)
    assert_mean(result.posterior["alpha"], alpha)
    assert_mean(result.posterior["cost"] == 0.2, share)
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)
    chances = numpy_speaker(result.posterior["alpha"], result.posterior["cost"])
    total = result.log_likelihood["word"].sum("trial")
    np.testing.assert_allclose(total, log_likelihood(SAID, chances))


def test_each_participants_type_is_summed_out_under_a_fitted_share():
    counts, data = by_participant([0.5, 4.0, 4.0, 4.0], 6)
    priors = {
        "share": dist.Uniform(0, 1),
        "alpha": per("participant", lambda share: Categorical([1 - share, share], [0.5, 4.0])),
        "cost": 0.1,
    }
    result = fit(speaker, data, **SAYING, priors=priors)
    low, high = np.exp(log_likelihood(counts, numpy_speaker([[0.5], [4.0]], 0.1)))
    shares = midpoints(0, 1)[:, None]
    either = (1 - shares) * low + shares * high
    evidence, share, last = quadrature(
        np.log(either).sum(1), shares[:, 0], (shares * high / either)[:, 3]
    )
    assert_mean(result.posterior["share"], share)
    assert (result.posterior["alpha"].sel(participant="p3") == 4).mean() == pytest.approx(
        last, abs=0.02
    )
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)


def test_the_depth_of_recursion_is_summed_out():
    faces, words = (
        recursive_reasoning.FACES,
        recursive_reasoning.words_for(recursive_reasoning.FACES),
    )
    counts = np.array([0, 14, 6, 0])
    data = frame(counts, word=["glasses"], face=faces)
    priors = {"alpha": 1.5, "depth": Categorical(vs=range(5))}
    result = fit(recursive_reasoning.listener, data, response="face", count="n", priors=priors)
    heard, scores = np.array([[word in face.split() for face in faces] for word in words]), []
    for _ in range(5):
        heard = heard / heard.sum(1, keepdims=True)
        scores.append(special.xlogy(counts, heard[words.index("glasses")]).sum())
        heard = heard**1.5 / (heard**1.5).sum(0)
    evidence, depth = quadrature(np.array(scores), np.arange(5))
    assert log_marginal_likelihood(result).value == pytest.approx(evidence)
    assert_mean(result.posterior["depth"], depth)


def test_discrete_parameters_alone_are_exact(az):
    def agent(referent, manner):
        return speaker(referent, {"lazy": 2.5, "keen": 3.2}[manner], 0.1)

    options = {**SAYING, "priors": {"manner": Categorical(vs=["lazy", "keen"])}}
    result = fit(agent, PRODUCTION, **options)
    scores = log_likelihood(SAID, numpy_speaker([2.5, 3.2], 0.1))
    assert log_marginal_likelihood(result) == pytest.approx((quadrature(scores)[0], 0), abs=1e-9)
    assert result.posterior["manner"].attrs["labels"] == ["lazy", "keen"]
    assert (az.loo(result, pointwise=True).pareto_k < 0.5).all()
    assert_mean(result.posterior["manner"], special.softmax(scores)[1])
    assert find_map(agent, PRODUCTION, **options).parameters == {"manner": "keen"}
    assert_mean(prior_predictive(agent, PRODUCTION, **options).prior["manner"], 0.5)


def test_semantics_are_fitted_as_a_dict_of_vectors():
    def literal(word, semantics):
        def model():
            state = uniform_draw([0, 1, 2])
            condition(flip(semantics[word][state]))
            return state

        return Infer(model)

    data = frame([[1, 4, 10], [2, 2, 2]], word=["good", "okay"], state=[0, 1, 2])
    semantics = {"good": dist.Dirichlet(np.array([2.0, 2, 3])), "okay": [0.5, 1, 0.5]}
    options = {"response": "state", "count": "n", "priors": {"semantics": semantics}}
    result = fit(literal, data, **options)
    for state, expected in enumerate(np.array([3, 6, 13]) / 22):
        assert_mean(result.posterior["semantics.good"][..., state], expected)
    evidence = special.gammaln([3, 6, 13]).sum() - special.gammaln(22) + 2 * np.log(1 / 32)
    evidence -= special.gammaln([2, 2, 3]).sum() - special.gammaln(7)
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)
    assert result.observed_data["state"].values[:3].tolist() == [0, 1, 1]
    mode = find_map(literal, data, **options).parameters["semantics"]
    assert mode["good"] == pytest.approx(np.array([2, 5, 12]) / 19, abs=1e-5)
    assert mode["okay"] == [0.5, 1, 0.5]


def test_slider_ratings_of_a_probability_stop_at_the_ends():
    data = COMPREHENSION.loc[COMPREHENSION.index.repeat(5)].drop(columns="n")
    true = 100 * numpy_listener(2.0, 0.1).ravel().repeat(5)
    data["rating"] = ratings = np.random.default_rng(2).normal(true, 10).clip(0, 100)
    result = fit(
        listener,
        data,
        response="rating",
        probability_of="referent",
        slider=(0, 100),
        noise=dist.Uniform(1, 30),
        priors={"alpha": dist.Uniform(0, 10), "cost": 0.1},
    )

    def scores(alpha, noise):
        means = 100 * numpy_listener(alpha, 0.1).reshape(*np.shape(alpha), -1).repeat(5, -1)
        reading = stats.norm(means, np.asarray(noise)[..., None])
        ends = [reading.logcdf(0), reading.logsf(100)]
        return np.select([ratings == 0, ratings == 100], ends, reading.logpdf(ratings))

    alphas, noises = np.meshgrid(midpoints(0, 10, 80), midpoints(1, 30, 80))
    evidence, alpha = quadrature(scores(alphas, noises).sum(-1), alphas)
    assert_mean(result.posterior["alpha"], alpha)
    assert log_marginal_likelihood(result).value == pytest.approx(evidence, abs=0.05)
    first = [float(result.posterior[name][0, 0]) for name in ("alpha", "noise")]
    np.testing.assert_allclose(result.log_likelihood["rating"][0, 0], scores(*first))
    row = predictions(result).table.set_index(["word", "referent"]).loc["circle", "blue_circle"]
    simulated = result.posterior_predictive["rating"].values[..., 15:20]
    assert row.observed == pytest.approx(ratings[15:20].mean())
    assert row.predicted == pytest.approx(simulated.mean(), abs=0.2)
    assert row.sample_low == pytest.approx(np.quantile(simulated.mean(-1), 0.025), abs=1.5)


@pytest.mark.parametrize(
    "agent, options",
    [
        (lambda p: Categorical([1 - p, p], [{"hearts": 1}, {"hearts": 5}]), {"field": "hearts"}),
        (lambda p: 1 + 4 * Bernoulli(p).prob(True), {}),
    ],
    ids=["expectation", "number"],
)
def test_ratings_of_a_mean(agent, options):
    data = pd.DataFrame({"rating": [1.5, 2.0, 3.0], "n": [1, 2, 3]})
    priors = {"p": dist.Uniform(0, 1)}
    mode = find_map(agent, data, response="rating", count="n", noise=0.5, priors=priors, **options)
    mean = np.average(data.rating, weights=data.n)
    assert mode.parameters["p"] == pytest.approx((mean - 1) / 4, abs=1e-6)
    assert mode.log_likelihood == pytest.approx(stats.norm.logpdf(data.rating, mean, 0.5) @ data.n)
