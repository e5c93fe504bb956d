"""Operators and look-ups: Python's own where the shapes prove them the same, else a helper."""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import ObjectSite, sites_of
from rsa_ppl.webppl.analysis.shapes import Shape
from rsa_ppl.webppl.emit import code as c
from rsa_ppl.webppl.emit.code import Code
from rsa_ppl.webppl.runtime import coercion
from rsa_ppl.webppl.syntax import tree as t

if TYPE_CHECKING:
    from rsa_ppl.webppl.emit.writer import Writer

_TEXTUAL = ("string", *s.REFERENCES)
_ORDERINGS = {"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}
_OTHERS = {"<<": "shift_left", ">>": "shift_right", ">>>": "shift_unsigned", "in": "is_in"}


def has_python_truth(w: Writer, shape: Shape) -> bool:
    """Whether `if` in Python takes these values as JavaScript does."""
    if shape.can_be("function", "distribution"):
        return False
    if shape.numbers and not (shape.numbers.whole or shape.numbers.exactly):
        return False  # NaN is true in Python.
    if shape.can_be("array") and not w.flow.is_filled(shape.without(*(s.KINDS - {"array"}))):
        return False
    return all(
        any(not cell.shape.can_be("undefined") for cell in site.fields.values())
        for site in sites_of(shape, ObjectSite)
    )


def test(w: Writer, node: t.Node) -> Code:
    """Code that is true in Python exactly when `node` is true in JavaScript."""
    if isinstance(node, t.Logical):
        word = "and" if node.operator == "&&" else "or"
        return c.infix(test(w, node.left), word, test(w, node.right))
    if _is_bit_operation(w, node):
        return _bits(w, node)
    if isinstance(node, t.Conditional) and not has_python_truth(w, w.shape(node)):
        return c.choice(test(w, node.then), test(w, node.test), test(w, node.otherwise))
    value = w.value(node)
    return value if has_python_truth(w, w.shape(node)) else c.call("js.truthy", value)


def logical(w: Writer, node: t.Logical) -> Code:
    left, right, is_and = w.value(node.left), w.value(node.right), node.operator == "&&"
    if has_python_truth(w, w.shape(node.left)):
        return c.infix(left, "and" if is_and else "or", right)
    if isinstance(node.left, t.Name):
        then, otherwise = (right, left) if is_and else (left, right)
        return c.choice(then, c.call("js.truthy", left), otherwise)
    return c.call("js.both" if is_and else "js.either", left, f"lambda: {right}")


def numeric(w: Writer, node: t.Node, needed: bool = False) -> Code:
    """`node` as a number. With `needed`, NaN would be an error anyway, so undefined may raise."""
    shape = w.shape(node)
    if needed and shape.only("number", "boolean", "undefined"):
        return w.value(node, needed=True)
    return w.value(node) if shape.only("number", "boolean") else c.call("js.number", w.value(node))


def textual(w: Writer, node: t.Node) -> Code:
    shape = w.shape(node)
    if isinstance(node, t.Literal):
        return c.literal(coercion.string(node.value))
    if shape.only("string"):
        return w.value(node)
    numbers = shape.as_numbers()
    is_small = shape.only("number") and numbers.whole and max(-numbers.low, numbers.high) < 2**53
    return c.call("str" if is_small else "js.string", w.value(node))


def unary(w: Writer, node: t.Unary, needed: bool) -> Code:
    match node.operator:
        case "!":
            return c.negation(test(w, node.operand))
        case "typeof":
            name = t.free_path(node.operand) if isinstance(node.operand, t.Name) else None
            if name and not catalog.owns(name):
                return c.literal("object" if name in catalog.ROOTS else "undefined")
            return c.call("js.type_of", w.value(node.operand))
        case "void":
            return Code(f"({w.value(node.operand)}, None)[1]")
        case "~":
            return Code(f"~js.int32({w.value(node.operand)})", c.SIGN)
        case "+" if not w.shape(node.operand).only("number"):
            return c.call("js.number", w.value(node.operand))
    return Code(node.operator + numeric(w, node.operand, needed).at(c.POWER), c.SIGN)


def binary(w: Writer, node: t.Binary, needed: bool) -> Code:
    symbol, left, right = node.operator, w.shape(node.left), w.shape(node.right)

    def helper(name: str) -> Code:
        return c.call(f"js.{name}", w.value(node.left), w.value(node.right))

    def arithmetic(needed: bool = False) -> Code:
        return c.infix(numeric(w, node.left, needed), symbol, numeric(w, node.right, needed))

    match symbol:
        case "+" if left.only(*_TEXTUAL) or right.only(*_TEXTUAL):
            return c.infix(textual(w, node.left), "+", textual(w, node.right))
        case "+" if left.can_be(*_TEXTUAL) or right.can_be(*_TEXTUAL):
            return helper("plus")
        case "+" | "-" | "*":
            exact = arithmetic(needed)
            return c.call("js.double", exact) if node in w.seen.outgrowing else exact
        case "/":
            return helper("divide") if right.as_numbers().can_be_zero else arithmetic(needed)
        case "%":
            is_plain = left.as_numbers().low >= 0 and right.as_numbers().low > 0
            return arithmetic() if is_plain else helper("remainder")
        case "<" | "<=" | ">" | ">=":
            if left.only("string") and right.only("string"):
                return c.infix(w.value(node.left), symbol, w.value(node.right))
            is_numeric = not (left.can_be(*_TEXTUAL) and right.can_be(*_TEXTUAL))
            return arithmetic() if is_numeric else helper(_ORDERINGS[symbol])
        case "&" | "|" | "^" if _is_bit_operation(w, node):
            return c.call("int", _bits(w, node))
        case "&" | "|" | "^":
            a, b = (c.call("js.int32", w.value(side)) for side in (node.left, node.right))
            return c.infix(a, symbol, b)
    return helper(_OTHERS[symbol]) if symbol in _OTHERS else _equality(w, node)


def _is_bit_operation(w: Writer, node: t.Node) -> bool:
    if not isinstance(node, t.Binary) or node.operator not in ("&", "|", "^"):
        return False
    return s.is_bit(w.shape(node.left)) and s.is_bit(w.shape(node.right))


def _bits(w: Writer, node: t.Node) -> Code:
    """`&` and `|` on truth values, which give a bool in Python and a number in JavaScript."""
    if isinstance(node, t.Binary) and _is_bit_operation(w, node):
        return c.infix(_bits(w, node.left), node.operator, _bits(w, node.right))
    return w.value(node)


def has_python_equality(left: Shape, right: Shape, *, strict: bool) -> bool:
    """Whether Python's `==` agrees with `===`, or with `==`, on every pair of these values."""
    for a, b in product(left.kinds, right.kinds):
        pair = {a, b}
        if a == b:
            differs = a in ("array", "object", "distribution")
        elif strict:
            differs = pair == s.NUMERIC
        elif pair & s.NULLISH:
            differs = pair == s.NULLISH
        elif "string" in pair and pair & s.NUMERIC:
            words = (left if a == "string" else right).strings
            differs = words is None or not all(math.isnan(coercion.number(x)) for x in words)
        else:
            differs = bool(pair & {"array", "object", "distribution"}) and not pair <= s.REFERENCES
            differs &= "function" not in pair and _can_spell_alike(left, right, a, b)
        if differs:
            return False
    return True


def _can_spell_alike(left: Shape, right: Shape, a: str, b: str) -> bool:
    """Whether `==` can find a container equal to a primitive, by turning it into text."""
    if "object" not in (a, b):
        return True
    words = (left if a == "string" else right).strings
    return "string" in (a, b) and (words is None or "[object Object]" in words)


def _equality(w: Writer, node: t.Binary) -> Code:
    is_strict, is_negated = len(node.operator) == 3, node.operator.startswith("!")
    left, right = w.value(node.left), w.value(node.right)
    if has_python_equality(w.shape(node.left), w.shape(node.right), strict=is_strict):
        is_none = right.text == "None" and isinstance(node.left, t.Name | t.Member | t.Call)
        operators = ("is", "is not") if is_none else ("==", "!=")
        return c.infix(left, operators[is_negated], right)
    found = c.call("js.same" if is_strict else "js.equal", left, right)
    return c.negation(found) if is_negated else found


def member(w: Writer, node: t.Member, needed: bool) -> Code:
    """`target[key]`. With `needed`, undefined would be an error anyway, so a miss may raise."""
    if t.free_path(node.target) == "globalStore":
        return c.method(Code("global_store"), "get", w.value(node.key))
    target = w.value(node.target, needed=True)
    shape, key = w.shape(node.target).without("undefined"), w.shape(node.key)
    if node.name == "length" and not shape.only("object"):
        return c.call("len" if shape.only("array", "string") else "js.length", target)
    if shape.only("object") and (key.opaque or not key.can_be("function")):
        name = textual(w, node.key)
        is_there = needed or not w.shape(node).can_be("undefined")
        return c.subscript(target, name) if is_there else c.method(target, "get", name)
    index = key.as_numbers()
    is_natural = key.only("number") and index.whole and index.low >= 0
    if shape.only("array", "string") and is_natural and (needed or w.flow.is_index(shape, key)):
        return c.subscript(target, w.value(node.key))
    return c.call("js.get", target, w.value(node.key))
