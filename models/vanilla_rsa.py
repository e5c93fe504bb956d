"""Vanilla RSA: in a reference game, "blue" points to the blue object that has no better name.

The model of Frank and Goodman (2012), "Predicting pragmatic reasoning in language games", with
the context, names and numbers of Michael Franke's worksheet "Vanilla RSA".

An object is named "colour_shape", and the speaker's words are the parts of those names. Variants:
    salience_prior=EMPIRICAL_SALIENCE               some objects catch the eye
    objects=[*OBJECTS, "red_triangle"]              another context
    semantics=lambda word, obj: 0.95 if applies(word, obj) else 0.05        noisy meanings
"""

from collections.abc import Callable, Sequence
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

OBJECTS = ["blue_circle", "green_square", "blue_square"]
EMPIRICAL_SALIENCE = [71, 139, 30]
ALPHA = 1.0
COST_ADJECTIVES = 0.1

# The chance that a word is accepted for an object.
Semantics = Callable[[str, str], float]


def applies(word: str, obj: str) -> float:
    return 1.0 if word in obj.split("_") else 0.0


def words_for(objects: Sequence[str]) -> list[str]:
    return sorted({word for obj in objects for word in obj.split("_")})


def is_adjective(word: str, objects: Sequence[str]) -> bool:
    return any(word in obj.split("_")[:-1] for obj in objects)


WORDS = words_for(OBJECTS)


@cache
def literal_listener(
    word: str, *, objects: Sequence[str] = OBJECTS, semantics: Semantics = applies
) -> Distribution:
    def model() -> str:
        obj = uniform_draw(objects)
        condition(flip(semantics(word, obj)))
        return obj

    return Infer(model)


@cache
def speaker1(
    obj: str,
    *,
    alpha: float = ALPHA,
    cost_adjectives: float = COST_ADJECTIVES,
    objects: Sequence[str] = OBJECTS,
    semantics: Semantics = applies,
) -> Distribution:
    def model() -> str:
        word = uniform_draw(words_for(objects))
        heard = literal_listener(word, objects=objects, semantics=semantics)
        cost = cost_adjectives if is_adjective(word, objects) else 0.0
        factor(alpha * (heard.score(obj) - cost))
        return word

    return Infer(model)


@cache
def pragmatic_listener(
    word: str,
    *,
    alpha: float = ALPHA,
    cost_adjectives: float = COST_ADJECTIVES,
    salience_prior: Sequence[float] | None = None,
    objects: Sequence[str] = OBJECTS,
    semantics: Semantics = applies,
) -> Distribution:
    def model() -> str:
        obj = categorical(salience_prior, objects)
        speaker = speaker1(
            obj, alpha=alpha, cost_adjectives=cost_adjectives, objects=objects, semantics=semantics
        )
        observe(speaker, word)
        return obj

    return Infer(model)


default_query = partial(pragmatic_listener, word="blue")
