"""Implicature and knowledge: "some" stops meaning "not all" if the speaker has not seen them all.

After Goodman and Stuhlmüller (2013), "Knowledge and implicature: Modeling language understanding
as social cognition". The speaker looks at `access` of the apples and brings the listener's belief
close to her own. Here she may also stay silent, at a cost. The numbers are illustrative.
"""

from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    binomial,
    cache,
    condition,
    factor,
    kl_divergence,
    observe,
    uniform_draw,
)

UTTERANCES = ["none", "some", "all", "silence"]
APPLES = 3
BASE_RATE = 0.6
ALPHA = 3.0
COST_SILENCE = 1.0


def meaning(utterance: str, red: int) -> bool:
    return {"none": red == 0, "some": red > 0, "all": red == APPLES, "silence": True}[utterance]


@cache
def belief(seen_red: int, access: int, *, base_rate: float = BASE_RATE) -> Distribution:
    """How many apples are red in all, for someone who has looked at `access` of them."""
    return Infer(lambda: seen_red + binomial(base_rate, APPLES - access))


@cache
def literal_listener(utterance: str, *, base_rate: float = BASE_RATE) -> Distribution:
    def model() -> int:
        red = binomial(base_rate, APPLES)
        condition(meaning(utterance, red))
        return red

    return Infer(model)


@cache
def speaker1(
    seen_red: int,
    access: int,
    *,
    alpha: float = ALPHA,
    cost_silence: float = COST_SILENCE,
    base_rate: float = BASE_RATE,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        believed = belief(seen_red, access, base_rate=base_rate)
        heard = literal_listener(utterance, base_rate=base_rate)
        cost = cost_silence if utterance == "silence" else 0.0
        factor(-alpha * (kl_divergence(believed, heard) + cost))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    access: int,
    *,
    alpha: float = ALPHA,
    cost_silence: float = COST_SILENCE,
    base_rate: float = BASE_RATE,
) -> Distribution:
    def model() -> int:
        seen_red = binomial(base_rate, access)
        speaker = speaker1(
            seen_red, access, alpha=alpha, cost_silence=cost_silence, base_rate=base_rate
        )
        observe(speaker, utterance)
        return seen_red + binomial(base_rate, APPLES - access)

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="some", access=2)
