"""Agents under `jax.jit`, `grad` and `vmap`, against a matrix calculation in NumPy."""

import math

import jax
import numpy as np
import pytest

from rsa_ppl import (
    Binomial,
    Infer,
    ModelError,
    cache,
    condition,
    expectation,
    factor,
    flip,
    observe,
    random_integer,
    uniform_draw,
)

LEXICON = {"none": [0], "some": [1, 2, 3], "most": [2, 3], "all": [3]}
TRUTH = np.array([[n in meaning for n in range(4)] for meaning in LEXICON.values()], float)


@cache
def literal(word):
    def model():
        n = random_integer(4)
        condition(n in LEXICON[word])
        return n

    return Infer(model)


@cache
def speaker(n, alpha):
    def model():
        word = uniform_draw(list(LEXICON))
        factor(alpha * literal(word).score(n))
        return word

    return Infer(model)


def hearing_some(alpha):
    def model():
        n = random_integer(4)
        observe(speaker(n, alpha), "some")
        return n

    return model


def reference(alpha):
    said = (TRUTH / TRUTH.sum(1, keepdims=True)) ** alpha
    some = (said / said.sum(0))[1]
    return some / some.sum()


def reference_slope(alpha):
    return (reference(alpha + 1e-6) - reference(alpha - 1e-6)) / 2e-6


def close(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_jit_and_vmap_leak_no_tracer_and_leave_plain_queries_exact(infer):
    def belief(alpha):
        return infer(hearing_some(alpha)).prob(2)

    alphas = np.array([0.5, 2.0])
    with jax.checking_leaks():
        found = jax.jit(jax.vmap(belief))(alphas)
    assert np.asarray(found) == close([reference(alpha)[2] for alpha in alphas])
    assert belief(2.0) == pytest.approx(reference(2.0)[2], rel=1e-13)


def test_gradients_are_finite_with_a_hard_lexicon(infer):
    def measures(alpha):
        dist = infer(hearing_some(alpha))
        return dist.prob(0), dist.score(1), expectation(dist), dist.entropy()

    p, slope = reference(1.5), reference_slope(1.5)
    expected = 0, slope[1] / p[1], slope @ np.arange(4), -slope[1:] @ np.log(p[1:])
    assert np.array(jax.jit(jax.jacrev(measures))(1.5)) == close(expected)


def test_grad_without_jit_at_two_values_in_a_row():
    coin = cache(lambda p: Infer(lambda: flip(p * p)))
    slope = jax.grad(lambda p: coin(p).prob(True))
    assert [float(slope(p)) for p in (0.25, 0.4)] == close([0.5, 0.8])


def test_mode_and_expectation_of_a_traced_distribution(infer):
    def measures(centre):
        def model():
            n = random_integer(4)
            factor(-((n - centre) ** 2))
            return n

        dist = infer(model)
        return dist.mode(), expectation(dist, lambda n: n * n)

    centres = np.array([0.2, 2.2])
    weights = np.exp(-((np.arange(4) - centres[:, None]) ** 2))
    modes, squares = jax.jit(jax.vmap(measures))(centres)
    assert modes.tolist() == [0, 2]
    assert np.asarray(squares) == close(weights @ np.arange(4) ** 2 / weights.sum(1))


def test_math_and_branches_on_a_traced_number(infer):
    def heads(x):
        return infer(lambda: flip(math.exp(-x) if x > 1 else x / 2)).prob(True)

    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(heads)))(np.array([0.5, 2.0]))
    assert np.asarray(values) == close([0.25, math.exp(-2)])
    assert np.asarray(slopes) == close([0.5, -math.exp(-2)])


def test_a_traced_condition_keeps_its_outcomes_with_no_weight(infer):
    def above(threshold):
        def model():
            n = random_integer(4)
            condition(n > threshold)
            return n

        return infer(model).probabilities()

    found = jax.jit(jax.vmap(above))(np.array([1.5, 9.0]))
    np.testing.assert_allclose(found, [[0, 0, 0.5, 0.5], [0, 0, 0, 0]], atol=1e-6)


def test_outcomes_that_hold_a_traced_number_merge_when_equal(infer):
    def measures(threshold):
        dist = infer(lambda: {"tall": random_integer(4) > threshold})
        return dist.prob({"tall": True}), dist.entropy()

    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    assert np.array(jax.jit(measures)(0.5)) == close([0.75, entropy])


def test_the_branch_not_taken_leaves_the_gradient_finite():
    def heads(x):
        return Infer(lambda: flip(math.sqrt(x - 1) if x > 1 else x / 2)).prob(True)

    assert float(jax.jit(jax.grad(heads))(0.5)) == close(0.5)


def test_the_gradient_of_a_binomial_at_the_edge():
    slope = jax.jit(jax.grad(lambda p: Binomial(p=p, n=2).score(0)))(0.0)
    assert float(slope) == close(-2.0)


def test_an_except_that_would_hide_a_traced_number_is_refused(infer):
    def rate(x):
        try:
            return float(x)
        except Exception:
            return 0.5

    with pytest.raises(ModelError, match="JAX is tracing"):
        jax.jit(lambda x: infer(lambda: flip(rate(x))).prob(True))(0.25)


def test_a_traced_loop_bound_is_refused_by_line():
    def count(n):
        return Infer(lambda: sum(flip() for _ in range(n))).prob(0)

    with pytest.raises(ModelError, match=r"(?s)JAX is tracing.*line \d+: .*range\(n\)"):
        jax.jit(count)(2)
    assert count(2) == pytest.approx(0.25)


def test_a_traced_mode_among_words_is_refused():
    with pytest.raises(ModelError, match="take the mode outside"):
        jax.jit(lambda alpha: len(speaker(3, alpha).mode()))(1.0)
