"""The syntax tree of a WebPPL program. Nodes compare by identity, so they can key tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rsa_ppl.webppl.source import Place


@dataclass(eq=False)
class Node:
    at: Place


@dataclass(eq=False)
class Variable:
    """One declaration. WebPPL has no assignment, so it holds one value for its whole life."""

    name: str
    branch: tuple[tuple[If, bool], ...] = ()  # The arms of the `if` statements around it.
    declared: int = 0  # These three are times on a clock that follows the order of evaluation.
    first_read: float = math.inf
    last_read: int = 0
    captured: bool = False  # Read by an inner function.


@dataclass(eq=False)
class Literal(Node):
    value: bool | int | float | str


@dataclass(eq=False)
class Undefined(Node):
    pass


@dataclass(eq=False)
class Null(Node):
    pass


@dataclass(eq=False)
class Name(Node):
    name: str
    variable: Variable | None = None  # None for a name of the library, or an unknown one.
    too_early: bool = False  # Read after JavaScript has hoisted it and before it has a value.


@dataclass(eq=False)
class Given(Node):
    """A value passed in from the command line or from Python."""

    name: str
    value: Any


@dataclass(eq=False)
class Item(Node):
    """An element of an array or a property of an object, with the comments around it."""

    value: Node
    key: str = ""
    above: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Array(Node):
    items: list[Item]


@dataclass(eq=False)
class Object(Node):
    items: list[Item]

    def fields(self) -> dict[str, Node]:
        return {item.key: item.value for item in self.items}


@dataclass(eq=False)
class Function(Node):
    """A function, or the whole program."""

    parameters: list[Variable]
    body: list[Statement]
    own_name: Variable | None = None  # The `f` of `var f = function() {}`.
    arguments: Variable | None = None
    locals: list[Variable] = field(default_factory=list)
    outer: set[Variable] = field(default_factory=set)  # What it or its inner functions capture.


@dataclass(eq=False)
class Member(Node):
    target: Node
    key: Node
    computed: bool

    @property
    def name(self) -> str | None:
        is_text = isinstance(self.key, Literal) and isinstance(self.key.value, str)
        return self.key.value if is_text else None  # type: ignore[attr-defined]


@dataclass(eq=False)
class Call(Node):
    callee: Node
    arguments: list[Node]

    @property
    def is_native(self) -> bool:
        """Whether WebPPL leaves the call to JavaScript, as it does with `a.f(x)` and `a[f](x)`."""
        callee = self.callee
        return isinstance(callee, Member) and (
            isinstance(callee.target, Name) or not callee.computed
        )


@dataclass(eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(eq=False)
class Logical(Node):
    operator: str
    left: Node
    right: Node


@dataclass(eq=False)
class Conditional(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(eq=False)
class Store(Node):
    """`globalStore[key] = value`, the only assignment that WebPPL has."""

    key: Node
    value: Node


@dataclass(eq=False, kw_only=True)
class Statement(Node):
    above: list[str] = field(default_factory=list)  # Comment lines; "" is a blank line.
    beside: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Declare(Statement):
    variable: Variable
    value: Node


@dataclass(eq=False)
class Evaluate(Statement):
    value: Node


@dataclass(eq=False)
class Return(Statement):
    value: Node
    implicit: bool = False  # The value of a function's last statement.


@dataclass(eq=False)
class If(Statement):
    test: Node
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(eq=False)
class Remark(Statement):
    """Comments with no statement after them."""


_CHILDREN: dict[type, Callable[[Any], Sequence[Node]]] = {
    **dict.fromkeys((Item, Declare, Evaluate, Return), lambda node: (node.value,)),
    **dict.fromkeys((Array, Object), lambda node: node.items),
    **dict.fromkeys((Binary, Logical), lambda node: (node.left, node.right)),
    Function: lambda node: node.body,
    Member: lambda node: (node.target, node.key),
    Call: lambda node: (node.callee, *node.arguments),
    Unary: lambda node: (node.operand,),
    Conditional: lambda node: (node.test, node.then, node.otherwise),
    Store: lambda node: (node.key, node.value),
    If: lambda node: (node.test, *node.then, *node.otherwise),
}


def children(node: Node) -> Sequence[Node]:
    parts = _CHILDREN.get(type(node))
    return parts(node) if parts else ()


def walk(node: Node, *, into_functions: bool = True) -> Iterator[Node]:
    """Yield `node` and all below it, in the order of the text."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if into_functions or current is node or not isinstance(current, Function):
            pending.extend(reversed(children(current)))


def statements(body: list[Statement]) -> list[Statement]:
    return [statement for statement in body if not isinstance(statement, Remark)]


def always_returns(body: list[Statement]) -> bool:
    return any(
        isinstance(s, Return)
        or (isinstance(s, If) and always_returns(s.then) and always_returns(s.otherwise))
        for s in body
    )


def free_path(node: Node) -> str | None:
    """Spell `flip` or `_.range`: a dotted name whose root the program does not declare."""
    if isinstance(node, Name):
        return None if node.variable or node.too_early else node.name
    if isinstance(node, Member) and node.name is not None and "." not in node.name:
        root = free_path(node.target)
        return root and f"{root}.{node.name}"
    return None
