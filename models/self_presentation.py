"""Politeness and self-presentation: "it wasn't amazing" shows a wish to be both honest and kind.

After Yoon, Tessler, Goodman and Frank (2020), "Polite speech emerges from competing social goals".
`speaker1` trades truth (weight phi) against kindness. `speaker2` also cares which phi the listener
will think she has. States are ratings in hearts. The numbers are illustrative.
"""

from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    cache,
    condition,
    expectation,
    factor,
    flip,
    marginalize,
    observe,
    uniform_draw,
)

STATES = [0, 1, 2, 3]
PHIS = [step / 10 for step in range(1, 10)]
# The chance that an utterance is accepted for each state.
SEMANTICS = {
    "terrible": [0.95, 0.45, 0.02, 0.01],
    "bad": [0.95, 0.85, 0.05, 0.01],
    "good": [0.01, 0.05, 0.95, 0.95],
    "amazing": [0.01, 0.01, 0.15, 0.95],
    "not terrible": [0.1, 0.6, 0.9, 0.8],
    "not bad": [0.02, 0.2, 0.9, 0.8],
    "not good": [0.95, 0.9, 0.05, 0.02],
    "not amazing": [0.9, 0.95, 0.75, 0.02],
}
UTTERANCES = list(SEMANTICS)
ALPHA = 4.0
COST_NEGATION = 0.5


def cost(utterance: str, cost_negation: float) -> float:
    return cost_negation if utterance.startswith("not ") else 0.0


@cache
def literal_listener(utterance: str, *, semantics: dict = SEMANTICS) -> Distribution:
    def model() -> int:
        state = uniform_draw(STATES)
        condition(flip(semantics[utterance][state]))
        return state

    return Infer(model)


@cache
def speaker1(
    state: int,
    phi: float,
    *,
    alpha: float = ALPHA,
    cost_negation: float = COST_NEGATION,
    semantics: dict = SEMANTICS,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, semantics=semantics)
        utility = phi * heard.score(state) + (1 - phi) * expectation(heard)
        factor(alpha * utility - cost(utterance, cost_negation))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    cost_negation: float = COST_NEGATION,
    semantics: dict = SEMANTICS,
) -> Distribution:
    def model() -> dict:
        state, phi = uniform_draw(STATES), uniform_draw(PHIS)
        said = speaker1(state, phi, alpha=alpha, cost_negation=cost_negation, semantics=semantics)
        observe(said, utterance)
        return {"state": state, "phi": phi}

    return Infer(model)


@cache
def speaker2(
    state: int,
    phi: float,
    *,
    informative: float = 0.35,
    social: float = 0.1,
    presentational: float = 0.55,
    alpha: float = ALPHA,
    cost_negation: float = COST_NEGATION,
    semantics: dict = SEMANTICS,
) -> Distribution:
    """What is said by someone who wants to be seen as having this `phi`, one of `PHIS`."""

    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = pragmatic_listener(
            utterance, alpha=alpha, cost_negation=cost_negation, semantics=semantics
        )
        utility = (
            informative * marginalize(heard, "state").score(state)
            + social * expectation(heard, "state")
            + presentational * marginalize(heard, "phi").score(phi)
        )
        factor(alpha * utility - cost(utterance, cost_negation))
        return utterance

    return Infer(model)


default_query = partial(speaker2, state=0, phi=0.4)
