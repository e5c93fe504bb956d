import warnings

import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

from rsa_ppl import Categorical, Infer, LimitError, ModelError, random_integer, summary, to_arviz
from rsa_ppl.models import polite_irony, vanilla_rsa
from rsa_ppl.report.containers import arviz, is_legacy_arviz, summarize

AWKWARD = Categorical(
    [1, 3, 1e-9],
    [
        {"word": "$5", "polite": True, "size": 0.5, "fixed": 1, "same": "x", "a/b": 1},
        {"word": "naïve", "polite": False, "size": 2.5, "fixed": 1, "same": "x", "a/b": 2},
        {"word": "rare", "polite": False, "size": 2.5, "fixed": 1, "same": "y", "a/b": 2},
    ],
)


def test_the_container_is_arvizs_own_with_a_variable_a_field():
    container = to_arviz(polite_irony.pragmatic_listener("amazing"))
    assert isinstance(container, arviz().InferenceData if is_legacy_arviz() else xr.DataTree)
    assert list(container.posterior.data_vars) == ["state.quality", "state.arousal", "qud", "phi"]
    assert list(container.posterior["qud_category"].values) == ["quality", "arousal"]


@pytest.mark.parametrize(
    ("agent", "utterances", "parameters"),
    [
        (polite_irony.pragmatic_listener, polite_irony.UTTERANCES, {}),
        (polite_irony.pragmatic_listener, ["amazing"], {"state_weights": [80, 15, 3, 1, 1]}),
        (polite_irony.literal_listener, polite_irony.UTTERANCES, {}),
        (vanilla_rsa.pragmatic_listener, vanilla_rsa.WORDS, {}),
        (vanilla_rsa.speaker1, vanilla_rsa.OBJECTS, {}),
    ],
)
def test_the_draws_means_are_within_half_a_percent_of_an_sd(agent, utterances, parameters):
    for utterance in utterances:
        dist = agent(utterance, **parameters)
        exact, drawn = summary(dist), summarize(to_arviz(dist), kind="stats")
        assert list(drawn.index) == list(exact.index)
        assert (abs(drawn["mean"] - exact["mean"]) <= 0.005 * exact["sd"]).all()


def test_draws_keep_the_joint():
    posterior = to_arviz(AWKWARD).posterior
    assert_array_equal(posterior["polite"], posterior["size"] == 0.5)
    assert_array_equal(posterior["polite"], posterior["word"].sel(word_category="$5"))
    assert_allclose(posterior["polite"].mean(), 0.25)


def test_draws_are_reproducible_and_their_number_is_an_option():
    first, again, other = (
        to_arviz(AWKWARD, draws=50, chains=2, seed=seed).posterior["size"] for seed in (0, 0, 1)
    )
    assert first.shape == (2, 50)
    assert first.equals(again)
    assert not first.equals(other)


def test_arvizs_summary_and_plots_work():
    az, container = arviz(), to_arviz(AWKWARD, draws=100)
    with warnings.catch_warnings(action="ignore"):  # ArviZ remarks on constants.
        assert az.summary(container).loc["word[naïve]", "mean"] == 0.75
        az.plot_forest(container)
        (az.plot_posterior if is_legacy_arviz() else az.plot_dist)(container)
    assert len(pyplot.gcf().axes) >= 9
    pyplot.close("all")


def test_netcdf_round_trip(tmp_path):
    container, path = to_arviz(AWKWARD, draws=10), str(tmp_path / "result.nc")
    container.to_netcdf(path)
    with xr.open_dataset(path, group="posterior") as saved:
        for name, variable in container.posterior.data_vars.items():
            assert saved[name].equals(variable)


def test_samples_keep_their_chains():
    options = {"kernel": "MH", "samples": 30, "chains": 2, "seed": 0}
    dist = Infer(lambda: random_integer(9), method="MCMC", **options)
    assert_array_equal(to_arviz(dist).posterior["value"], np.array(dist.chains))
    with pytest.raises(ModelError, match="keeps its own draws"):
        to_arviz(dist, draws=10)


@pytest.mark.parametrize("draws", [0, -1, 2.5, True, "many"])
def test_a_bad_number_of_draws(draws):
    with pytest.raises(ModelError, match="draws must be a whole number"):
        to_arviz(AWKWARD, draws=draws)


def test_more_draws_than_memory_holds_are_refused():
    with pytest.raises(LimitError, match="fewer draws"):
        to_arviz(AWKWARD, draws=10**10)
