"""Incremental production: choosing word by word favours adjectives that come before the noun.

After Cohn-Gordon, Goodman and Potts (2019), "An incremental iterated response model of pragmatics".
An unfinished phrase fits an object as often as its completions do. "Red" is informative at the
start of a phrase, and idle once "dress" has settled the matter: to see a language with the noun
first, pass `phrases=["dress", "dress red", "hat", "hat blue"]`. The numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, sample, uniform_draw

OBJECTS = ["red dress", "blue hat"]
PHRASES = ["dress", "red dress", "hat", "blue hat"]
STOP = "."
ALPHA = 1.0
COST_WORD = 1.0


def completions(said: tuple, phrases: Sequence[str]) -> list[tuple]:
    finished = [(*phrase.split(), STOP) for phrase in phrases]
    return [words for words in finished if words[: len(said)] == said]


def next_words(said: tuple, phrases: Sequence[str]) -> list[str]:
    return sorted({words[len(said)] for words in completions(said, phrases)})


def meaning(words: tuple, obj: str) -> bool:
    return set(words) <= {*obj.split(), STOP}


@cache
def literal_listener(
    said: tuple, *, objects: Sequence[str] = OBJECTS, phrases: Sequence[str] = PHRASES
) -> Distribution:
    def model() -> str:
        obj = uniform_draw(objects)
        condition(meaning(uniform_draw(completions(said, phrases)), obj))
        return obj

    return Infer(model)


@cache
def word_speaker(
    obj: str,
    said: tuple,
    *,
    alpha: float = ALPHA,
    cost_word: float = COST_WORD,
    objects: Sequence[str] = OBJECTS,
    phrases: Sequence[str] = PHRASES,
) -> Distribution:
    def model() -> str:
        word = uniform_draw(next_words(said, phrases))
        heard = literal_listener((*said, word), objects=objects, phrases=phrases)
        factor(alpha * (heard.score(obj) - (0.0 if word == STOP else cost_word)))
        return word

    return Infer(model)


@cache
def phrase_speaker(
    obj: str,
    said: tuple = (),
    *,
    alpha: float = ALPHA,
    cost_word: float = COST_WORD,
    objects: Sequence[str] = OBJECTS,
    phrases: Sequence[str] = PHRASES,
) -> Distribution:
    """The whole phrase, of which the words `said` are already out."""
    options: dict = {"alpha": alpha, "cost_word": cost_word, "objects": objects, "phrases": phrases}

    def model() -> str:
        word = sample(word_speaker(obj, said, **options))
        if word == STOP:
            return " ".join(said)
        return sample(phrase_speaker(obj, (*said, word), **options))

    return Infer(model)


default_query = partial(phrase_speaker, obj="red dress")
