"""Comparison classes: a "tall" basketball player is tall for a person, a "short" one for a player.

After Tessler, Lopez-Brau and Goodman (2017), "Warm (for winter): Comparison class understanding in
vague language". The listener knows the person's group, and infers whether the speaker compared him
with that group or with people in general. Here the speaker's alternatives are the opposite word
and silence. Heights are in centimetres. The numbers are illustrative.
"""

from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    cache,
    condition,
    factor,
    flip,
    observe,
    sample,
    uniform_draw,
)

HEIGHTS = list(range(140, 213, 6))
THRESHOLDS = list(range(143, 212, 6))
UTTERANCES = ["tall", "short", "silence"]
GROUPS = {
    "people": {"mean": 176, "sd": 12},
    "gymnasts": {"mean": 156, "sd": 7},
    "runners": {"mean": 176, "sd": 7},
    "basketball players": {"mean": 196, "sd": 7},
}
ALPHA = 4.0


def meaning(utterance: str, height: int, threshold: int) -> bool:
    return {"tall": height > threshold, "short": height < threshold, "silence": True}[utterance]


@cache
def height_prior(group: str, *, groups: dict = GROUPS) -> Distribution:
    def model() -> int:
        height = uniform_draw(HEIGHTS)
        factor(-0.5 * ((height - groups[group]["mean"]) / groups[group]["sd"]) ** 2)
        return height

    return Infer(model)


@cache
def literal_listener(
    utterance: str, threshold: int, comparison: str, *, groups: dict = GROUPS
) -> Distribution:
    def model() -> int:
        height = sample(height_prior(comparison, groups=groups))
        condition(meaning(utterance, height, threshold))
        return height

    return Infer(model)


@cache
def speaker1(
    height: int, threshold: int, comparison: str, *, alpha: float = ALPHA, groups: dict = GROUPS
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, threshold, comparison, groups=groups)
        factor(alpha * heard.score(height))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    group: str,
    *,
    alpha: float = ALPHA,
    people_prior: float = 0.5,
    groups: dict = GROUPS,
) -> Distribution:
    def model() -> dict:
        height = sample(height_prior(group, groups=groups))
        threshold = uniform_draw(THRESHOLDS)
        comparison = "people" if flip(people_prior) else group
        observe(speaker1(height, threshold, comparison, alpha=alpha, groups=groups), utterance)
        return {"height": height, "comparison": comparison}

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="tall", group="basketball players")
