"""Scalar implicature: "some of the apples are red" suggests that not all of them are.

The case of a fully informed speaker in Goodman and Stuhlmüller (2013), "Knowledge and implicature:
Modeling language understanding as social cognition". The numbers are illustrative.
"""

from functools import partial

from rsa_ppl import Distribution, Infer, binomial, cache, condition, factor, observe, uniform_draw

UTTERANCES = ["none", "some", "all"]
APPLES = 3
BASE_RATE = 0.5
ALPHA = 1.0


def meaning(utterance: str, red: int, apples: int) -> bool:
    return {"none": red == 0, "some": red > 0, "all": red == apples}[utterance]


@cache
def literal_listener(
    utterance: str, *, base_rate: float = BASE_RATE, apples: int = APPLES
) -> Distribution:
    def model() -> int:
        red = binomial(base_rate, apples)
        condition(meaning(utterance, red, apples))
        return red

    return Infer(model)


@cache
def speaker1(
    red: int, *, alpha: float = ALPHA, base_rate: float = BASE_RATE, apples: int = APPLES
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, base_rate=base_rate, apples=apples)
        factor(alpha * heard.score(red))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str, *, alpha: float = ALPHA, base_rate: float = BASE_RATE, apples: int = APPLES
) -> Distribution:
    def model() -> int:
        red = binomial(base_rate, apples)
        observe(speaker1(red, alpha=alpha, base_rate=base_rate, apples=apples), utterance)
        return red

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="some")
