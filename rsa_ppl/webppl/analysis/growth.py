"""Find the arithmetic in which Python's exact integers may outgrow JavaScript's numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Closure, Flow
from rsa_ppl.webppl.analysis.shapes import Numbers
from rsa_ppl.webppl.syntax import tree as t

_LAST_EXACT = 2**53


def outgrowing_doubles(nodes: list[t.Node], flow: Flow) -> set[t.Node]:
    """Products known to be large or that feed on themselves, and sums directly around them.

    Other products of unknown size are left alone, or no `n * 2` would be plain Python.
    """

    def numbers(node: t.Node) -> Numbers:
        return flow.shape(node).as_numbers()

    def can_grow(product: t.Binary) -> bool:
        factors = numbers(product.left), numbers(product.right)
        return all(map(_can_be_large_integer, factors)) and _size(numbers(product)) > _LAST_EXACT

    products = [n for n in nodes if isinstance(n, t.Binary) and n.operator == "*" and can_grow(n)]
    if not products:
        return set()
    found: set[t.Node] = {p for p in products if numbers(p).whole and _size(numbers(p)) < math.inf}
    growing: set[t.Function] = set()
    for function, calls in _repeated(nodes, flow):
        passed_on = {part for call in calls for part in t.walk(call)}
        inside = set(t.walk(function, into_functions=False))
        for product in inside.intersection(products):
            uses_own_result = not calls.isdisjoint(t.children(product))
            if uses_own_result or (numbers(product).whole and (product in passed_on or not calls)):
                found.add(product)
                growing.add(function)
    for product in products:
        callees = [factor.callee for factor in t.children(product) if isinstance(factor, t.Call)]
        if any(growing.intersection(_functions(callee, flow)) for callee in callees):
            found.add(product)
    for node in reversed(nodes):
        if isinstance(node, t.Binary) and node.operator in "+-" and numbers(node).whole:
            if node.left in found or node.right in found:
                found.add(node)
    return found


def _size(numbers: Numbers) -> float:
    return max(-numbers.low, numbers.high)


def _can_be_large_integer(numbers: Numbers) -> bool:
    if numbers.exactly:
        return any(isinstance(value, int) and abs(value) > 1 for value in numbers.exactly)
    return _size(numbers) > 1


def _functions(node: t.Node, flow: Flow) -> list[t.Function]:
    return [site.node for site in flow.shape(node).sites if isinstance(site, Closure)]


def _repeated(nodes: list[t.Node], flow: Flow) -> Iterator[tuple[t.Function, set[t.Node]]]:
    """Each recursive function with its calls of itself, and each callback of `reduce` with none."""
    for node in nodes:
        if isinstance(node, t.Function):
            calls = (n for n in t.walk(node, into_functions=False) if isinstance(n, t.Call))
            own: set[t.Node] = {call for call in calls if node in _functions(call.callee, flow)}
            if own:
                yield node, own
        elif isinstance(node, t.Call) and catalog.callee_name(node.callee) == "reduce":
            for argument in node.arguments[:1]:
                yield from ((function, set()) for function in _functions(argument, flow))
