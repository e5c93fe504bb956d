"""The routes that only large models take, against NumPy and closed forms."""

import math

import jax
import numpy as np
import pytest
from scipy import special, stats

from rsa_ppl import (
    Infer,
    LimitError,
    cache,
    categorical,
    condition,
    expectation,
    explain,
    factor,
    flip,
    limits,
    log_probs,
    marginalize,
    observe,
    probs,
    random_integer,
    sample,
)

N = 160
RANDOM = np.random.default_rng(0)
UTILITY = RANDOM.normal(size=(N, N))
PRIOR = RANDOM.uniform(1, 5, N)
COST = RANDOM.uniform(0, 1, N)
LEXICONS = {
    "dense": np.ones((N, N), bool),
    "half": (RANDOM.random((N, N)) < 0.5) | np.eye(N, dtype=bool),
    "sparse": (RANDOM.random((N, N)) < 0.05) | np.eye(N, dtype=bool),
}


@cache
def literal(word, lexicon):
    def model():
        thing = random_integer(N)
        condition(LEXICONS[lexicon][word, thing])
        factor(UTILITY[word, thing])
        return thing

    return Infer(model)


@cache
def speaker(thing, lexicon, alpha):
    def model():
        word = random_integer(N)
        factor(alpha * (literal(word, lexicon).score(thing) - COST.tolist()[word]))
        return word

    return Infer(model)


def listener(word, lexicon, alpha):
    def model():
        thing = categorical(PRIOR, range(N))
        observe(speaker(thing, lexicon, alpha), word)
        return thing

    return Infer(model)


def listener_table(lexicon, alpha):
    return log_probs(listener, range(N), outcomes=range(N), lexicon=lexicon, alpha=alpha)


def reference(lexicon, alpha):
    heard = special.log_softmax(np.where(LEXICONS[lexicon], UTILITY, -np.inf), 1)
    spoken = special.log_softmax(alpha * (heard - COST[:, None]), 0)
    return special.log_softmax(spoken + np.log(PRIOR), 1)


@pytest.mark.parametrize("lexicon", LEXICONS)
@pytest.mark.parametrize("alpha", [1.5, 900.0])
def test_a_large_table_loses_no_small_weight(lexicon, alpha):
    expected = reference(lexicon, alpha)
    np.testing.assert_allclose(listener_table(lexicon, alpha), expected, rtol=1e-9, atol=1e-9)
    assert explain(lambda: listener_table(lexicon, alpha)).parallel


@pytest.mark.parametrize(
    ("lexicon", "alphas"),
    [("dense", [-3.0, 0.0, 900.0]), ("half", [2.0, 900.0]), ("sparse", [2.0])],
)
def test_a_large_table_and_its_gradient_under_jit(lexicon, alphas):
    def total(table):
        return (table[LEXICONS[lexicon]] * UTILITY[LEXICONS[lexicon]]).sum()

    with jax.enable_x64(True):
        table = jax.jit(lambda alpha: listener_table(lexicon, alpha))
        for alpha in alphas:
            np.testing.assert_allclose(table(alpha), reference(lexicon, alpha), 1e-9, 1e-9)
        slope = float(jax.jit(jax.grad(lambda alpha: total(listener_table(lexicon, alpha))))(2.0))
    above, below = (total(reference(lexicon, 2.0 + step)) for step in (1e-5, -1e-5))
    assert slope == pytest.approx((above - below) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("scale", [1.0, 500.0])
def test_a_sum_over_a_shared_draw_is_a_matrix_product(scale):
    def model(first):
        def rest():
            middle, last = random_integer(N), random_integer(N)
            factor(scale * UTILITY[first, middle])
            factor(scale * UTILITY[middle, last])
            return last

        return Infer(rest)

    sums = special.logsumexp(scale * (UTILITY[:, :, None] + UTILITY[None]), 1)
    found = log_probs(model, range(N), outcomes=range(N))
    np.testing.assert_allclose(found, special.log_softmax(sums, 1), rtol=1e-9, atol=1e-9)


def test_a_count_of_200_flips():
    dist = Infer(lambda: sum(flip(0.2) for _ in range(200)))
    assert dist.support() == list(range(200, -1, -1))
    np.testing.assert_allclose(
        dist.probabilities(), stats.binom.pmf(dist.support(), 200, 0.2), 1e-9
    )


def test_a_count_that_would_fill_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "max_cells", 200_000)
    with pytest.raises(LimitError, match="150 x 2 values"):
        Infer(lambda: sum(flip() for _ in range(150)))


def test_a_loop_of_300_steps_with_impossible_states():
    @cache
    def move(place):
        return Infer(lambda: (place + random_integer(2)) % 5)

    def model():
        place = 0
        for step in range(300):
            place = sample(move(place))
            condition(place != step % 7)
        return place

    belief = np.eye(5)[0]
    for step in range(300):
        belief = (belief + np.roll(belief, 1)) / 2 * (np.arange(5) != step % 7)
    dist = Infer(model)
    np.testing.assert_allclose([dist.prob(place) for place in range(5)], belief / belief.sum())
    assert dist.log_evidence == pytest.approx(math.log(belief.sum()))


def test_agents_nested_500_deep(infer):
    @cache
    def coin(depth):
        return Infer(lambda: sample(coin(depth - 1)) != flip(0.001) if depth else True)

    assert infer(lambda: sample(coin(500))).prob(True) == pytest.approx((1 + 0.998**500) / 2)


def test_chunks_give_the_same_answer_in_the_same_order(monkeypatch):
    def model():
        a, b, c = random_integer(20), random_integer(20), random_integer(20)
        condition(a + b != c)
        factor(-abs(a + b - c) / 5)
        return {"sum": (a + c) % 7, "small": b < 3}

    expected = Infer(model, enumeration="sequential")
    monkeypatch.setattr(limits, "max_cells", 1000)
    explanation = explain(lambda: Infer(model))
    assert "chunks" in str(explanation)
    assert explanation.value.support() == expected.support()
    np.testing.assert_allclose(explanation.value.probabilities(), expected.probabilities())
    assert explanation.value.log_evidence == pytest.approx(expected.log_evidence)


def test_a_model_that_cannot_finish_names_its_draws(infer):
    def model():
        sizes = [random_integer(1000) for _ in range(5)]
        factor(-0.1 * math.prod(sizes))

    with pytest.raises(LimitError, match=r"(?s)draws responsible.*random_integer\(1000\)"):
        infer(model)


def test_fields_of_a_large_record():
    def model():
        a, b = random_integer(N), random_integer(N)
        factor(UTILITY[a, b] * 1.0)
        return {"a": a, "b": b}

    joint = special.softmax(UTILITY)
    found = probs(lambda: marginalize(Infer(model), "b"), outcomes=range(N))
    np.testing.assert_allclose(found, joint.sum(0))
    assert expectation(Infer(model), "a") == pytest.approx(joint.sum(1) @ np.arange(N))


def test_caches_forget_their_oldest_results(monkeypatch, capsys):
    @cache
    def square(n):
        print(n)
        return n * n

    monkeypatch.setattr(limits, "cache_entries", 10)
    assert [square(n) for n in [*range(20), 19, 0]] == [n * n for n in [*range(20), 19, 0]]
    assert capsys.readouterr().out.split() == [str(n) for n in [*range(20), 0]]
