"""Irony: where the weather is nearly always fine, "the weather is terrible" means it is amazing.

After Kao and Goodman (2015), "Let's talk (ironically) about the weather: Modeling verbal irony".
The two extremes stir equally strong feelings, so a speaker who cares only about arousal can use
either. With `qud_weights=[1, 1, 0]` no such speaker exists. The numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import Distribution, Infer, cache, categorical, factor, flip, observe, uniform_draw

WEATHERS = ["terrible", "bad", "okay", "good", "amazing"]
# The chances that each weather makes someone feel good, and feel strongly.
POSITIVE = {"terrible": 0.01, "bad": 0.1, "okay": 0.5, "good": 0.9, "amazing": 0.99}
AROUSED = {"terrible": 0.9, "bad": 0.3, "okay": 0.1, "good": 0.3, "amazing": 0.9}
QUDS = ["weather", "valence", "arousal"]
ALPHA = 1.0


def state_given(weather: str) -> dict:
    return {
        "weather": weather,
        "valence": "positive" if flip(POSITIVE[weather]) else "negative",
        "arousal": "high" if flip(AROUSED[weather]) else "low",
    }


@cache
def literal_listener(utterance: str, qud: str) -> Distribution:
    return Infer(lambda: state_given(utterance)[qud])


@cache
def speaker1(state: dict, qud: str, *, alpha: float = ALPHA) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(WEATHERS)
        factor(alpha * literal_listener(utterance, qud).score(state[qud]))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    weather_weights: Sequence[float] = (1, 3, 16, 30, 50),
    qud_weights: Sequence[float] = (1, 1, 1),
) -> Distribution:
    def model() -> dict:
        state = state_given(categorical(weather_weights, WEATHERS))
        qud = categorical(qud_weights, QUDS)
        observe(speaker1(state, qud, alpha=alpha), utterance)
        return state

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="terrible")
