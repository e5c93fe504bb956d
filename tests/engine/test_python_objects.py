"""Functions, generators and the user's own classes mean in a model what they mean in Python."""

import copy
import itertools
import operator
from collections import Counter, defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

from rsa_ppl import (
    Categorical,
    ModelError,
    cache,
    condition,
    factor,
    flip,
    mem,
    random_integer,
    sample,
    uniform_draw,
)


def functions_as_keys(n, m):
    def low():
        return n

    def high():
        return n + 1

    chosen = [low, high, low][m]
    return {low: "low", high: "high"}[chosen], chosen == low, chosen in [high]


def generator_of_lambdas(n, m):
    return [f() for f in (lambda: k + n for k in range(3))][m]  # noqa: B023


def generator_of_generators(n, m):
    return [sum(row) for row in ((k * j + n for j in range(3)) for k in range(3))][m]


def lambdas_of_a_ragged_comprehension(n, m):
    return sum(f() for f in [lambda: k for k in range(n + 1)]) + m  # noqa: B023


def own_defaultdict(n, m):
    seen = defaultdict(int)
    return seen[n] + seen[m] + len(seen)


def same(first, second):
    try:
        return first is second
    finally:
        pass


def identity_in_a_helper(n, m):
    pair = [n, m]
    return same(pair, pair), same(pair, [n, m])


def copy_of_shared_parts(n, m):
    pair = [n, m]
    first, second = copy.deepcopy([pair, pair])
    return same(first, second)


def operator_in_place(n, m):
    words = {0, 1, 2}
    operator.isub(words, {n, m})
    return len(words)


def sum_with_a_start(n, m):
    return sum([1e16 * n, -1e16 * m], 1.0)


def object_arrays(n, m):
    words = np.array(["a", "b", "c"], dtype=np.dtypes.StringDType())
    return words[n] + np.array(["x", 1, None], dtype=object)[0] * m


@pytest.mark.parametrize(
    "function",
    [
        functions_as_keys,
        generator_of_lambdas,
        generator_of_generators,
        lambdas_of_a_ragged_comprehension,
        own_defaultdict,
        identity_in_a_helper,
        copy_of_shared_parts,
        operator_in_place,
        sum_with_a_start,
        object_arrays,
    ],
)
def test_a_function_of_two_draws_gives_what_python_does(infer, function):
    dist = infer(lambda: repr(function(random_integer(3), random_integer(3))))
    counts = Counter(repr(function(*pair)) for pair in itertools.product(range(3), repeat=2))
    assert dict(zip(dist.support(), 9 * dist.probabilities())) == pytest.approx(dict(counts))


@pytest.mark.parametrize(
    "call",
    [
        lambda n: uniform_draw(vs=[n, 1]),
        lambda n: sum([str(n), "a"], ""),
        lambda n: max(n, 1, default=0),
        lambda n: list(reversed(uniform_draw([{1}, {2}]))),
    ],
)
def test_a_call_that_python_refuses_is_refused(infer, call):
    with pytest.raises(TypeError):
        infer(lambda: call(random_integer(2)))


def test_a_look_up_that_never_ends_in_an_impossible_world(infer):
    class Halvings:
        def __getitem__(self, n):
            return 0 if n == 1 else 1 + next(self[n // 2] for _ in itertools.count() if n)

    halvings = Halvings()

    def model():
        n = uniform_draw([0, 1, 4])
        condition(n > 0)
        return halvings[n]

    assert infer(model).support() == [0, 2]


def test_a_cached_property_that_draws(infer):
    class Coin:
        @cached_property
        def side(self):
            return flip(0.25)

    def model():
        coin = Coin()
        return coin.side, coin.side

    dist = infer(model)
    assert [dist.prob((True, True)), dist.prob((False, False))] == pytest.approx([0.25, 0.75])


class Box:
    def __init__(self):
        self.count = 0

    @property
    def next_count(self):
        self.count += 1
        return self.count


def bumped(box):
    box.count += 1
    return box.count


@pytest.mark.parametrize("route", ["property", "cache", "distribution", "argument"])
def test_a_change_to_a_shared_object_is_refused(infer, route):
    box, kept = Box(), cache(lambda: Box())
    boxes, bumped_once = cache(lambda: Categorical(vs=[Box(), 1])), cache(bumped)
    change = {
        "property": lambda: box.next_count,
        "cache": lambda: bumped(kept()),
        "distribution": lambda: (drawn := sample(boxes())) == 1 or bumped(drawn),
        "argument": lambda: bumped_once(Box()),
    }[route]
    with pytest.raises(ModelError, match="chang"):
        infer(lambda: (flip(), change()))


def test_an_inner_world_does_not_change_the_outer_worlds_memory(infer):
    words = mem(lambda: [])

    def inner():
        words().append(flip())
        return len(words())

    assert infer(lambda: (len(words()), infer(inner).support(), len(words()))).support() == [
        (0, [1], 0)
    ]


class Parity:
    __hash__ = None

    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return (self.n - other.n) % 2 == 0


def test_outcomes_with_an_equality_of_their_own(infer):
    assert infer(lambda: Parity(random_integer(3))).prob(Parity(4)) == pytest.approx(2 / 3)


def test_outcomes_that_lead_back_to_themselves(infer):
    first, second = Box(), Box()
    first.other, second.other = second, first
    assert infer(lambda: uniform_draw([first, first, second])).prob(first) == pytest.approx(2 / 3)


def test_rows_of_a_data_frame_as_outcomes(infer):
    frame = pd.DataFrame({"size": [1, 1, 2]})
    dist = infer(lambda: frame.iloc[random_integer(3)])
    assert dist.probabilities() == pytest.approx([2 / 3, 1 / 3])


def test_a_generator_is_no_condition(infer):
    with pytest.raises(ModelError, match="all or any"):
        infer(lambda: condition(n > 5 for n in range(random_integer(3))))


def test_factors_that_overflow_are_refused(infer):
    def model():
        for _ in range(2):
            factor(1e308)
        return flip()

    with pytest.raises(ModelError, match="more than a float"):
        infer(model)
