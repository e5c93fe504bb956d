"""Metaphor: "John is a shark" says that John is a person, and a dangerous one.

After Kao, Bergen and Goodman (2014), "Formalizing the pragmatics of metaphor understanding". The
speaker wants to convey one feature, and `qud_weights` says which one she was probably asked about.
Here the features are independent within a category. The numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import Distribution, Infer, cache, categorical, factor, flip, observe, uniform_draw

CATEGORIES = ["person", "shark"]
FEATURES = ["dangerous", "mean", "sleek"]
# The share of each category that has each feature.
RATES = {
    "person": {"dangerous": 0.25, "mean": 0.3, "sleek": 0.4},
    "shark": {"dangerous": 0.95, "mean": 0.75, "sleek": 0.8},
}
ALPHA = 3.0


def member_of(category: str, rates: dict) -> dict:
    features = {feature: flip(rates[category][feature]) for feature in FEATURES}
    return {"category": category, **features}


@cache
def literal_listener(utterance: str, qud: str, *, rates: dict = RATES) -> Distribution:
    return Infer(lambda: member_of(utterance, rates)[qud])


@cache
def speaker1(john: dict, qud: str, *, alpha: float = ALPHA, rates: dict = RATES) -> Distribution:
    def model() -> str:
        utterance = uniform_draw(CATEGORIES)
        factor(alpha * literal_listener(utterance, qud, rates=rates).score(john[qud]))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: str,
    *,
    alpha: float = ALPHA,
    person_prior: float = 0.99,
    qud_weights: Sequence[float] = (1, 1, 1),
    rates: dict = RATES,
) -> Distribution:
    def model() -> dict:
        john = member_of("person" if flip(person_prior) else "shark", rates)
        qud = categorical(qud_weights, FEATURES)
        observe(speaker1(john, qud, alpha=alpha, rates=rates), utterance)
        return john

    return Infer(model)


default_query = partial(pragmatic_listener, utterance="shark")
