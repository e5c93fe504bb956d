"""Gradable adjectives: "tall" has no fixed threshold, yet it conveys well above average height.

After Lassiter and Goodman (2013), "Context, scale structure, and statistics in the interpretation
of positive-form adjectives". The listener infers the height and the threshold together: a low one
would make the word not worth its cost, a high one would make it improbable. Heights are in
centimetres, and the only alternative is silence. The numbers are illustrative.
"""

from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, observe, sample, uniform_draw

HEIGHTS = list(range(146, 201, 3))
UTTERANCES = ["tall", "silence"]
MEAN = 170.0
SD = 8.0
ALPHA = 4.0
COST = 1.0


def meaning(utterance: str, height: int, threshold: int) -> bool:
    return {"tall": height >= threshold, "silence": True}[utterance]


@cache
def height_prior(*, mean: float = MEAN, sd: float = SD) -> Distribution:
    def model() -> int:
        height = uniform_draw(HEIGHTS)
        factor(-0.5 * ((height - mean) / sd) ** 2)
        return height

    return Infer(model)


@cache
def literal_listener(
    utterance: str, threshold: int, *, mean: float = MEAN, sd: float = SD
) -> Distribution:
    def model() -> int:
        height = sample(height_prior(mean=mean, sd=sd))
        condition(meaning(utterance, height, threshold))
        return height

    return Infer(model)


@cache
def speaker1(
    height: int,
    threshold: int,
    *,
    alpha: float = ALPHA,
    cost: float = COST,
    mean: float = MEAN,
    sd: float = SD,
) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        heard = literal_listener(utterance, threshold, mean=mean, sd=sd)
        factor(alpha * (heard.score(height) - (cost if utterance == "tall" else 0.0)))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str, *, alpha: float = ALPHA, cost: float = COST, mean: float = MEAN, sd: float = SD
) -> Distribution:
    def model() -> dict:
        height = sample(height_prior(mean=mean, sd=sd))
        threshold = uniform_draw(HEIGHTS)
        observe(speaker1(height, threshold, alpha=alpha, cost=cost, mean=mean, sd=sd), utterance)
        return {"height": height, "threshold": threshold}

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="tall")
