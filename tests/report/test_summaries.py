import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from rsa_ppl import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Delta,
    Infer,
    LimitError,
    ModelError,
    flip,
    gaussian,
    summary,
    to_arviz,
    uniform_draw,
)
from rsa_ppl.models import polite_irony
from rsa_ppl.report.containers import arviz


class Pair(NamedTuple):
    size: int
    word: str


@dataclass(frozen=True)
class Box:
    size: int


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


def test_polite_irony_has_webppls_expectations_and_no_diagnostics():
    frame = summary(polite_irony.pragmatic_listener("amazing"))
    assert list(frame.columns) == ["mean", "sd", "eti89_lb", "eti89_ub"]
    rows = ["state.quality", "state.arousal", "qud[quality]", "qud[arousal]", "phi"]
    assert list(frame.index) == rows
    assert_allclose(frame["mean"][["state.quality", "phi"]], [3.2235, 0.3923], atol=5e-5)


@pytest.mark.parametrize("ci_prob", [0.5, 0.58, 0.89, 0.975])
def test_a_binomial_matches_scipy(ci_prob):
    frame, exact = summary(Binomial(p=0.3, n=40), ci_prob=ci_prob), stats.binom(40, 0.3)
    assert_allclose(frame.loc["value"], [12, exact.std(), *exact.interval(ci_prob)], rtol=1e-12)
    assert frame.columns[2] == f"eti{ci_prob * 100:g}_lb"


def test_interval_ends_are_possible_values():
    assert list(summary(Categorical([0.945, 0.055], [0, 10])).iloc[0, 2:]) == [0, 0]
    assert list(summary(Categorical([0.94, 0.06], [0, 10])).iloc[0, 2:]) == [0, 10]


def test_a_category_is_a_bernoulli_variable():
    frame = summary(Categorical([0.97, 0.03], ["z", "a"]))
    sd = math.sqrt(0.97 * 0.03)
    assert list(frame.index) == ["value[z]", "value[a]"]
    assert_allclose(frame, [[0.97, sd, 1, 1], [0.03, sd, 0, 0]])


def test_extreme_numbers_keep_their_precision():
    rare = summary(Categorical([1, 1e-40], ["usual", "rare"]))
    assert_allclose(rare[["mean", "sd"]], [[1, 1e-20], [1e-40, 1e-20]], rtol=1e-12)
    assert_allclose(summary(Categorical(vs=[1e9, 1e9 + 1]))["sd"], 0.5)
    assert_allclose(summary(Categorical(vs=[-1e200, 1e200]))["sd"], 1e200)


@pytest.mark.parametrize(
    ("values", "means"),
    [
        ([True, False], {"value": 0.25}),
        ([np.True_, np.False_], {"value": 0.25}),
        ([np.float32(1), 2], {"value": 1.75}),
        ([True, 1], {"value[True]": 0.25, "value[1]": 0.75}),
        ([1, "1"], {"value[1]": 0.25, "value['1']": 0.75}),
        ([None, 2], {"value[None]": 0.25, "value[2]": 0.75}),
        (["", " "], {"value['']": 0.25, "value[' ']": 0.75}),
        ([-math.inf, 0.0], {"value[-inf]": 0.25, "value[0]": 0.75}),
        ([Size.SMALL, Size.LARGE], {"value[SMALL]": 0.25, "value[LARGE]": 0.75}),
        ([min, max], {"value[min]": 0.25, "value[max]": 0.75}),
        ([Pair(1, "a"), Pair(5, "a")], {"size": 4, "word[a]": 1}),
        ([{"box": Box(1)}, {"box": Box(5)}], {"box.size": 4}),
        ([{"a": 1, "b": 0}, {"b": 4, "a": 1}], {"a": 1, "b": 3}),
        ([{"a": 1}, {"b": 1}], {"value[a=1]": 0.25, "value[b=1]": 0.75}),
        ([(1, True), (5, False)], {"value[0]": 4, "value[1]": 0.25}),
        ([np.array([1, 0]), np.array([5, 4])], {"value[0]": 4, "value[1]": 3}),
        ([("a", "b"), ("a", "c")], {"value[(a, b)]": 0.25, "value[(a, c)]": 0.75}),
        ([[], [1]], {"value[[]]": 0.25, "value[[1]]": 0.75}),
        ([{"draw": 1, "a/b": 0}, {"draw": 5, "a/b": 4}], {"draw_2": 4, "a|b": 3}),
        ([{"a.b": 1, "a": {"b": 0}}, {"a.b": 5, "a": {"b": 4}}], {"a.b": 4, "a.b_2": 3}),
        ([Delta("a"), Delta("b")], {"value[{a: 1}]": 0.25, "value[{b: 1}]": 0.75}),
    ],
)
def test_rows_for_each_kind_of_outcome(values, means):
    assert summary(Categorical([1, 3], values))["mean"].to_dict() == pytest.approx(means)


def test_a_hundred_categorical_fields():
    outcomes = [{f"f{n}": f"{word}{n}" for n in range(100)} for word in "ba"]
    means = summary(Categorical([1, 3], outcomes))["mean"]
    assert list(means.index) == [f"f{n}[{word}{n}]" for n in range(100) for word in "ba"]
    assert_allclose(means, [0.25, 0.75] * 100)


_ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
_VALUES = st.recursive(
    _ATOMS,
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(st.text(max_size=1), parts),
    max_leaves=4,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(_VALUES, min_size=1, max_size=4))
def test_any_outcomes_get_finite_figures_in_the_rows_of_arviz(values):
    dist = Categorical(vs=values)
    frame = summary(dist)
    assert np.isfinite(frame.to_numpy()).all()
    assert frame.index.is_unique
    variables = to_arviz(dist, draws=2).posterior.data_vars.values()
    assert len(frame) == sum(variable.size // 8 for variable in variables)


def test_fields_are_chosen_by_any_part_of_their_name():
    dist = polite_irony.pragmatic_listener("amazing")
    assert list(summary(dist, fields=["phi", "quality"]).index) == ["phi", "state.quality"]
    assert list(summary(dist, fields="state").index) == ["state.quality", "state.arousal"]
    with pytest.raises(ModelError, match=r"Did you mean 'phi'.*state\.quality"):
        summary(dist, fields="phy")


def test_samples_get_the_diagnostics_of_their_own_chains():
    def model():
        return {"x": gaussian(0, 1), "word": uniform_draw(["a", "b"]), "one": 1}

    dist = Infer(model, method="MCMC", kernel="MH", samples=200, chains=2, seed=0)
    xs = np.array([[value["x"] for value in chain] for chain in dist.chains])
    row = summary(dist).loc["x"]
    assert row["mean"] == pytest.approx(xs.mean())
    assert row["r_hat"] == pytest.approx(float(arviz().rhat(xs)))
    assert row["ess_bulk"] == pytest.approx(float(arviz().ess(xs)))
    assert row["eti89_lb"] in xs


def test_one_chain_is_summarised_quietly(capfd):
    dist = Infer(lambda: flip(0.3), method="forward", samples=200, seed=0)
    assert summary(dist).loc["value", "mean"] == pytest.approx(np.mean(dist.chains))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: summary([1, 2]), "Expected a distribution"),
        (lambda: summary(polite_irony.pragmatic_listener), "Call it first"),
        (lambda: summary(Beta(a=1, b=2)), "sampling method"),
        (lambda: summary(Delta(1), ci_prob=95), "between 0 and 1"),
        (lambda: summary(Delta(1), fields=[]), "fields is empty"),
        (lambda: jax.jit(lambda p: summary(Bernoulli(p)))(0.5), "JAX is tracing"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ModelError, match=message):
        call()


def test_too_many_categories_are_refused():
    with pytest.raises(LimitError, match="20,001 categories"):
        summary(Categorical(vs=[str(n) for n in range(20_001)]))
