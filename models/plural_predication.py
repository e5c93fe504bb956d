"""Plural predication: are "the boxes heavy" each, or together? It depends on what is predictable.

After Scontras and Goodman (2017), "Resolving uncertainty in plural predication". The total is
judged with Gaussian `noise`, and the more there is, the less use the collective reading has. Here
the speaker knows the weight of every box. The numbers are illustrative.
"""

import math
from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, flip, observe, uniform_draw

BOXES = 3
WEIGHTS = [2, 4]
TOTAL_THRESHOLDS = [5, 7, 9, 11]
UTTERANCES = ["heavy", "each heavy", "heavy together", "silence"]
COSTS = {"heavy": 1.0, "each heavy": 2.0, "heavy together": 2.0, "silence": 0.0}
ALPHA = 3.0
NOISE = 1.0


def boxes_prior() -> list[int]:
    return sorted([uniform_draw(WEIGHTS) for _ in range(BOXES)])


def meaning(utterance: str, boxes: list[int], reading: str, thresholds: dict, noise: float) -> bool:
    each = min(boxes) >= thresholds["each"]
    together = flip(0.5 * math.erfc((thresholds["total"] - sum(boxes)) / (noise * math.sqrt(2))))
    bare = {"distributive": each, "collective": together}[reading]
    meanings = {"heavy": bare, "each heavy": each, "heavy together": together, "silence": True}
    return meanings[utterance]


@cache
def literal_listener(
    utterance: str, reading: str, thresholds: dict, *, noise: float = NOISE
) -> Distribution:
    def model() -> list[int]:
        boxes = boxes_prior()
        condition(meaning(utterance, boxes, reading, thresholds, noise))
        return boxes

    return Infer(model)


@cache
def speaker1(
    boxes: list[int],
    reading: str,
    thresholds: dict,
    *,
    alpha: float = ALPHA,
    noise: float = NOISE,
    costs: dict = COSTS,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, reading, thresholds, noise=noise)
        factor(alpha * (heard.score(boxes) - costs[utterance]))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    noise: float = NOISE,
    collective_prior: float = 0.5,
    costs: dict = COSTS,
) -> Distribution:
    def model() -> dict:
        boxes = boxes_prior()
        reading = "collective" if flip(collective_prior) else "distributive"
        thresholds = {"each": uniform_draw(WEIGHTS), "total": uniform_draw(TOTAL_THRESHOLDS)}
        speaker = speaker1(boxes, reading, thresholds, alpha=alpha, noise=noise, costs=costs)
        observe(speaker, utterance)
        return {"total": sum(boxes), "reading": reading}

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="heavy")
