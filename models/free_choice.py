"""Free choice: "you may take an apple or a pear" lets you take either, by iterated best response.

After Franke (2011), "Quantity implicatures, exhaustive interpretation, and rational conversation".
Agents maximise and split ties evenly. A message that no speaker would send is taken literally. A
state is what is allowed, and the prior is flat. The model has no numbers.
"""

from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, maximize, observe, uniform_draw

STATES = ["only apple", "only pear", "either"]
# The states in which each message is true.
MEANINGS = {
    "may apple": ["only apple", "either"],
    "may pear": ["only pear", "either"],
    "may apple or pear": STATES,
}


@cache
def literal_listener(message: str) -> Distribution:
    return Infer(lambda: uniform_draw(MEANINGS[message]))


@cache
def speaker(state: str, depth: int) -> Distribution:
    def model() -> str:
        message = uniform_draw(list(MEANINGS))
        condition(state in MEANINGS[message])
        factor(listener(message, depth - 1).prob(state))  # The chance of being understood.
        return message

    return maximize(model)


@cache
def listener(message: str, depth: int) -> Distribution:
    if depth == 0 or all(speaker(state, depth).prob(message) == 0 for state in STATES):
        return literal_listener(message)

    def model() -> str:
        state = uniform_draw(STATES)
        observe(speaker(state, depth), message)
        return state

    return maximize(model)


default_query = partial(listener, message="may apple or pear", depth=2)
