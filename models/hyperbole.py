"""Hyperbole: "the kettle cost 10,000 dollars" means that it was dear and the buyer is annoyed.

After Kao, Wu, Bergen and Goodman (2014), "Nonliteral understanding of number words". The speaker
may care about the price, exact or rough, about her feeling, or about both. Sharp numbers cost more
to say, so round ones are heard as approximate. The numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import (
    Distribution,
    Infer,
    cache,
    categorical,
    condition,
    factor,
    flip,
    observe,
    uniform_draw,
)

PRICES = [50, 51, 500, 501, 1000, 1001, 5000, 5001, 10000, 10001]
PRICE_WEIGHTS = [450, 400, 50, 45, 20, 18, 2, 2, 1, 1]
# The chance that a buyer is annoyed, by rough price.
ANNOYANCE = {50: 0.3, 500: 0.8, 1000: 0.9, 5000: 0.95, 10000: 0.99}
QUDS = ["price", "rough price", "feeling", "price and feeling", "rough price and feeling"]
ALPHA = 1.0
COST_SHARP = 1.0


def state_prior(price_weights: Sequence[float]) -> dict:
    price = categorical(price_weights, PRICES)
    return {"price": price, "annoyed": flip(ANNOYANCE[round(price, -1)])}


def answer(qud: str, state: dict) -> object:
    price, rough, annoyed = state["price"], round(state["price"], -1), state["annoyed"]
    return {
        "price": price,
        "rough price": rough,
        "feeling": annoyed,
        "price and feeling": (price, annoyed),
        "rough price and feeling": (rough, annoyed),
    }[qud]


@cache
def literal_listener(utterance: int, qud: str) -> Distribution:
    def model() -> object:
        state = state_prior(PRICE_WEIGHTS)
        condition(state["price"] == utterance)
        return answer(qud, state)

    return Infer(model)


@cache
def speaker1(
    state: dict, qud: str, *, alpha: float = ALPHA, cost_sharp: float = COST_SHARP
) -> Distribution:
    def model() -> int:
        utterance = uniform_draw(PRICES)
        cost = cost_sharp if utterance % 10 else 0.0
        factor(alpha * (literal_listener(utterance, qud).score(answer(qud, state)) - cost))
        return utterance

    return Infer(model)


@cache
def pragmatic_listener(
    utterance: int,
    *,
    alpha: float = ALPHA,
    cost_sharp: float = COST_SHARP,
    price_weights: Sequence[float] = PRICE_WEIGHTS,
    qud_weights: Sequence[float] = (1, 1, 1, 1, 1),
) -> Distribution:
    def model() -> dict:
        state = state_prior(price_weights)
        qud = categorical(qud_weights, QUDS)
        observe(speaker1(state, qud, alpha=alpha, cost_sharp=cost_sharp), utterance)
        return state

    return Infer(model)


default_query = partial(pragmatic_listener, utterance=10000)
