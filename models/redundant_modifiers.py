"""Redundant modifiers: people say "small blue pin" where "small pin" would do.

The model of Degen, Hawkins, Graf, Kreiss and Goodman (2020), "When redundancy is useful: A Bayesian
approach to 'overinformative' referring expressions". Meanings are continuous, and colour words are
more reliable than size words, so a redundant colour adds more than a redundant size. The parameters
are the paper's estimates for Experiment 1, where alpha is called beta. The scene is illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import Distribution, Infer, cache, factor, uniform_draw

SIZES = ["small", "big"]
SCENE = ["small blue", "big blue", "big red"]
SIZE_VALUE = 0.79
COLOR_VALUE = 0.88


def descriptions(scene: Sequence[str]) -> list[str]:
    return sorted({utterance for obj in scene for utterance in [obj, *obj.split()]})


def meaning(utterance: str, obj: str, size_value: float, color_value: float) -> float:
    value = 1.0
    for word in utterance.split():
        reliability = size_value if word in SIZES else color_value
        value = value * (reliability if word in obj.split() else 1 - reliability)
    return value


@cache
def literal_listener(
    utterance: str,
    *,
    size_value: float = SIZE_VALUE,
    color_value: float = COLOR_VALUE,
    scene: Sequence[str] = SCENE,
) -> Distribution:
    def model() -> str:
        obj = uniform_draw(scene)
        factor(meaning(utterance, obj, size_value, color_value))  # The weight is exp(meaning).
        return obj

    return Infer(model)


@cache
def speaker1(
    obj: str,
    *,
    alpha: float = 31.4,
    cost_size: float = 0.02,
    cost_color: float = 0.03,
    size_value: float = SIZE_VALUE,
    color_value: float = COLOR_VALUE,
    scene: Sequence[str] = SCENE,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(descriptions(scene))
        heard = literal_listener(
            utterance, size_value=size_value, color_value=color_value, scene=scene
        )
        cost = sum([cost_size if word in SIZES else cost_color for word in utterance.split()])
        factor(alpha * heard.score(obj) - cost)
        return utterance

    return Infer(model)


default_query = partial(speaker1, obj="small blue")
