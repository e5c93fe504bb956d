"""The model that the benchmark times: hyperbole about one of `SIZE` prices, with a lexical halo.

It has the form of Kao, Wu, Bergen and Goodman (2014), with illustrative numbers.
"""

import math

from rsa_ppl import Infer, cache, categorical, factor, flip, marginalize, observe, uniform_draw

SIZE = 10
QUDS = ["price", "annoyed"]


def draw_state():
    price = categorical([1 / (1 + p) for p in range(SIZE)], range(SIZE))
    return {"price": price, "annoyed": flip((price + 1) / (SIZE + 1))}


@cache
def literal_listener(utterance):
    def model():
        state = draw_state()
        factor(-abs(state["price"] - utterance))
        return state

    return Infer(model)


@cache
def speaker(state, qud, alpha=2.0):
    def model():
        utterance = uniform_draw(range(SIZE))
        cost = 0 if utterance % 5 == 0 else math.log(2)
        factor(alpha * (marginalize(literal_listener(utterance), qud).score(state[qud]) - cost))
        return utterance

    return Infer(model)


def hearing(utterance, alpha=2.0):
    def model():
        state, qud = draw_state(), uniform_draw(QUDS)
        observe(speaker(state, qud, alpha), utterance)
        return {"price": state["price"], "annoyed": state["annoyed"], "qud": qud}

    return model


@cache
def listener(utterance, alpha=2.0):
    return Infer(hearing(utterance, alpha))


def default_query():
    return listener(5)
