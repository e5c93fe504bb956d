"""Generics: "mosquitoes carry malaria" is accepted though few do, and "birds are female" is not.

After Tessler and Goodman (2019), "The language of generalization". A generic says that the
prevalence, here a percentage from 0 to 95 in steps of 5, is above an unknown threshold. It is worth
saying when the kind has the feature more than kinds usually do. The numbers are illustrative.
"""

import math
from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, flip, sample, uniform_draw

PREVALENCES = list(range(5, 100, 5))
THRESHOLDS = list(range(0, 100, 5))
UTTERANCES = ["generic", "silence"]
# The share of kinds that have a feature at all, and its Beta(a, b) prevalence in those that do.
FEATURES = {
    "carry malaria": {"present": 0.05, "a": 2, "b": 18},
    "lay eggs": {"present": 0.3, "a": 10, "b": 10},
    "are female": {"present": 0.99, "a": 40, "b": 40},
    "have wings": {"present": 0.4, "a": 18, "b": 1},
}
ALPHA = 2.0


def meaning(utterance: str, prevalence: int, threshold: int) -> bool:
    return {"generic": prevalence > threshold, "silence": True}[utterance]


@cache
def prevalence_if_present(a: float, b: float) -> Distribution:
    def model() -> int:
        prevalence = uniform_draw(PREVALENCES)
        factor((a - 1) * math.log(prevalence) + (b - 1) * math.log(100 - prevalence))
        return prevalence

    return Infer(model)


@cache
def literal_listener(utterance: str, feature: str, *, features: dict = FEATURES) -> Distribution:
    def model() -> int:
        prior = features[feature]
        present = flip(prior["present"])
        prevalence = sample(prevalence_if_present(prior["a"], prior["b"])) if present else 0
        threshold = uniform_draw(THRESHOLDS)
        condition(meaning(utterance, prevalence, threshold))
        return prevalence

    return Infer(model)


@cache
def speaker1(
    prevalence: int,
    feature: str,
    *,
    alpha: float = ALPHA,
    cost: float = 0.0,
    features: dict = FEATURES,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, feature, features=features)
        factor(alpha * (heard.score(prevalence) - (cost if utterance == "generic" else 0.0)))
        return utterance

    return Infer(model)


default_query = partial(speaker1, prevalence=5, feature="carry malaria")
