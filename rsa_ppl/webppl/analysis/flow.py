"""Follow shapes through a whole program until nothing changes.

Each function is analysed once for all its callers, and again whenever something that it has read
grows. Whatever reaches code that is not followed "escapes": it may be called with anything.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import ArraySite, Cell, Heap
from rsa_ppl.webppl.analysis.rules import RULES, Application
from rsa_ppl.webppl.analysis.shapes import Shape
from rsa_ppl.webppl.syntax import tree as t

ANY_NUMBER_OF_ARGUMENTS = {0, 1_000_000}


@dataclass(eq=False)
class Closure:
    kind = "function"
    node: t.Function
    result: Cell = field(default_factory=Cell)
    effects: Cell = field(default_factory=Cell)  # See `Flow.effects`.
    arities: set[int] = field(default_factory=set)  # How many arguments its callers pass.


class Builtin(NamedTuple):
    name: str
    kind: str = "function"


def _is_inequality(node: t.Node) -> bool:
    return isinstance(node, t.Binary) and node.operator.startswith("!")


def _tested_for_absence(node: t.Node) -> t.Variable | None:
    """The x of `x === undefined`, `x != undefined` or `x || default`."""
    if isinstance(node, t.Logical) and node.operator == "||":
        return getattr(node.left, "variable", None)
    if isinstance(node, t.Binary) and node.operator in ("==", "===", "!=", "!=="):
        return getattr(node.left, "variable", None) if isinstance(node.right, t.Undefined) else None
    return None


class Flow(Heap):
    """The result of the analysis: `shape(node)`, and how each function is called."""

    def __init__(self, program: t.Function, *, is_open: bool) -> None:
        """With `is_open`, the top-level functions may be called from outside with anything."""
        super().__init__()
        self.is_open = is_open
        self.shapes: dict[t.Node, Shape] = {}
        self.variables: defaultdict[t.Variable, Cell] = defaultdict(Cell)
        nodes = list(t.walk(program))
        self.closures = {n: Closure(n) for n in nodes if isinstance(n, t.Function)}
        callees = {catalog.callee_name(n) for n in nodes if isinstance(n, t.Member)}
        self.changes_in_place = not callees.isdisjoint(catalog.MUTATORS)
        self.reorders_in_place = not callees.isdisjoint(catalog.REORDERERS)
        self.has_store = any(isinstance(node, t.Store) for node in nodes)
        self.escaped: set[Any] = set()
        self.effects_of: defaultdict[Hashable, Cell] = defaultdict(Cell)
        # Those of the code being analysed: the strings "acts", "prints", "stores" and "samples"
        # (what cannot be enumerated), and the distributions that it draws from.
        self.effects = Cell()
        self.applying: set[tuple[Hashable, str]] = set()

        self.stale.update(dict.fromkeys(t.statements(program.body)))
        self.settle()
        self.reached = {program, *(node for node, c in self.closures.items() if c.arities)}
        if is_open:
            for variable in program.locals:
                for site in self.variables[variable].shape.sites:
                    self.call_from_outside(site)
            self.settle()
        # Callers tend to follow their callees, and tell more about them than we could assume.
        while unused := [
            c for node, c in self.closures.items() if not c.arities and node in self.shapes
        ]:
            self.call_from_outside(unused[-1])
            self.settle()

    def shape(self, node: t.Node) -> Shape:
        return self.shapes.get(node) or s.ANYTHING

    def has_effects(self, function: Shape) -> bool:
        """Whether calling `function` might draw, weigh or print."""
        return function.opaque or any(
            not isinstance(site, Closure) or site.effects.shape for site in function.sites
        )

    def effects_in(self, node: t.Node) -> frozenset[str]:
        """Whether a top-level statement, or an `Infer`'s model, "prints" or "samples"."""
        return self.effects_of[node].shape.strings or frozenset()

    def settle(self) -> None:
        while self.stale:
            self.reader = unit = next(iter(self.stale))
            del self.stale[unit]
            self.effects = unit.effects if isinstance(unit, Closure) else self.effects_of[unit]
            if isinstance(unit, t.Statement):
                self.block([unit], None)
            elif isinstance(unit, Closure):
                self.block(unit.node.body, unit)
                if not t.always_returns(unit.node.body):
                    self.write(unit.result, s.UNDEFINED)
            elif isinstance(unit, tuple):
                self.follow_escape(unit[0])
        self.reader = None

    # Calls

    def call_from_outside(self, site: Any, argument: Shape = s.ANY_VALUE) -> None:
        if isinstance(site, Closure):
            parameters = site.node.parameters
            optional = {_tested_for_absence(node) for node in t.walk(site.node)}
            required = next((i for i, p in enumerate(parameters) if p in optional), len(parameters))
            for count in (required, len(parameters)):
                self.enter(site, [argument] * count)
            if site.node.arguments:
                self.write(self.variables[site.node.arguments], s.ANYTHING)

    def enter(self, closure: Closure, arguments: list[Shape]) -> None:
        if not closure.arities:
            self.stale[closure] = None
        closure.arities.add(len(arguments))
        for index, parameter in enumerate(closure.node.parameters):
            given = arguments[index] if index < len(arguments) else s.UNDEFINED
            self.write(self.variables[parameter], given)
        if variable := closure.node.arguments:
            listed = self.array(variable, s.union(arguments), s.constant(len(arguments)))
            self.write(self.variables[variable], listed)

    def apply(self, key: Hashable, function: Shape, arguments: list[Shape]) -> Shape:
        """The result of a call. `key` names the arrays and objects that a built-in makes there."""
        if not all(arguments):
            return s.NOTHING
        result = s.NOTHING
        for site in function.sites:
            if isinstance(site, Closure):
                self.enter(site, arguments)
                result |= self.read(site.result)
                self.write(self.effects, self.read(site.effects))
            elif isinstance(site, Builtin):
                result |= self.apply_builtin(key, site.name, arguments)
        if function.opaque:
            self.write(self.effects, self.read(self.effects_of["escaped"]))
            result |= self.unknown(arguments)
        return result

    def apply_builtin(self, key: Hashable, name: str, arguments: list[Shape]) -> Shape:
        if name not in RULES or (key, name) in self.applying:
            return self.unknown(arguments)
        self.applying.add((key, name))
        result = RULES[name](Application(self, key, name, arguments))
        self.applying.remove((key, name))
        return result

    def apply_model(self, key: Hashable, model: Shape) -> Shape:
        """Call a model under `Infer`, from which only printing leaks."""
        outer, self.effects = self.effects, self.effects_of[key]
        result = self.apply(key, model, [])
        inner, self.effects = self.effects, outer
        self.note_effects(*{"prints"} & (inner.shape.strings or frozenset()))
        return result

    def note_effects(self, *effects: str) -> None:
        if effects:
            self.write(self.effects, s.text(effects))

    def note_draw(self, dist: Shape, key: Hashable = None) -> None:
        drawn = Shape(frozenset({"distribution"}), sites=dist.sites, opaque=dist.opaque)
        self.write(self.effects if key is None else self.effects_of[key], drawn)

    def unknown(self, arguments: list[Shape]) -> Shape:
        self.note_effects("acts")
        if any(argument.can_be("function") for argument in arguments):
            self.write(self.effects, self.read(self.effects_of["escaped"]))
        for argument in arguments:
            self.escape(argument)
        return s.ANYTHING

    def escape(self, shape: Shape) -> None:
        for site in shape.sites - self.escaped:
            self.escaped.add(site)
            self.stale[(site,)] = None

    def follow_escape(self, site: Any) -> None:
        if isinstance(site, Closure):
            self.call_from_outside(site, s.ANYTHING)
            site.arities |= ANY_NUMBER_OF_ARGUMENTS
            self.escape(self.read(site.result))
            self.write(self.effects_of["escaped"], self.read(site.effects))
        for cell in self.contents(site):
            self.escape(self.read(cell))
        if self.changes_in_place:
            self.forget(site)
        if self.reorders_in_place and isinstance(site, ArraySite):
            self.shuffle(site)

    # The tree

    def block(self, body: list[t.Statement], closure: Closure | None) -> None:
        for statement in body:
            match statement:
                case t.Declare():
                    self.write(self.variables[statement.variable], self.evaluate(statement.value))
                case t.Return() if closure:
                    self.write(closure.result, self.evaluate(statement.value))
                case t.Return() | t.Evaluate():
                    self.evaluate(statement.value)
                case t.If():
                    self.evaluate(statement.test)
                    self.block(statement.then, closure)
                    self.block(statement.otherwise, closure)

    def evaluate(self, node: t.Node) -> Shape:
        self.shapes[node] = shape = self.compute(node)
        return shape

    def compute(self, node: t.Node) -> Shape:
        match node:
            case t.Literal():
                return s.constant(node.value)
            case t.Name() if node.variable:
                return self.read(self.variables[node.variable])
            case t.Name() | t.Member() if (path := t.free_path(node)) and catalog.is_whole(path):
                return self.library_value(path)
            case t.Name():
                return s.UNDEFINED
            case t.Member():
                target = self.evaluate(node.target)
                if target.can_be("distribution"):
                    self.escape(self.outcomes(target))
                return self.get(target, self.evaluate(node.key))
            case t.Call():
                return self.call(node)
            case t.Function():
                return s.made_at(self.closures[node])
            case t.Array():
                return self.listed(node, [self.evaluate(item.value) for item in node.items])
            case t.Object():
                return self.object(node, {i.key: self.evaluate(i.value) for i in node.items})
            case t.Binary():
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                return left and right and s.result_of(node.operator, left, right)
            case t.Unary():
                return self.unary(node.operator, self.evaluate(node.operand))
            case t.Logical():
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                return (left.without(*s.NULLISH) if node.operator == "||" else left) | right
            case t.Conditional():
                self.evaluate(node.test)
                then, otherwise = self.evaluate(node.then), self.evaluate(node.otherwise)
                if variable := _tested_for_absence(node.test):
                    # In `x === undefined ? default : x`, the second x is present.
                    is_equality = getattr(node.test, "operator", "").startswith("=")
                    if is_equality and getattr(node.otherwise, "variable", None) is variable:
                        otherwise = otherwise.without("undefined")
                    elif (
                        _is_inequality(node.test)
                        and getattr(node.then, "variable", None) is variable
                    ):
                        then = then.without("undefined")
                return then | otherwise
            case t.Store():
                self.evaluate(node.key)
                self.unknown([value := self.evaluate(node.value)])
                self.note_effects("stores")
                return value
            case t.Given():
                return self.given(node, node.value)
        return s.NULL if isinstance(node, t.Null) else s.UNDEFINED

    def library_value(self, path: str) -> Shape:
        if path in catalog.CONSTANTS:
            return s.constant(catalog.CONSTANTS[path][1])
        if path in catalog.FUNCTIONS:
            return s.made_at(Builtin(path))
        return s.ANYTHING if path in catalog.OBJECTS else s.NOTHING

    def given(self, key: Hashable, value: Any) -> Shape:
        if isinstance(value, bool | int | float | str):
            return s.constant(value)
        if isinstance(value, list):
            items = s.union(self.given((key, 0), item) for item in value)
            return self.array(key, items, s.constant(len(value)))
        if isinstance(value, dict):
            return self.object(key, {k: self.given((key, k), v) for k, v in value.items()})
        return s.ANYTHING

    def unary(self, symbol: str, operand: Shape) -> Shape:
        if symbol in ("+", "-"):
            return operand and s.result_of("*", s.constant(int(symbol + "1")), operand)
        return {"!": s.BOOLEAN, "~": s.INTEGER, "typeof": s.STRING, "void": s.UNDEFINED}[symbol]

    def call(self, node: t.Call) -> Shape:
        arguments = [self.evaluate(argument) for argument in node.arguments]
        name = catalog.callee_name(node.callee)
        if name and name.startswith("."):
            assert isinstance(node.callee, t.Member)
            arguments.insert(0, self.evaluate(node.callee.target))
            return self.apply(node, s.made_at(Builtin(name)), arguments)
        return self.apply(node, self.evaluate(node.callee), arguments)
