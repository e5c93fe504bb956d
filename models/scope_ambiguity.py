"""Scope ambiguity: does "every horse didn't jump" mean that none did, or that not all did?

After Savinelli, Scontras and Pearl (2017), "Modeling scope ambiguity resolution as pragmatic
inference: Formalizing differences in child and adult behavior". `speaker2` predicts truth-value
judgements: she accepts the sentence, when only some horses jumped, more readily if the question is
whether all did or if success was expected. The numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    binomial,
    cache,
    categorical,
    condition,
    factor,
    flip,
    marginalize,
    observe,
    uniform_draw,
)

HORSES = 3
UTTERANCES = ["every-not", "silence"]
QUDS = ["how many?", "all?", "none?"]
QUD_WEIGHTS = [1, 1, 1]
ALPHA = 1.0
SUCCESS_RATE = 0.5
INVERSE_PRIOR = 0.5


def meaning(utterance: str, jumped: int, scope: str) -> bool:
    readings = {"surface": jumped == 0, "inverse": jumped < HORSES}
    return {"every-not": readings[scope], "silence": True}[utterance]


def answer(qud: str, jumped: int) -> object:
    return {"how many?": jumped, "all?": jumped == HORSES, "none?": jumped == 0}[qud]


@cache
def literal_listener(utterance: str, scope: str, qud: str) -> Distribution:
    def model() -> object:
        jumped = uniform_draw(range(HORSES + 1))
        condition(meaning(utterance, jumped, scope))
        return answer(qud, jumped)

    return Infer(model)


@cache
def speaker1(jumped: int, scope: str, qud: str, *, alpha: float = ALPHA) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        factor(alpha * literal_listener(utterance, scope, qud).score(answer(qud, jumped)))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    success_rate: float = SUCCESS_RATE,
    inverse_prior: float = INVERSE_PRIOR,
    qud_weights: Sequence[float] = QUD_WEIGHTS,
) -> Distribution:
    def model() -> dict:
        jumped = binomial(success_rate, HORSES)
        scope = "inverse" if flip(inverse_prior) else "surface"
        qud = categorical(qud_weights, QUDS)
        observe(speaker1(jumped, scope, qud, alpha=alpha), utterance)
        return {"jumped": jumped, "scope": scope}

    return Infer(model)


@cache
def speaker2(
    jumped: int,
    *,
    alpha: float = ALPHA,
    success_rate: float = SUCCESS_RATE,
    inverse_prior: float = INVERSE_PRIOR,
    qud_weights: Sequence[float] = QUD_WEIGHTS,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = pragmatic_listener(
            utterance,
            alpha=alpha,
            success_rate=success_rate,
            inverse_prior=inverse_prior,
            qud_weights=qud_weights,
        )
        observe(marginalize(heard, "jumped"), jumped)
        return utterance

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="every-not")
