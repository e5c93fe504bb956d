"""Polite irony and vanilla RSA in full: every utterance and variant, under both enumerators."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsa_ppl import expectation, marginalize, probs
from rsa_ppl.models import polite_irony, vanilla_rsa

from . import references

# What WebPPL 0.9.15 computes for Gu and Li's program, as [value, probability] pairs.
WEBPPL = json.loads(Path(__file__).with_name("polite_irony_webppl.json").read_text())
UTTERANCES = ["terrible", "bad", "okay", "good", "amazing"]
FULL = {
    "alpha": 10,
    "value_scale": 1.25,
    "social_qud": None,
    "semantics": polite_irony.SEMANTICS,
    "state_weights": [1, 1, 1, 1, 1],
    "qud_weights": [1, 1],
}
VARIANTS = {
    "full": {},
    "quality_qud_only": {"qud_weights": [1, 0]},
    "social_utility_of_quality": {"social_qud": "quality"},
    "skewed_prior": {"state_weights": [80, 15, 3, 1, 1]},
}


def assert_is(dist, pairs):
    values, expected = zip(*[(value, p) for value, p in pairs if p > 0])
    assert len(dist.support()) == len(values)
    assert_allclose([dist.prob(value) for value in values], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("utterance", UTTERANCES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_polite_irony_joint_posterior(ask, variant, utterance):
    dist = ask(polite_irony.pragmatic_listener, utterance, **VARIANTS[variant])
    # WebPPL builds its grid by repeated addition, which leaves 0.15000000000000002.
    recorded = WEBPPL[variant]["pragmatic_listener"][utterance]
    assert_is(dist, [(value | {"phi": round(value["phi"], 2)}, p) for value, p in recorded])
    assert_is(dist, references.polite_irony(utterance, **FULL | VARIANTS[variant]))


@pytest.mark.parametrize("utterance", UTTERANCES)
def test_polite_irony_literal_listener(ask, utterance):
    assert_is(ask(polite_irony.literal_listener, utterance), WEBPPL["literal_listener"][utterance])


@pytest.mark.parametrize("qud", ["quality", "arousal"])
@pytest.mark.parametrize("variant", ["full", "social_utility_of_quality"])
def test_polite_irony_speaker(ask, variant, qud):
    dist = ask(polite_irony.speaker1, {"quality": 5, "arousal": 10}, qud, 0.99, **VARIANTS[variant])
    assert_is(dist, WEBPPL[variant]["speaker1_quality5_phi0.99"][qud])


def test_polite_irony_default_query():
    dist = polite_irony.default_query()
    assert expectation(marginalize(dist, "state"), "quality") == pytest.approx(3.2235, abs=5e-5)
    assert expectation(dist, "phi") == pytest.approx(0.3923, abs=5e-5)


OBJECTS = ["blue_circle", "green_square", "blue_square"]
WORDS = ["blue", "circle", "green", "square"]
LEXICON = np.array([[1, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 1]])
WITH_TRIANGLE = np.block([[LEXICON, np.zeros((4, 1))], [np.zeros((2, 3)), np.ones((2, 1))]])


def noisy(word, obj):
    return 0.95 if vanilla_rsa.applies(word, obj) else 0.05


@pytest.mark.parametrize(
    ("lexicon", "salience", "parameters"),
    [
        (LEXICON, None, {}),
        (LEXICON, [71, 139, 30], {}),
        (LEXICON, None, {"alpha": 7.5, "cost_adjectives": -0.4}),
        (WITH_TRIANGLE, None, {"objects": [*OBJECTS, "red_triangle"]}),
        (0.05 + 0.9 * LEXICON, None, {"semantics": noisy}),
    ],
    ids=["default", "salience", "numbers", "red triangle", "noisy"],
)
def test_vanilla_tables(ask, lexicon, salience, parameters):
    objects = parameters.get("objects", OBJECTS)
    words = [*WORDS, "red", "triangle"][: len(lexicon)]
    expected_speaker, expected_listener = references.vanilla_tables(
        lexicon,
        adjective=[word in ("blue", "green", "red") for word in words],
        alpha=parameters.get("alpha", 1),
        cost_adjectives=parameters.get("cost_adjectives", 0.1),
        salience=salience or 1,
    )
    speaker = partial(ask, vanilla_rsa.speaker1, **parameters)
    listener = partial(ask, vanilla_rsa.pragmatic_listener, salience_prior=salience, **parameters)
    assert_allclose(probs(speaker, objects, outcomes=words), expected_speaker, rtol=0, atol=1e-12)
    assert_allclose(probs(listener, words, outcomes=objects), expected_listener, rtol=0, atol=1e-12)


def test_vanilla_tables_are_those_printed_in_the_worksheet():
    speaker = probs(vanilla_rsa.speaker1, vanilla_rsa.OBJECTS, outcomes=vanilla_rsa.WORDS)
    listener = probs(vanilla_rsa.pragmatic_listener, WORDS, outcomes=OBJECTS)
    assert_allclose(speaker.round(2), [[0.31, 0.69, 0, 0], [0, 0, 0.64, 0.36], [0.48, 0, 0, 0.52]])
    assert_allclose(listener.round(2), [[0.4, 0, 0.6], [1, 0, 0], [0, 1, 0], [0, 0.4, 0.6]])
