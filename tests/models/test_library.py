"""Every model against its row of the catalogue."""

import inspect
import pkgutil
from importlib import import_module
from itertools import pairwise

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsa_ppl import ModelError, explain, models, probs

from .catalogue import ROWS

NAMES = [module.name for module in pkgutil.iter_modules(models.__path__)]
each_row = pytest.mark.parametrize("row", ROWS, ids=str)


def numeric_parameters(row):
    """The query's real numbers and tables of numbers. A lone integer is a size or a state."""

    def is_numeric(value):
        leaves = jax.tree.leaves(value)
        return leaves and type(value) is not int and all(type(x) in (int, float) for x in leaves)

    return {
        name: parameter.default
        for name, parameter in inspect.signature(row.query.func).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and is_numeric(parameter.default)
    }


def rebuild(template, numbers):
    """`template` with its numbers replaced. Unlike JAX's trees, it keeps the order of keys."""
    if isinstance(template, dict):
        return {key: rebuild(value, numbers) for key, value in template.items()}
    if isinstance(template, (list, tuple)):
        return [rebuild(value, numbers) for value in template]
    return numbers(template)


@pytest.mark.parametrize("name", NAMES)
def test_every_model_is_described_and_has_a_row(name):
    module = import_module(f"rsa_ppl.models.{name}")
    assert module.__doc__.splitlines()[0].endswith((".", "?"))
    assert module.default_query in [row.query for row in ROWS]


@each_row
@pytest.mark.parametrize("case", ["default", "variant"])
def test_matches_numpy(row, case, ask):
    changes = {}
    if case == "variant":  # Moving every number shows that each reaches the agents that use it.
        generator = np.random.default_rng(0)
        moved = rebuild(numeric_parameters(row), lambda x: x * generator.uniform(0.8, 0.99))
        changes = moved | row.variant
    outcomes, expected = zip(*row.reference(**row.arguments(**changes)))
    dist = ask(row.query, **changes)
    assert_allclose([dist.prob(outcome) for outcome in outcomes], expected, rtol=0, atol=1e-12)


@each_row
def test_runs_in_parallel(row):
    explanation = explain(row.query)
    assert explanation.traces and explanation.parallel, explanation


@each_row
def test_shows_its_effect(row):
    numbers = row.effect(row.query)
    assert all(low < high for low, high in pairwise(numbers)), numbers


@pytest.mark.parametrize("row", [row for row in ROWS if numeric_parameters(row)], ids=str)
def test_gradient_agrees_with_finite_differences(row):
    defaults, point = numeric_parameters(row), []
    rebuild(defaults, point.append)
    outcomes = row.query().support()
    weights = np.random.default_rng(0).normal(size=len(outcomes))

    def parameters(vector):
        numbers = iter(vector)
        return rebuild(defaults, lambda _: next(numbers))

    def traced(vector):
        return probs(row.query, outcomes=outcomes, **parameters(vector)) @ weights

    def plain(vector):
        return traced(vector.tolist())

    point, steps = np.array(point, dtype=float), 1e-6 * np.eye(len(point))
    expected = [(plain(point + step) - plain(point - step)) / 2e-6 for step in steps]
    with jax.enable_x64(True):
        gradient = np.asarray(jax.jit(jax.grad(traced))(point))
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-8, equal_nan=False)


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("generics", ["lay eggs"]),
        ("gradable_adjectives", [176]),
        ("plural_predication", ["collective", {"each": 2, "total": 7}]),
        ("scope_ambiguity", ["surface", "all?"]),
    ],
)
def test_an_unknown_utterance_is_not_taken_for_the_only_other_one(name, others):
    with pytest.raises((KeyError, ModelError), match="short"):
        import_module(f"rsa_ppl.models.{name}").literal_listener("short", *others)
