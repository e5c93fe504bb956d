"""Recursion to any depth: a word that leaves the first pragmatic listener torn is clear later on.

After Frank, Gómez Emilsson, Peloquin, Goodman and Potts (2016), "Rational speech act models of
pragmatic reasoning in reference games". The listener at depth 0 is literal, and each deeper one
reasons about a speaker who addresses the one before. The game and the numbers are illustrative.
"""

from collections.abc import Sequence
from functools import partial

from rsa_ppl import Distribution, Infer, cache, condition, factor, observe, uniform_draw

# A face is named by what it wears.
FACES = ["hat", "hat glasses", "glasses scarf", "scarf beard"]
ALPHA = 1.0


def words_for(faces: Sequence[str]) -> list[str]:
    return sorted({word for face in faces for word in face.split()})


@cache
def listener(
    word: str, depth: int, *, alpha: float = ALPHA, faces: Sequence[str] = FACES
) -> Distribution:
    def model() -> str:
        face = uniform_draw(faces)
        if depth == 0:
            condition(word in face.split())
        else:
            observe(speaker(face, depth, alpha=alpha, faces=faces), word)
        return face

    return Infer(model)


@cache
def speaker(
    face: str, depth: int, *, alpha: float = ALPHA, faces: Sequence[str] = FACES
) -> Distribution:
    def model() -> str:
        word = uniform_draw(words_for(faces))
        factor(alpha * listener(word, depth - 1, alpha=alpha, faces=faces).score(face))
        return word

    return Infer(model)


default_query = partial(listener, word="glasses", depth=10)
