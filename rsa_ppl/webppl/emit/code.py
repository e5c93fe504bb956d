"""Pieces of Python text that know when they need parentheses, and which WebPPL line they are."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

LAMBDA, CONDITIONAL, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND = range(9)
SUM, PRODUCT, SIGN, POWER, ATOM = range(9, 14)

_PRECEDENCE = {
    **{"or": OR, "and": AND, "|": BIT_OR, "^": BIT_XOR, "&": BIT_AND, "**": POWER},
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!=", "in", "not in", "is", "is not"), COMPARISON),
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/%", PRODUCT),
}

_OPPOSITE = {"==": "!=", "!=": "==", "in": "not in", "is": "is not", "is not": "is"}

# Literals and comments are escaped or blanked, so no text of the program's holds these characters.
_MARK = re.compile("\x00(\\d+)\x01|\x02")


class Code(NamedTuple):
    text: str
    precedence: int = ATOM
    negated: str | None = None  # Of `a in b`, `a not in b`.
    unlisted: str | None = None  # Of `list(x)`, `x`: all that a loop needs.

    def __str__(self) -> str:
        return self.text

    def at(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


def infix(left: Code, operator: str, right: Code) -> Code:
    level = _PRECEDENCE[operator]
    # Python would chain comparisons, and groups powers from the right.
    left_level = level + 1 if level in (COMPARISON, POWER) else level
    right_level = level if level in (OR, AND) else level + 1
    a, b, opposite = left.at(left_level), right.at(right_level), _OPPOSITE.get(operator)
    return Code(f"{a} {operator} {b}", level, opposite and f"{a} {opposite} {b}")


def listed(iterable: Code) -> Code:
    return Code(f"list({iterable})", unlisted=iterable.at(ATOM))


def negation(operand: Code) -> Code:
    if operand.negated:
        return Code(operand.negated, COMPARISON)
    return Code(f"not {operand.at(BIT_OR)}", NOT)


def choice(then: Code, test: Code, otherwise: Code) -> Code:
    return Code(f"{then.at(OR)} if {test.at(OR)} else {otherwise.at(CONDITIONAL)}", CONDITIONAL)


def call(function: Code | str, *arguments: Code | str) -> Code:
    callee = function if isinstance(function, str) else function.at(ATOM)
    return Code(f"{callee}({', '.join(map(str, arguments))})")


def method(target: Code, name: str, *arguments: Code | str) -> Code:
    return call(f"{target.at(ATOM)}.{name}", *arguments)


def subscript(target: Code, key: Code | str) -> Code:
    return Code(f"{target.at(ATOM)}[{key}]")


def literal(value: bool | float | str) -> Code:
    if isinstance(value, str | bool):
        return Code(repr(value))
    text = "math.nan" if value != value else repr(value).replace("inf", "math.inf")
    # Below ATOM, so that a number is put in parentheses before a dot.
    return Code(text, SIGN if math.copysign(1, value) < 0 else POWER)


def marked(text: str, origin: int) -> str:
    return f"\x00{origin}\x01{text}\x02"


def unmarked(text: str) -> str:
    return _MARK.sub("", text)


class Span(NamedTuple):
    """A stretch of Python between two (line, byte) positions, as tracebacks count them."""

    start: tuple[int, int]
    end: tuple[int, int]
    origin: int


def spans(text: str) -> list[Span]:
    """Where each marked stretch lies once the marks are gone, inner ones first."""
    found, opened = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        column = done = 0
        for match in _MARK.finditer(line):
            column += len(line[done : match.start()].encode())
            done = match.end()
            if match[1]:
                opened.append(((number, column), int(match[1])))
            else:
                start, origin = opened.pop()
                found.append(Span(start, (number, column), origin))
    return found
