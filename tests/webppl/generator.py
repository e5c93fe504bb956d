"""Random WebPPL programs that mix every kind of value."""

import random
import re

NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "-2.5", "10"]
OTHERS = ["true", "false", "''", "'a'", "'1'", "'a b'", "undefined", "null", "NaN", "Infinity"]
OPERATORS = [*"++-*/%<>&|", "<=", ">=", "==", "==", "!=", "===", "!==", "&&", "||"]

# In a template, E is any expression, A an array, O an object, C a function of the program, and F a
# callback on x and y.
TEMPLATES = {
    "E": [
        *[f"(E {operator} E)" for operator in OPERATORS],
        *[
            "(!E)",
            "(- E)",
            "(+ E)",
            "(typeof E)",
            "(E ? E : E)",
            "(E ? E : E)",
            "A",
            "A",
            "O",
            "A[E]",
            "A[1]",
            "A.length",
        ],
        *[
            "O[E]",
            "O.a",
            "C()",
            "C(E)",
            "C(E, E)",
            "C(E, E, E)",
            "sum(A)",
            "first(A)",
            "last(A)",
            "_.max(A)",
        ],
        *["Math.exp(E)", "Math.log(E)", "Math.abs(E)", "Math.max(E, E)", "all(F, A)", "any(F, A)"],
        *["reduce(F, E, A)", "A.includes(E)", "A.indexOf(E)", "A.join('-')"],
    ],
    "A": [
        *[
            "[]",
            "[E]",
            "[E, E]",
            "[E, E, E]",
            "map(F, A)",
            "map(C, A)",
            "filter(F, A)",
            "map2(F, A, A)",
        ],
        *["mapIndexed(F, A)", "A.concat(E)", "A.slice(E)", "rest(A)", "_.flatten(A)", "cons(E, A)"],
        *["_.keys(O)", "_.values(O)", "('' + E).split(' ')"],
    ],
    "O": [
        "({})",
        "({a: E})",
        "({b: E, 1: E})",
        "extend(O, O)",
        "_.zipObject(A, A)",
        "mapObject(F, O)",
    ],
}
LEAVES = {"A": ["[1, 2, 3]", "['a', 'b']", "_.range(3)", "[]"], "O": ["({a: 1})", "({b: 'a'})"]}


def _fill(chance, template, names, functions, depth):
    def part(match):
        kind = match[0]
        if kind == "C":
            return chance.choice(functions)
        if kind == "F":
            parameters = ["x", "y"][: chance.randint(1, 2)]
            body = _fill(chance, "E", names + parameters, functions, depth - 1)
            return f"function({', '.join(parameters)}) {{ return {body} }}"
        if depth > 0 and chance.random() > 0.1:
            return _fill(chance, chance.choice(TEMPLATES[kind]), names, functions, depth - 1)
        return chance.choice(LEAVES.get(kind) or chance.choice([names, names, NUMBERS, OTHERS]))

    return re.sub(r"\b[EAOCF]\b", part, template)


def program(seed):
    chance = random.Random(seed)
    functions = ["idF"]
    lines = ["var g = " + _fill(chance, "E", NUMBERS, functions, 2)]
    for name in ("f", "h"):
        body = "var p = E; if (E) { var q = E; return E }; return E"
        body = _fill(chance, body, ["g", "p", "q"], functions, 2)
        lines.append(f"var {name} = function(p, q) {{ {body} }}")
        functions.append(name)
    lines += [_fill(chance, "display(E)", ["g"], functions, 3) for _ in range(8)]
    return ";\n".join(lines)
