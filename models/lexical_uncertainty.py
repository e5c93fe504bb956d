"""Lexical uncertainty: "got the car to stop" suggests an unusual way, though it means "stopped".

After Bergen, Levy and Goodman (2016), "Pragmatic reasoning through semantic inference". The first
pragmatic listener is unsure whether the speaker uses each phrase in a narrower sense. That pairs
the costly phrase with the rare event, and deeper reasoning strengthens the pairing. The numbers
are illustrative.
"""

from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, flip, observe, uniform_draw

EVENTS = ["usual", "unusual"]
SENSES = [["usual", "unusual"], ["usual"], ["unusual"]]
UTTERANCES = ["stopped", "got to stop", "silence"]
COSTS = {"stopped": 1.0, "got to stop": 2.0, "silence": 5.0}
ALPHA = 3.0
USUAL_PRIOR = 0.8


def event_prior(usual_prior: float) -> str:
    return "usual" if flip(usual_prior) else "unusual"


def lexicon_prior() -> dict:
    return {"stopped": uniform_draw(SENSES), "got to stop": uniform_draw(SENSES), "silence": EVENTS}


@cache
def literal_listener(
    utterance: str, lexicon: dict, *, usual_prior: float = USUAL_PRIOR
) -> Distribution:
    def model() -> str:
        event = event_prior(usual_prior)
        condition(event in lexicon[utterance])
        return event

    return Infer(model)


@cache
def speaker(
    event: str,
    lexicon: dict | None,
    depth: int,
    *,
    alpha: float = ALPHA,
    usual_prior: float = USUAL_PRIOR,
    costs: dict = COSTS,
) -> Distribution:
    """The speaker at depth 1 has a lexicon. Deeper ones have none, and address `listener`."""

    def model() -> str:
        utterance = uniform_draw(UTTERANCES)
        if lexicon is not None:
            heard = literal_listener(utterance, lexicon, usual_prior=usual_prior)
        else:
            heard = listener(
                utterance, depth - 1, alpha=alpha, usual_prior=usual_prior, costs=costs
            )
        factor(alpha * (heard.score(event) - costs[utterance]))
        return utterance

    return Infer(model)


@cache
def listener(
    utterance: str,
    depth: int,
    *,
    alpha: float = ALPHA,
    usual_prior: float = USUAL_PRIOR,
    costs: dict = COSTS,
) -> Distribution:
    def model() -> str:
        event = event_prior(usual_prior)
        lexicon = lexicon_prior() if depth == 1 else None
        said = speaker(event, lexicon, depth, alpha=alpha, usual_prior=usual_prior, costs=costs)
        observe(said, utterance)
        return event

    return Infer(model)


default_query = partial(listener, utterance="got to stop", depth=4)
