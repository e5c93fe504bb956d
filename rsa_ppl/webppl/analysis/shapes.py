"""Shapes: sets of values that include everything an expression can evaluate to."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from rsa_ppl.webppl.runtime.coercion import number_text

MAX_NUMBERS = 64
MAX_STRINGS = 512
MAX_STRING_LENGTH = 200

NULLISH = frozenset({"undefined", "null"})
NUMERIC = frozenset({"number", "boolean"})
REFERENCES = frozenset({"array", "object", "function", "distribution"})
KINDS = NULLISH | NUMERIC | REFERENCES | {"string"}


class Numbers(NamedTuple):
    """A closed interval. Unless `whole` or `exactly` rules it out, NaN is possible too."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False  # Always a Python int.
    exactly: frozenset[float] | None = None

    @classmethod
    def among(cls, values: Iterable[float]) -> Numbers:
        values = list(values)
        if not values or not all(abs(value) <= 2**53 or math.isinf(value) for value in values):
            return cls()
        whole, distinct = all(isinstance(value, int) for value in values), frozenset(values)
        exactly = distinct if len(distinct) <= MAX_NUMBERS else None
        return cls(min(values), max(values), whole, exactly)

    def join(self, other: Numbers) -> Numbers:
        exactly = self.exactly | other.exactly if self.exactly and other.exactly else None
        return Numbers(
            min(self.low, other.low),
            max(self.high, other.high),
            self.whole and other.whole,
            exactly if exactly and len(exactly) <= MAX_NUMBERS else None,
        )

    def widen(self, grown: Numbers) -> Numbers:
        """Jump ahead of a range that keeps growing, so that the analysis ends."""
        low = grown.low if grown.low == self.low else 0 if grown.low >= 0 else -math.inf
        high = grown.high if grown.high == self.high else 0 if grown.high <= 0 else math.inf
        return Numbers(low, high, grown.whole)

    @property
    def can_be_zero(self) -> bool:
        return 0 in self.exactly if self.exactly else self.low <= 0 <= self.high

    def combine(self, operation: Callable[[Any, Any], float], other: Numbers) -> Numbers:
        """Apply one of + - * /, each of which takes its extremes at the corners."""
        if operation is operator.truediv and other.low <= 0 <= other.high:
            return Numbers(low=0) if self.low >= 0 and other.low >= 0 else Numbers()
        whole = self.whole and other.whole and operation is not operator.truediv
        if self.exactly and other.exactly:
            result = Numbers.among(
                operation(*pair) for pair in product(self.exactly, other.exactly)
            )
            return result._replace(whole=whole)
        ends = product((self.low, self.high), (other.low, other.high))
        corners = [operation(float(a), float(b)) for a, b in ends]
        if operation in (operator.mul, operator.truediv):
            corners = [0 if math.isnan(corner) else corner for corner in corners]
        elif any(map(math.isnan, corners)):
            return Numbers(whole=whole)
        return Numbers(min(corners), max(corners), whole)


class Shape(NamedTuple):
    kinds: frozenset[str] = frozenset()
    numbers: Numbers | None = None
    strings: frozenset[str] | None = frozenset()  # None stands for every string.
    sites: frozenset[Any] = frozenset()  # Where its arrays, objects and functions were made.
    opaque: bool = False  # It can also be something that the analysis has not followed.

    def __bool__(self) -> bool:
        return bool(self.kinds)

    def __or__(self, other: Shape) -> Shape:
        if not self.kinds:
            return other
        if not other.kinds or self == other:
            return self
        a, b = self.numbers, other.numbers
        strings = None
        if self.strings is not None and other.strings is not None:
            strings = self.strings | other.strings
        return Shape(
            self.kinds | other.kinds,
            a.join(b) if a and b else a or b,
            None if strings is None or len(strings) > MAX_STRINGS else strings,
            self.sites | other.sites,
            self.opaque or other.opaque,
        )

    def only(self, *kinds: str) -> bool:
        return bool(self.kinds) and self.kinds.issubset(kinds)

    def can_be(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    def without(self, *kinds: str) -> Shape:
        """Drop primitive kinds, or with `object` the plain objects."""
        if self.opaque:
            return self
        return self._replace(
            kinds=self.kinds.difference(kinds),
            numbers=None if "number" in kinds else self.numbers,
            strings=frozenset() if "string" in kinds else self.strings,
            sites=frozenset(site for site in self.sites if site.kind not in kinds),
        )

    def as_numbers(self) -> Numbers:
        """What JavaScript's conversion to a number can give."""
        if not self.only("number", "boolean", "undefined"):
            return Numbers()
        found = self.numbers or Numbers.among([0, 1])
        if self.can_be("boolean"):
            found = found.join(Numbers.among([0, 1]))
        return Numbers(found.low, found.high) if self.can_be("undefined") else found

    def as_strings(self) -> frozenset[str] | None:
        """What JavaScript's conversion to a string can give, if that is a short list."""
        if self.strings is None or self.can_be(*REFERENCES):
            return None
        if self.numbers and not self.numbers.exactly:
            return None
        found = self.strings | (self.kinds & NULLISH)
        if self.numbers and self.numbers.exactly:
            found |= _spell(self.numbers.exactly)
        return found | {"true", "false"} if self.can_be("boolean") else found


@lru_cache(maxsize=1024)
def _spell(values: frozenset[float]) -> frozenset[str]:
    return frozenset(map(number_text, values))


def number(numbers: Numbers) -> Shape:
    return Shape(frozenset({"number"}), numbers)


def text(strings: Iterable[str] | None = None) -> Shape:
    known = None if strings is None else frozenset(strings)
    if known is not None and (
        len(known) > MAX_STRINGS or any(len(string) > MAX_STRING_LENGTH for string in known)
    ):
        known = None
    return Shape(frozenset({"string"}), strings=known)


def constant(value: bool | float | str) -> Shape:
    if isinstance(value, bool):
        return BOOLEAN
    return text([value]) if isinstance(value, str) else number(Numbers.among([value]))


def made_at(site: Any) -> Shape:
    return Shape(frozenset({site.kind}), sites=frozenset({site}))


def union(shapes: Iterable[Shape]) -> Shape:
    result = NOTHING
    for shape in shapes:
        result |= shape
    return result


NOTHING = Shape()
UNDEFINED = Shape(frozenset({"undefined"}))
NULL = Shape(frozenset({"null"}))
BOOLEAN = Shape(frozenset({"boolean"}))
STRING = text()
NUMBER = number(Numbers())
INTEGER = number(Numbers(whole=True))
COUNT = number(Numbers(low=0, whole=True))
ANYTHING = Shape(KINDS, Numbers(), None, opaque=True)
ANY_VALUE = ANYTHING._replace(kinds=KINDS - {"undefined"})

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def result_of(symbol: str, left: Shape, right: Shape) -> Shape:
    """The shape of a binary operation."""
    if symbol == "+":
        textual = ("string", *REFERENCES)
        if left.can_be(*textual) or right.can_be(*textual):
            a, b = left.as_strings(), right.as_strings()
            is_short = a is not None and b is not None and len(a) * len(b) <= MAX_STRINGS
            joined = text(x + y for x in a or () for y in b or ()) if is_short else STRING
            return joined if left.only(*textual) or right.only(*textual) else joined | NUMBER
    a_numbers, b_numbers = left.as_numbers(), right.as_numbers()
    if symbol in _ARITHMETIC:
        return number(a_numbers.combine(_ARITHMETIC[symbol], b_numbers))
    if symbol == "%":
        if a_numbers.low < 0 or b_numbers.low <= 0:
            return NUMBER
        whole = a_numbers.whole and b_numbers.whole
        return number(Numbers(0, b_numbers.high - whole, whole))
    if symbol in ("&", "|", "^") and is_bit(left) and is_bit(right):
        return number(Numbers.among([0, 1]))
    return INTEGER if symbol in ("&", "|", "^", "<<", ">>", ">>>") else BOOLEAN


def is_bit(shape: Shape) -> bool:
    numbers = shape.as_numbers()
    return numbers.whole and numbers.low >= 0 and numbers.high <= 1
