"""Questions and answers: one who asks for "the dog", and not "the dalmatian", wants the poodle.

After Hawkins, Stuhlmüller, Degen and Goodman (2015), "Why do you ask? Good questions provoke
informative answers". Animals are hidden behind gates. The questioner is after one of them and has
only four labels, so she picks the question whose answer should teach her most. The pragmatic
answerer infers her goal from that choice. The numbers are illustrative.
"""

from functools import partial
from itertools import permutations

from rsa_ppl import (
    Distribution,
    Infer,
    cache,
    condition,
    expectation,
    factor,
    kl_divergence,
    observe,
    sample,
    uniform_draw,
)

ANIMALS = ["dalmatian", "poodle", "cat", "whale"]
LABELS = {"dalmatian": ANIMALS[:1], "dog": ANIMALS[:2], "pet": ANIMALS[:3], "animal": ANIMALS}
WORLDS = [dict(zip(ANIMALS, gates)) for gates in permutations([1, 2, 3, 4])]
ALPHA_ANSWER = 3.0
ALPHA_QUESTION = 10.0


@cache
def interpreter(answer: dict | None, goal: str) -> Distribution:
    """The gate of the animal `goal`, after an answer or before any."""

    def model() -> int:
        world = uniform_draw(WORLDS)
        condition(answer is None or world[answer["animal"]] == answer["gate"])
        return world[goal]

    return Infer(model)


@cache
def informant(goal: str, world: dict, *, alpha_answer: float = ALPHA_ANSWER) -> Distribution:
    """The true answer of someone who knows the goal."""

    def model() -> dict:
        animal = uniform_draw(ANIMALS)
        answer = {"animal": animal, "gate": world[animal]}
        factor(alpha_answer * interpreter(answer, goal).score(world[goal]))
        return answer

    return Infer(model)


@cache
def literal_answerer(
    question: str, world: dict, *, alpha_answer: float = ALPHA_ANSWER
) -> Distribution:
    def model() -> dict:
        goal = uniform_draw(LABELS[question])
        return sample(informant(goal, world, alpha_answer=alpha_answer))

    return Infer(model)


@cache
def expected_answer(question: str, *, alpha_answer: float = ALPHA_ANSWER) -> Distribution:
    def model() -> dict:
        return sample(literal_answerer(question, uniform_draw(WORLDS), alpha_answer=alpha_answer))

    return Infer(model)


@cache
def questioner(
    goal: str, *, alpha_question: float = ALPHA_QUESTION, alpha_answer: float = ALPHA_ANSWER
) -> Distribution:
    def gain(answer: dict) -> float:
        return kl_divergence(interpreter(answer, goal), interpreter(None, goal))

    def model() -> str:
        question = uniform_draw(list(LABELS))
        answers = expected_answer(question, alpha_answer=alpha_answer)
        factor(alpha_question * expectation(answers, gain))
        return question

    return Infer(model)


@cache
def pragmatic_answerer(
    question: str,
    world: dict = WORLDS[0],
    *,
    alpha_question: float = ALPHA_QUESTION,
    alpha_answer: float = ALPHA_ANSWER,
) -> Distribution:
    def model() -> dict:
        goal = uniform_draw(ANIMALS)
        asked = questioner(goal, alpha_question=alpha_question, alpha_answer=alpha_answer)
        observe(asked, question)
        return sample(informant(goal, world, alpha_answer=alpha_answer))

    return Infer(model)


default_query = partial(pragmatic_answerer, question="dog")
