"""Write statements, functions and expressions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Flow
from rsa_ppl.webppl.analysis.observations import Observations
from rsa_ppl.webppl.analysis.shapes import Shape
from rsa_ppl.webppl.emit import code as c
from rsa_ppl.webppl.emit import idioms, iteration, operators
from rsa_ppl.webppl.emit.code import Code
from rsa_ppl.webppl.emit.names import Names
from rsa_ppl.webppl.source import Place
from rsa_ppl.webppl.syntax import tree as t

_DECORATORS = {"cache": "cache", "dp.cache": "cache", "mem": "mem"}
# In nodes of the tree. Past these, an expression reads better as statements.
_LONGEST_CONDITIONAL = 20
_LONGEST_LAMBDA = 20


def _size(node: t.Node) -> int:
    return sum(1 for _ in t.walk(node))


def indented(lines: list[str]) -> list[str]:
    lines = list(itertools.dropwhile("".__eq__, lines))
    is_empty = all(not line or line.startswith("#") for line in lines)
    return [line and f"    {line}" for line in (lines + ["pass"] if is_empty else lines)]


class Writer:
    def __init__(self, program: t.Function, flow: Flow) -> None:
        self.program, self.flow = program, flow
        self.seen = Observations(program, flow)
        self.loops = iteration.find_loops(program)
        self.names = Names(program, self.loops)
        self.imports: set[str] = set()
        self.origins: list[Place] = []
        self.wishes: dict[t.Node, str] = {}  # Names for functions that had none.
        self.written: set[t.Item] = set()
        self.is_expression = cache(self._is_expression)
        self.function = program
        # Of the statement being written:
        self.place = program.at
        self.owner = program
        self.declaring: str | None = None
        self.before: list[str] = []  # Definitions that its expression needs.

    @property
    def is_top_level(self) -> bool:
        return self.function is self.program

    @contextmanager
    def inside(self, function: t.Function) -> Iterator[None]:
        outer, self.function = self.function, function
        yield
        self.function = outer

    def shape(self, node: t.Node) -> Shape:
        return self.flow.shape(node)

    def public(self, name: str) -> str:
        self.imports.add(name)
        return name

    def library(self, target: str) -> str:
        return target if target.partition(".")[0] in catalog.RUNTIME_NAMES else self.public(target)

    def note(self, remark: str) -> None:
        self.before.append(f"# {remark}")

    def has_effect(self, node: t.Node) -> bool:
        return isinstance(node, t.Store) or (isinstance(node, t.Call) and not node.is_native)

    def mark(self, text: str, at: Place) -> str:
        self.origins.append(at)
        return c.marked(text, len(self.origins) - 1)

    # Statements

    def block(self, body: list[t.Statement]) -> list[str]:
        return [line for statement in body for line in self.statement(statement)]

    def statement(self, node: t.Statement) -> list[str]:
        outer = self.place, self.owner, self.declaring, self.before
        self.place, self.owner, self.declaring, self.before = node.at, self.function, None, []
        lines = self.statement_lines(node)
        # An object of options that became keywords leaves its comments behind.
        left = [n for n in t.walk(node) if isinstance(n, t.Item) and n not in self.written]
        self.before[:0] = [comment for item in left for comment in item.above + item.beside]
        self.written.update(left)
        if node.beside and len(lines) == len(node.beside) == 1:
            lines[0] += f"  {node.beside[0]}"
            lines = [*node.above, *self.before, *lines]
        else:
            lines = [*node.above, *node.beside, *self.before, *lines]
        self.place, self.owner, self.declaring, self.before = outer
        return lines

    def line(self, text: str) -> list[str]:
        return [self.mark(text, self.place)]

    def statement_lines(self, node: t.Statement) -> list[str]:
        match node:
            case t.Declare():
                return self.declaration(self.names.of[node.variable], node.value)
            case t.If():
                return self.branches(node, "if")
            case t.Return() if self.is_top_level:
                return self.last_value(node.value)
            case t.Return() if self.function not in self.loops:
                return self.returning(node.value)
            case t.Return() | t.Evaluate():
                return self.effect(node.value)
        return []

    def declaration(self, name: str, value: t.Node) -> list[str]:
        decorators, function = [], value
        while isinstance(function, t.Call) and function.arguments:
            decorator = _DECORATORS.get(catalog.callee_name(function.callee) or "")
            if decorator is None or not all(
                isinstance(x, t.Literal) for x in function.arguments[1:]
            ):
                break
            decorators.append(decorator)
            function = function.arguments[0]
        if isinstance(function, t.Function):
            return [f"@{self.public(d)}" for d in decorators] + self.definition(name, function)
        self.declaring = name
        return self.line(f"{name} = {self.value(value)}")

    def parameters(self, function: t.Function) -> str:
        """JavaScript fills missing arguments with undefined, and ignores extra ones."""
        arities = self.flow.closures[function].arities or {len(function.parameters)}
        names = [self.names.of[parameter] for parameter in function.parameters]
        listed = [name if i < min(arities) else f"{name}=None" for i, name in enumerate(names)]
        return ", ".join(listed + ["*_"] if max(arities) > len(names) else listed)

    def definition(self, name: str, function: t.Function) -> list[str]:
        with self.inside(function):
            body = self.block(function.body)
        parameters = self.parameters(function)
        if function.arguments:
            listed = self.names.of[function.arguments]
            unpacked = [
                f"{self.names.of[parameter]} = js.get({listed}, {index})"
                for index, parameter in enumerate(function.parameters)
            ]
            parameters, body = f"*{listed}", [f"{listed} = list({listed})", *unpacked, *body]
        return [*self.line(f"def {name}({parameters}):"), *indented(body)]

    def branches(self, node: t.If, word: str) -> list[str]:
        self.place = node.at
        lines = self.line(f"{word} {operators.test(self, node.test)}:")
        lines += indented(self.block(node.then))
        if len(node.otherwise) == 1 and isinstance(chained := node.otherwise[0], t.If):
            return lines + chained.above + chained.beside + self.branches(chained, "elif")
        return lines + ["else:", *indented(self.block(node.otherwise))] if node.otherwise else lines

    def returning(self, node: t.Node) -> list[str]:
        """A chain of conditionals becomes a ladder of early returns."""
        lines = []
        is_ladder = isinstance(node, t.Conditional) and (
            _size(node) > _LONGEST_CONDITIONAL
            or any(isinstance(arm, t.Conditional) for arm in (node.then, node.otherwise))
        )
        while is_ladder and isinstance(node, t.Conditional):
            self.place = node.test.at
            lines += self.line(f"if {operators.test(self, node.test)}:")
            lines += indented(self.returning(node.then))
            node = node.otherwise
            self.place = node.at
        return lines + self.line(f"return {self.value(node)}")

    def last_value(self, node: t.Node) -> list[str]:
        shape = self.shape(node)
        if shape.only("undefined"):
            return self.effect(node)
        show = "wp.result" if shape.can_be("undefined") else "display"
        return self.line(str(c.call(show, self.value(node))))

    def effect(self, node: t.Node) -> list[str]:
        found = iteration.iteration(node)
        if found and isinstance(found.callback, t.Function) and found.callback in self.loops:
            variables = [self.names.of[parameter] for parameter in found.callback.parameters]
            lines = self.line(f"{iteration.header(self, found, variables)}:")
            with self.inside(found.callback):
                return lines + indented(self.block(found.callback.body))
        if isinstance(node, t.Literal | t.Undefined):
            return []  # Such as the directive 'use strict'.
        return self.line(str(self.value(node)))

    # Expressions

    def value(self, node: t.Node, needed: bool = False) -> Code:
        """With `needed`, undefined or NaN would be an error where this value goes."""
        outer = self.place
        is_elsewhere = node.at != outer and isinstance(node, t.Call | t.Member | t.Binary)
        self.place = node.at if is_elsewhere else outer
        code = self.expression(node, needed)
        self.place = outer
        if node in self.seen.tracked:
            code = c.call("js.tracked", code)
        return code._replace(text=self.mark(code.text, node.at)) if is_elsewhere else code

    def expression(self, node: t.Node, needed: bool) -> Code:
        match node:
            case t.Literal():
                return c.literal(node.value)
            case t.Name() if node.variable:
                return Code(self.names.of[node.variable])
            case t.Name() if node.too_early:
                self.note(f"WebPPL reads {node.name} as undefined here: its var is hoisted.")
            case t.Name() | t.Member() if (path := t.free_path(node)) and catalog.is_whole(path):
                return self.library_value(path)
            case t.Member():
                return operators.member(self, node, needed)
            case t.Call():
                return self.call(node)
            case t.Function():
                return self.anonymous(node)
            case t.Array():
                return self.display("[]", [(i, str(self.value(i.value))) for i in node.items])
            case t.Object():
                self.wishes.update({item.value: item.key for item in node.items})
                pairs = [(i, f"{i.key!r}: {self.value(i.value)}") for i in node.items]
                return self.display("{}", pairs)
            case t.Binary():
                return operators.binary(self, node, needed)
            case t.Unary():
                return operators.unary(self, node, needed)
            case t.Logical():
                return operators.logical(self, node)
            case t.Conditional():
                test = operators.test(self, node.test)
                then, otherwise = self.value(node.then, needed), self.value(node.otherwise, needed)
                return c.choice(then, test, otherwise)
            case t.Store():
                return c.call("global_store.set", self.value(node.key), self.value(node.value))
            case t.Given():
                return c.call("wp.given", repr(node.name))
            case t.Null():
                return Code("js.null")
        return Code("None")

    def library_value(self, path: str) -> Code:
        if path in catalog.FUNCTIONS:
            return Code(self.library(catalog.FUNCTIONS[path]))
        if path in catalog.CONSTANTS:
            return Code(catalog.CONSTANTS[path][0], c.POWER)
        objects = {"globalStore": "global_store.fields()", "argv": "wp.argv()"}
        return Code(objects.get(path) or f"js.not_defined({path!r})")

    def display(self, brackets: str, items: list[tuple[t.Item, str]]) -> Code:
        self.written.update(item for item, _ in items)
        if not any(item.above or item.beside for item, _ in items):
            return Code(brackets[0] + ", ".join(text for _, text in items) + brackets[1])
        lines = [brackets[0]]
        for item, text in items:
            lines += [*item.above, "  ".join([f"{text},", *item.beside[:1]]), *item.beside[1:]]
        return Code("\n".join([*lines, brackets[1]]))

    def call(self, node: t.Call) -> Code:
        if name := catalog.callee_name(node.callee):
            return idioms.library_call(self, name, node)
        callee = self.value(node.callee, needed=True)
        arguments = [self.value(argument) for argument in node.arguments]
        if not self.shape(node.callee).can_be("function"):  # Python would warn as it compiles.
            return c.call("wp.apply", callee, f"[{', '.join(map(str, arguments))}]")
        return c.call(callee, *arguments)

    def _is_expression(self, function: t.Function) -> bool:
        """Whether a function can be written without any statement."""
        body = t.statements(function.body)
        if len(body) != 1 or not isinstance(body[0], t.Return):
            return False
        inner = [n for n in t.walk(body[0], into_functions=False) if isinstance(n, t.Function)]
        return not function.arguments and all(map(self.is_expression, inner))

    def only_expression(self, function: t.Function) -> t.Node:
        """The value of a function that `is_expression`. Its comments move above the statement."""
        for statement in function.body:
            self.before += filter(None, statement.above + statement.beside)
        return t.statements(function.body)[0].value  # type: ignore[attr-defined]

    def anonymous(self, function: t.Function) -> Code:
        # Inside a lambda or a comprehension there is no place for a def.
        is_long = self.function is self.owner and _size(function) > _LONGEST_LAMBDA
        if self.is_expression(function) and not is_long:
            with self.inside(function):
                body = self.value(self.only_expression(function))
            return Code(f"lambda {self.parameters(function)}".rstrip() + f": {body}", c.LAMBDA)
        name = self.names.fresh(self.function, self.wishes.get(function) or "function")
        lines = self.definition(name, function)
        self.before += lines
        return Code(name)
