from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsa_ppl import Bernoulli, Binomial, Delta, Infer, ModelError, random_integer, table
from rsa_ppl.models import polite_irony, vanilla_rsa


def test_the_speakers_table_is_the_numpy_matrix():
    objects, words = vanilla_rsa.OBJECTS, ["blue", "green", "circle", "square"]
    lexicon = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1]])
    weights = (lexicon / lexicon.sum(0) * np.exp([-0.1, -0.1, 0, 0])) ** 3
    result = table(vanilla_rsa.speaker1, objects, outcomes=words, alpha=3)
    assert_allclose(result, weights / weights.sum(1, keepdims=True), atol=1e-12)
    assert result.dims == ("obj", "outcome")
    assert result.sel(obj="green_square", outcome="blue") == 0


def test_without_outcomes_all_that_occur_are_listed_and_numbers_ascend():
    assert list(table(Delta, ["b", "a"]).outcome.values) == ["b", "a"]
    result = table(Delta, [3, 1, 2])
    assert list(result.outcome.values) == [1, 2, 3]
    assert_allclose(result, [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def test_numbers_and_booleans_select_and_records_get_labels():
    result = table(polite_irony.speaker1, polite_irony.STATES[:2], ["quality"], [0.25, 0.5])
    assert result.dims == ("state", "qud", "phi", "outcome")
    cell = result.sel(state="quality=2, arousal=3", qud="quality", phi=0.5, outcome="bad")
    expected = polite_irony.speaker1(polite_irony.STATES[1], "quality", 0.5).prob("bad")
    assert float(cell) == pytest.approx(expected)
    assert_allclose(table(Bernoulli, np.array([0.2, 0.9])).sel(outcome=True), [0.2, 0.9])


def test_values_that_read_alike_stay_apart():
    result = table(Delta, [1, "1", True, None])
    assert list(result.outcome.values) == ["1", "'1'", "True", "None"]
    assert_allclose(result, np.eye(4))


def test_dimensions_are_named_whatever_the_signature():
    assert table(lambda *a: Delta(a[0]), [1], [2]).dims == ("argument1", "argument2", "outcome")
    assert table(lambda outcome: Delta(outcome), [1]).dims == ("outcome_2", "outcome")
    assert table(partial(lambda p, n: Binomial(p=p, n=n), 0.5), [2]).dims == ("n", "outcome")
    assert table(lambda: Delta(1)).dims == ("outcome",)


def test_the_rows_of_an_agent_that_samples_sum_to_one():
    def agent(n):
        return Infer(lambda: random_integer(n), method="forward", samples=5)

    assert_allclose(table(agent, [1000, 2000]).sum("outcome"), 1)


def test_an_axis_may_be_an_iterator():
    assert_allclose(table(Delta, iter("ab")), np.eye(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: table(vanilla_rsa.literal_listener, "blue"), r"as in \['blue'\]"),
        (lambda: table(Delta, [1], outcomes=1), "outcomes must be a list"),
        (lambda: table(Delta(1)), "table takes an agent"),
        (lambda: jax.jit(lambda p: table(lambda: Bernoulli(p)))(0.5), "Use probs"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ModelError, match=message):
        call()
