"""Polite irony: is "amazing" kind, honest, or a way to show strong feeling about bad cookies?

After Gu and Li, "Polite Irony", which adds a question under discussion (QUD) to the politeness
model of Yoon, Tessler, Goodman and Frank (2016). All numbers are Gu and Li's.

Their variants are arguments of the listener:
    qud_weights=[1, 0]                  the QUD is always quality: the politeness model
    social_qud="quality"                social utility ignores the QUD
    state_weights=[80, 15, 3, 1, 1]     the listener expects bad cookies
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    cache,
    categorical,
    condition,
    expectation,
    factor,
    flip,
    marginalize,
    observe,
    uniform_draw,
)

STATES = [
    {"quality": 1, "arousal": 10},
    {"quality": 2, "arousal": 3},
    {"quality": 3, "arousal": 0},
    {"quality": 4, "arousal": 3},
    {"quality": 5, "arousal": 10},
]
UTTERANCES = ["terrible", "bad", "okay", "good", "amazing"]
QUDS = ["quality", "arousal"]
PHIS = [step / 20 for step in range(1, 19)]

# The chance that a word is accepted for each quality, from one heart to five.
SEMANTICS = {
    "terrible": [0.95, 0.85, 0.02, 0.02, 0.02],
    "bad": [0.85, 0.95, 0.02, 0.02, 0.02],
    "okay": [0.02, 0.25, 0.95, 0.65, 0.35],
    "good": [0.02, 0.05, 0.55, 0.95, 0.93],
    "amazing": [0.02, 0.02, 0.02, 0.65, 0.95],
}
ALPHA = 10.0
VALUE_SCALE = 1.25


def meaning(utterance: str, quality: int, semantics: dict) -> bool:
    return flip(semantics[utterance][quality - 1])


@cache
def literal_listener(utterance: str, *, semantics: dict = SEMANTICS) -> Distribution:
    def model() -> dict:
        state = uniform_draw(STATES)
        condition(meaning(utterance, state["quality"], semantics))
        return state

    return Infer(model)


@cache
def speaker1(
    state: dict,
    qud: str,
    phi: float,
    *,
    alpha: float = ALPHA,
    value_scale: float = VALUE_SCALE,
    social_qud: str | None = None,
    semantics: dict = SEMANTICS,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, semantics=semantics)
        epistemic = marginalize(heard, qud).score(state[qud])
        social = expectation(marginalize(heard, social_qud or qud), lambda x: value_scale * x)
        factor(alpha * (phi * epistemic + (1 - phi) * social))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    value_scale: float = VALUE_SCALE,
    social_qud: str | None = None,
    semantics: dict = SEMANTICS,
    state_weights: Sequence[float] = (1, 1, 1, 1, 1),
    qud_weights: Sequence[float] = (1, 1),
) -> Distribution:
    def model() -> dict:
        state = categorical(state_weights, STATES)
        qud = categorical(qud_weights, QUDS)
        phi = uniform_draw(PHIS)
        speaker = speaker1(
            state,
            qud,
            phi,
            alpha=alpha,
            value_scale=value_scale,
            social_qud=social_qud,
            semantics=semantics,
        )
        observe(speaker, utterance)
        return {"state": state, "qud": qud, "phi": phi}

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="amazing")
