"""A reference game with its human data, and the same model in NumPy.

The counts are from Qing and Franke (2015), "Variations on a Bayesian theme: Comparing Bayesian
models of referential reasoning", as printed in Scontras, Tessler and Franke, "Probabilistic
language understanding", appendix 4.
"""

import numpy as np
import pandas as pd
from numpyro.distributions import Uniform
from scipy import special

from rsa_ppl import Infer, cache, categorical, condition, factor, observe, uniform_draw

OBJECTS = ["blue_circle", "green_square", "blue_square"]
WORDS = ["blue", "circle", "green", "square"]
SALIENCE = [71, 139, 30]
SAID = np.array([[9, 135, 0, 0], [0, 0, 119, 25], [63, 0, 0, 81]])
CHOSEN = np.array([[65, 0, 115], [0, 0, 0], [0, 0, 0], [0, 117, 62]])
PRIORS = {"alpha": Uniform(0, 10), "cost": Uniform(-1, 1)}


def frame(counts, **axes):
    index = pd.MultiIndex.from_product(axes.values(), names=list(axes))
    return pd.DataFrame({"n": np.ravel(counts)}, index).reset_index()


PRODUCTION = frame(SAID, referent=OBJECTS, word=WORDS)
COMPREHENSION = frame(CHOSEN, word=WORDS, referent=OBJECTS)


@cache
def literal_listener(word, weights):
    def model():
        referent = categorical(weights, OBJECTS)
        condition(word in referent.split("_"))
        return referent

    return Infer(model)


@cache
def speaker(referent, alpha, cost, weights=(1, 1, 1)):
    def model():
        word = uniform_draw(WORDS)
        paid = cost if word in ("blue", "green") else 0
        factor(alpha * (literal_listener(word, weights).score(referent) - paid))
        return word

    return Infer(model)


def listener(word, alpha, cost):
    def model():
        referent = categorical(SALIENCE, OBJECTS)
        observe(speaker(referent, alpha, cost), word)
        return referent

    return Infer(model)


def numpy_speaker(alpha, cost, weights=(1, 1, 1)):
    """Probabilities by the axes of alpha and cost, referent and word."""
    alpha, cost = (np.asarray(each)[..., None, None] for each in (alpha, cost))
    true = np.array([[word in name.split("_") for word in WORDS] for name in OBJECTS])
    literal = true * np.array(weights)[:, None] / (np.array(weights) @ true)
    weight = true * literal**alpha * np.exp(-alpha * cost * np.array([1, 0, 1, 0]))
    return weight / weight.sum(-1, keepdims=True)


def numpy_listener(alpha, cost):
    weight = numpy_speaker(alpha, cost).swapaxes(-1, -2) * SALIENCE
    return weight / weight.sum(-1, keepdims=True)


def log_likelihood(counts, probabilities):
    return special.xlogy(counts, probabilities).sum((-1, -2))


def midpoints(low, high, count=300):
    return low + (high - low) * (np.arange(count) + 0.5) / count


ALPHAS, COSTS = np.meshgrid(midpoints(0, 10), midpoints(-1, 1))


def quadrature(scores, *grids):
    """The log evidence and the posterior means, under a prior that is uniform over the grid."""
    weights = special.softmax(scores)
    evidence = special.logsumexp(scores) - np.log(scores.size)
    return evidence, *((weights * grid).sum() for grid in grids)


def assert_mean(draws, expected):
    """Within five standard errors, if a quarter of the draws are effective."""
    draws = np.asarray(draws, float)
    assert abs(draws.mean() - expected) < 5 * draws.std() / np.sqrt(draws.size / 4)
