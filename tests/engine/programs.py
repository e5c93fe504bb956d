"""Writes random nested models as Python source, and compares the two enumerators on them."""

import importlib
import itertools
import linecache
import math
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import rsa_ppl
from rsa_ppl.core import logspace

HEADER = """
import math
import numpy as np
from rsa_ppl import Bernoulli, Categorical, Delta, Infer, binomial, cache, categorical, condition
from rsa_ppl import discrete, expectation, factor, flip, marginalize, maximize, observe
from rsa_ppl import random_integer, sample, uniform_draw
ALPHA = 1.5
GRID = np.array([[0.5, 2.0, 0.0], [1.0, -1.0, 3.0]])
COST = {"a": 0, "b": 0.5, "c": 2}
"""
_files = itertools.count()

# In a template, {n} is a number, {b} a truth value, {w} a word, {s} a list, {d} a distribution and
# {x} anything. Each kind has leaves, then compound forms, then draws.
FORMS = {
    "n": (
        ["0", "1", "2", "-1", "0.5", "2.0", "3", "ALPHA"],
        [
            *(f"({{n}} {op} {{n}})" for op in ["+", "+", "-", "*", "*", "/", "//", "%"]),
            *("({n} ** 2)", "(-{n})", "abs({n})", "({b} + {b})", "({b} * {n})", "({n} or {n})"),
            *("({n} if {b} else {n})", "({n} if {b} else {n})", "min({n}, {n})", "max({s})"),
            *("sum({s})", "len({s})", "{s}[0]", "{s}[{b} - 1]", "COST[{w}]", "int({n})"),
            *("GRID[int({b}), len({w})]", "GRID[int({b})][-1]", "math.floor({n})", "float({b})"),
            *("math.sqrt(abs({n}))", "sum(v for v in {s} if v > {n})", "len({w} * 2)"),
            *("(lambda v, k={n}: v - k)({n})", "dict(p={n}, q={n})['q']", "round({n}, 1)"),
            *("max({s}, key=lambda v: -v * {n})", "sorted({s})[-1]", "COST.get({w}, {n})"),
            *("sum(i * v for i, v in enumerate({s}))", "sum(map(lambda v: v + {n}, {s}))"),
            *("round({d}.prob({n}), 6)", "round(expectation({d}), 6)", "{d}.mode()"),
            *("round(expectation({d}, lambda v: v * {n}), 6)", "{d}.support()[0]"),
            *("round({d}.entropy(), 6)", "round({d}.log_evidence, 6)"),
        ],
        [
            *("random_integer(3)", "uniform_draw([2, 0.5, 1])", "uniform_draw([1, 1.0, 0])"),
            *("discrete([1, 0, 2])", "uniform_draw({s})", "sample({d})", "sample({d})"),
            *("categorical([1, abs({n})], [{n}, 4])", "binomial(0.3, 1 + {b})"),
            *("discrete([{b}, 2])", "random_integer(1 + {b})"),
        ],
    ),
    "b": (
        ["True", "False"],
        [
            *(f"({{n}} {op} {{n}})" for op in ["<", ">=", "==", "!="]),
            *("({b} and {b})", "({b} or {b})", "(not {x})", "({w} == {w})", "({n} in {s})"),
            *("([{x}][0] is None)", "({b} is True)", "(0 < {n} <= {n})", "isinstance({n}, int)"),
            *("any(v > {n} for v in {s})", "all([{b}, {b}])", "({b} & {b})", "({x} == {x})"),
            "{w}.startswith('a')",
        ],
        ["flip()", "flip(0.3)", "flip(0.9 if {b} else 0.2)", "flip(int({b}))", "flip(0.6)"],
    ),
    "w": (
        ["'a'", "'b'", "'c'"],
        ["({w} if {b} else {w})", "'abc'[{b} + {b}]", "min({w}, {w})", "('%s' % {w}).lower()"],
        ["uniform_draw('cab')", "categorical([1, 3], ['b', 'a'])"],
    ),
    "s": (
        ["[1, 2]", "[0.5]", "[2, 0, 1]"],
        [
            *("[{n}, {n}]", "[{n}, {n}, 1]", "({s} + {s})", "({s} if {b} else {s})", "{s}[::-1]"),
            *("[v + {n} for v in {s}]", "[1, *[v for v in {s} if v != {n}]]", "{s}[:1 + {b}]"),
            *("[u - v for u, v in zip({s}, {s})]", "list(range(1 + {b}))"),
        ],
        ["uniform_draw([[1], [2, 0], [0.5, 1]])"],
    ),
    "d": (
        ["Bernoulli(0.2)", "Categorical([1, 2, 0], [2, 0, 1])", "Delta(1)"],
        [
            *("Bernoulli(0.7 if {b} else 1)", "Categorical([1, 1 + abs({n})], [3, 0])"),
            *("({d} if {b} else {d})", "marginalize({d}, lambda v: v > {n})", "Delta({n})"),
            *("Infer(lambda: {N})", "Infer(lambda: {N} + {N})", "maximize(lambda: {N})"),
            "marginalize(Infer(lambda: dict(p={B}, q={N})), 'pq'[{b}])",
        ],
        [],
    ),
    "x": (
        ["None", "()"],
        [
            "{n}",
            "{b}",
            "{w}",
            "{s}",
            "({x}, {x})",
            "{{'k': {x}, 'j': {n}}}",
            "({x} if {b} else {x})",
        ],
        [],
    ),
}


class Writer:
    def __init__(self, random):
        self.random, self.names = random, itertools.count()
        self.agents, self.helpers = [], []
        self.draws_left = 0

    def expression(self, kind, variables, depth=2, may_draw=True):
        random, (leaves, compounds, draws) = self.random, FORMS[kind]
        known = [name for name, its_kind in variables.items() if kind in (its_kind, "x")]
        callees = {"d": self.agents, "n": self.helpers if may_draw else []}.get(kind)
        if callees and depth and random.random() < (0.6 if kind == "d" else 0.15):
            template = random.choice(callees) + "({n}, {b})"
        elif may_draw and draws and self.draws_left > 0 and random.random() < 0.35:
            self.draws_left -= 1
            template = random.choice(draws if depth else draws[:1])
        elif depth and random.random() < 0.7:
            template = random.choice(compounds)
        else:
            return random.choice(known if known and random.random() < 0.8 else leaves)
        writer, may_draw = self, may_draw and "lambda" not in template

        class Holes(dict):
            def __missing__(self, hole):  # A capital stands inside an Infer of its own.
                writer.draws_left += hole.isupper()
                inner = max(depth - 1, 0)
                return writer.expression(hole.lower(), variables, inner, may_draw or hole.isupper())

        return template.format_map(Holes())

    def block(self, variables, length, result, depth=2):
        random, lines = self.random, []

        def value(kind):
            return self.expression(kind, variables)

        def inner(**more):
            body = self.block(variables | more, random.randint(1, 2), result, depth - 1)
            return ["    " + line for line in body]

        for _ in range(length):
            roll, name = random.random(), f"v{next(self.names)}"
            numbers = [name for name, kind in variables.items() if kind == "n"]
            if roll < 0.4:
                kind = random.choice("nnnbbwsd")
                lines.append(f"{name} = {value(kind)}")
                variables[name] = kind
            elif roll < 0.5 and numbers:
                lines.append(f"{random.choice(numbers)} {random.choice(['=', '+='])} {value('n')}")
            elif roll < 0.58:
                lines.append(f"condition({value('b')} or {value('b')})")
            elif roll < 0.7:
                score = random.choice([value("n"), f"ALPHA * {value('d')}.score({value('n')})"])
                lines.append(f"factor({score} / 4)")
            elif roll < 0.74:
                lines.append(f"observe({value('d')}, {value(random.choice('nb'))})")
            elif roll < 0.78:
                lines += [f"{name} = [1]", f"if {value('b')}:", f"    {name}.append({value('n')})"]
                variables[name] = "s"
            elif not depth:
                lines.append(random.choice(["pass", f"return {value(result)}"]))
            elif roll < 0.9:
                lines += [f"if {value('b')}:", *inner()]
                lines += random.choice([[], ["else:", *inner()], [f"    return {value(result)}"]])
            elif roll < 0.95:
                lines += [f"for {name} in {value('s')}:", *inner(**{name: "n"})]
                lines += random.choice([[], [], [f"    if {value('b')}: break"]])
            else:
                lines += ["try:", *inner(), "except ZeroDivisionError:", "    pass"]
        return lines

    def function(self, name, parameters, result, draws):
        self.draws_left, variables = draws, dict(parameters)
        body = self.block(variables, self.random.randint(1, 4), result)
        body.append(f"return {self.expression(result, variables)}")
        return [f"def {name}:", *("    " + line for line in body)]

    def program(self):
        lines, parameters = [], {"m": "n", "t": "b"}
        for number in range(self.random.randint(0, 3)):
            name = f"f{number}"
            if self.random.random() < 0.35:
                lines += self.function(f"{name}(m, t)", parameters, "n", 1)
                self.helpers.append(name)
                continue
            # An agent's model does not assign to what it closes over.
            model = self.function("model()", parameters, "n", 2)
            lines += ["@cache"] * (self.random.random() < 0.7) + [f"def {name}(m0, t0):"]
            lines += ["    " + line for line in [model[0], "    m, t = m0, t0", *model[1:]]]
            lines.append("    return Infer(model)")
            self.agents.append(name)
        main = self.function("main()", {"m": "n", "t": "b"}, "x", 2)
        first = "    m, t = uniform_draw([2, 0, 1]), flip(0.4)"
        return HEADER + "\n".join([*lines, main[0], first, *main[1:]]) + "\n"


def load(source):
    name = f"<model {next(_files)}>"
    variables = {"__name__": "generated"}
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), variables)
    return variables


THRESHOLDS = {
    "LARGE",
    "_LARGE",
    "_LARGE_UNDER_JAX",
    "_ALL_AT_ONCE",
    "_DENSE_GROUPING",
    "_MANY_LOOKUPS",
    "_WORTH_A_MATRIX_PRODUCT",
    "_WORTH_COMPACTING",
    "_WORTH_ESTIMATING",
}


@contextmanager
def every_array_large():
    """Sends small programs down the routes that the engine keeps for large ones."""
    importlib.import_module("rsa_ppl.inference")
    engine = [m for name, m in sys.modules.items() if name.startswith("rsa_ppl.enumeration")]
    with pytest.MonkeyPatch.context() as patch:
        for module in (*engine, logspace):
            for name in THRESHOLDS.intersection(vars(module)):
                patch.setattr(module, name, 2)
        yield


def answer(model, **options):
    try:
        with np.errstate(all="ignore"):  # A program may divide a NumPy number by zero.
            dist = rsa_ppl.Infer(model, **options)
    except Exception as error:
        return type(error), None
    # Rounding a score of zero may leave either sign.
    values = [repr(value).replace("-0.0", "0.0") for value in dist.support()]
    return values, [*dist.probabilities(), dist.log_evidence]


def assert_enumerators_agree(source):
    model = load(source)["main"]
    expected, found = answer(model, enumeration="sequential"), answer(model)
    assert found[0] == expected[0], source
    if isinstance(expected[0], list):
        assert all(map(math.isfinite, found[1])), source
        assert found[1] == pytest.approx(expected[1], rel=1e-9, abs=1e-12), source
    return expected
