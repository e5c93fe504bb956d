"""Under `jit`, a listener shares its exponentials with its speaker. No use of them may show it."""

import jax
import numpy as np
import pytest
from scipy import special

from rsa_ppl import Infer, cache, categorical, condition, factor, log_probs, observe, random_integer
from rsa_ppl.tables import numbers

N = 24
RANDOM = np.random.default_rng(1)
UTILITY = np.where(RANDOM.random((N, N)) < 0.2, -np.inf, RANDOM.normal(size=(N, N)))
UTILITY[0] -= 30  # A word that no speaker likes, whose probabilities all underflow.
PRIOR = RANDOM.uniform(1, 50, N)
ALL = np.arange(N)


@cache
def speaker(thing, alpha):
    def model():
        word = categorical(PRIOR[::-1], range(N))
        condition(UTILITY[word, thing] > -np.inf)
        factor(alpha * UTILITY[word, thing])
        return word

    return Infer(model)


def said(alpha):
    possible = -np.inf < UTILITY
    scores = np.where(possible, alpha * np.where(possible, UTILITY, 0), -np.inf)
    return special.log_softmax(scores + np.log(PRIOR[::-1])[:, None], 0)


# Each gives the word that is observed, the speaker's thing and whether the world is possible.
USES = {
    "plain": lambda word, thing: (word, thing, True),
    "other order of words": lambda word, thing: ((word * 5) % N, thing, True),
    "some words": lambda word, thing: (word // 2, thing, True),
    "some things": lambda word, thing: (word, thing // 3, True),
    "a thing that depends on the word": lambda word, thing: (word, (word + thing) % N, True),
    "a word that depends on the thing": lambda word, thing: ((word + thing) % N, thing, True),
    "a condition": lambda word, thing: (word, thing, (word + thing) % 3 > 0),
}


@pytest.mark.parametrize("summed", [False, True], ids=["normalised", "summed"])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_values_and_gradients(use, summed):
    def listener(word, alpha):
        def model():
            thing = categorical(PRIOR, range(N))
            observed, meant, is_possible = use(word, thing)
            condition(is_possible)
            observe(speaker(meant, alpha), observed)
            return random_integer(2) if summed else thing

        return Infer(model)

    def table(alpha):
        if summed:
            return numbers(lambda word: listener(word, alpha).log_evidence, range(N))
        return log_probs(listener, range(N), outcomes=range(N), alpha=alpha)

    def reference(alpha):
        observed, meant, is_possible = use(ALL[:, None], ALL)
        scores = np.where(is_possible, said(alpha)[observed, meant], -np.inf)
        scores = scores + np.log(PRIOR / PRIOR.sum())
        return special.logsumexp(scores, 1) if summed else special.log_softmax(scores, 1)

    alphas = [-300.0, -1.0, 0.0, 2.0, 300.0]
    with jax.enable_x64(True):
        both = jax.jit(lambda alpha: jax.jvp(table, (alpha,), (1.0,)))
        for alpha in alphas:
            (values, slopes), expected = both(alpha), reference(alpha)
            np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-9)
            finite = np.isfinite(expected)
            rises = reference(alpha + 1e-5)[finite] - reference(alpha - 1e-5)[finite]
            np.testing.assert_allclose(np.asarray(slopes)[finite], rises / 2e-5, atol=1e-5)
