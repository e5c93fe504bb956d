"""How a rule is registered, and what it is given."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.shapes import Numbers, Shape

if TYPE_CHECKING:
    from rsa_ppl.webppl.analysis.flow import Flow


@dataclass
class Application:
    """One call of a built-in. `call[i]` is the shape of an argument."""

    flow: Flow
    key: Hashable
    name: str
    arguments: list[Shape]

    def __getitem__(self, index: int) -> Shape:
        return self.arguments[index] if index < len(self.arguments) else s.UNDEFINED

    def items(self, index: int) -> Shape:
        return self.flow.items(self[index])

    def length(self, index: int) -> Shape:
        return self.flow.length(self[index]) or s.COUNT

    def site(self, *part: Hashable) -> Hashable:
        return (self.key, self.name, len(self.arguments), *part)

    def array(self, items: Shape, length: Shape = s.COUNT, part: str = "") -> Shape:
        return self.flow.array(self.site(part), items, length)

    def apply(self, index: int, *arguments: Shape) -> Shape:
        return self.flow.apply(self.key, self[index], list(arguments))

    def effect(self, result: Shape, kind: str = "acts") -> Shape:
        self.flow.note_effects(kind)
        return result


Rule = Callable[[Application], Shape]
RULES: dict[str, Rule] = {}


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def returns(shape: Shape, names: str) -> None:
    rule(names)(lambda call: shape)


def below(count: Shape) -> Shape:
    """The whole numbers from 0 up to, and without, `count`."""
    limit = count.as_numbers().high
    if 0 < limit <= s.MAX_NUMBERS:
        return s.number(Numbers.among(range(math.ceil(limit))))
    return s.number(Numbers(0, max(limit - 1, 0), whole=True))


def as_count(shape: Shape) -> Shape:
    numbers = shape.as_numbers()
    return s.number(numbers) if numbers.whole and numbers.low >= 0 else s.COUNT


def elements(call: Application, index: int) -> Shape:
    return call.items(index) if call[index].only("array", "string") else anything_in(call, index)


def anything_in(call: Application, index: int) -> Shape:
    return call.flow.values(call[index]) | s.UNDEFINED


def partners(call: Application, first: int, second: int) -> Shape:
    """The elements of a second array, which are undefined past its end."""
    is_long_enough = call.length(second).as_numbers().low >= call.length(first).as_numbers().high
    found = elements(call, second)
    return found if is_long_enough else found | s.UNDEFINED
