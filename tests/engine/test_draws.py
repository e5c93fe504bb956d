"""Each draw has its distribution, inside `Infer` and outside, and outcomes merge by contents."""

import math
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from rsa_ppl import (
    Delta,
    ModelError,
    binomial,
    categorical,
    condition,
    discrete,
    flip,
    random_integer,
    sample,
    seed,
    uniform_draw,
)

DRAWS = [
    (lambda: flip(0.2), {True: 0.2, False: 0.8}),
    (lambda: flip(0), {False: 1}),
    (lambda: uniform_draw("bab"), {"b": 2 / 3, "a": 1 / 3}),
    (lambda: uniform_draw({"b", "a"}), {"a": 0.5, "b": 0.5}),
    (lambda: categorical([3, 0, 1], "cba"), {"c": 0.75, "a": 0.25}),
    (lambda: categorical(vs=np.array([2, 1])), {2: 0.5, 1: 0.5}),
    (lambda: discrete([0, 1, 4]), {1: 0.2, 2: 0.8}),
    (lambda: random_integer(3), dict.fromkeys(range(3), 1 / 3)),
    (lambda: binomial(0.3, 3), dict(enumerate(stats.binom.pmf(range(4), 3, 0.3)))),
    (lambda: binomial(1, 3), {3: 1}),
    (lambda: sample(Delta(None)), {None: 1}),
]


@pytest.fixture(autouse=True)
def seeded():
    seed(0)
    yield
    seed(None)


@pytest.mark.parametrize(("draw", "expected"), DRAWS)
def test_exact_distribution_with_its_order_and_types(infer, draw, expected):
    dist = infer(draw)
    assert repr(dist.support()) == repr(list(expected))
    np.testing.assert_allclose(dist.probabilities(), list(expected.values()), rtol=1e-13)


@pytest.mark.parametrize(("draw", "expected"), DRAWS)
def test_frequencies_outside_infer(draw, expected):
    counts = Counter(draw() for _ in range(2000))
    assert {value: n / 2000 for value, n in counts.items()} == pytest.approx(expected, abs=0.04)


def test_a_seed_repeats_the_draws_and_exact_queries_use_none_of_them(infer):
    def draws(number, between=lambda: None):
        seed(number)
        between()
        return [random_integer(1000) for _ in range(5)]

    assert draws(1) == draws(1, lambda: infer(flip)) != draws(2)


@dataclass
class Record:
    n: float


class Plain:
    def __init__(self, n):
        self.n = n


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        (1, np.float64(1), True),
        (True, np.True_, True),
        (math.nan, float("nan"), True),
        ({"a": 1, "b": [2]}, {"b": [2.0], "a": 1}, True),
        ({1, 2}, frozenset([2, 1]), True),
        (Record(1), Record(1.0), True),
        (Plain(1), Plain(1), True),
        (np.array([1, 2]), np.array([1.0, 2.0]), True),
        ({"a": True}, {"a": 1}, False),
        ([1, 2], (1, 2), False),
        (Record(1), Plain(1), False),
        (0.1 + 0.2, 0.3, False),
        (2**53 + 1, float(2**53), False),
        (lambda: 0, lambda: 0, False),
    ],
)
def test_equality_of_outcomes(infer, first, second, equal):
    dist = infer(lambda: first if flip(0.25) else second)
    assert [type(value) for value in dist.support()] == [type(first), type(second)][: 2 - equal]
    assert [dist.prob(first), dist.prob(second)] == pytest.approx([1, 1] if equal else [0.25, 0.75])


def test_nonlocal_within_a_world_is_fine_and_across_worlds_is_refused(infer):
    def counter():
        count = 0

        def bump():
            nonlocal count
            count += 1 + flip(0.25)
            return count

        return bump

    def model():
        bump = counter()
        return bump() and bump()

    assert [infer(model).prob(n) for n in (2, 3, 4)] == pytest.approx([9 / 16, 6 / 16, 1 / 16])
    with pytest.raises(ModelError, match="did not create"):
        infer(counter())


def test_a_generator_that_a_world_makes_for_itself_is_ordinary_code(infer):
    def model():
        stream = random.Random(7)
        return [stream.randrange(100) for _ in range(1 + flip())]

    stream = random.Random(7)
    numbers = [stream.randrange(100), stream.randrange(100)]
    assert infer(model).support() == [numbers, numbers[:1]]


def test_random_is_not_enumerated(infer):
    def model():
        n = random_integer(3)
        condition(n + random.random() < 2)
        return n

    assert infer(model).support() == [0, 1]


def test_draws_that_depend_on_random_are_refused(infer):
    def model():
        return flip(), flip(), random_integer(random.randrange(2, 1000))

    random.seed(0)
    with pytest.raises(ModelError, match="random numbers"):
        infer(model)
