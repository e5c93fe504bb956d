"""Executes a function's statements for all worlds at once.

Nothing here changes an object in place. So a function can step aside at any line: its sites are
forgotten, and it starts again as ordinary Python.
"""

import ast
import enum
import operator
from collections.abc import Callable
from types import CodeType
from typing import Any

from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.arrays.grid import Grid
from rsa_ppl.enumeration.parallel.language import containers, operators
from rsa_ppl.enumeration.parallel.language.branching import (
    as_value,
    compacted,
    opposite,
    select,
    truth,
)
from rsa_ppl.enumeration.parallel.language.expressions import OPERATORS, Call, Expressions
from rsa_ppl.enumeration.parallel.language.scopes import PartlySet, Scope
from rsa_ppl.enumeration.parallel.language.source import Definition
from rsa_ppl.enumeration.parallel.run import UNREACHED, Guard, Run, negated
from rsa_ppl.enumeration.parallel.signals import GiveUp, NoWorldHere, StepAside
from rsa_ppl.enumeration.parallel.values.conversion import as_numbers
from rsa_ppl.enumeration.parallel.values.lifted import Lifted, Stream, Struct, Table, record, struct

_MOST_ITERATIONS = 10_000
_MAKES_A_CONTAINER = (ast.List, ast.ListComp, ast.Dict, ast.DictComp)
_UNSET = object()


class Exit(enum.Enum):
    """How all the worlds in a block left it. None means that some ran to its end."""

    RETURN = enum.auto()
    BREAK = enum.auto()
    CONTINUE = enum.auto()


class Frame(Expressions):
    """One call of a function."""

    def __init__(self, run: Run, code: CodeType, scope: Scope, call: Call) -> None:
        super().__init__(run, code, scope, call)
        self._returns: list[tuple[Guard, Any]] = []
        self._line = code.co_firstlineno

    def result(self, node: Definition) -> Any:
        run, entry = self.run, self.run.guard
        try:
            if isinstance(node, ast.Lambda):
                run.place, self.statement_guard = (self.code.co_filename, self._line), entry
                return self.evaluate(node.body)
            if run.if_reached(lambda: self.block(node.body)) is None:
                self._returns.append((run.guard, None))
        except GiveUp as signal:
            signal.place = signal.place or (self.code.co_filename, self._line)
            raise
        finally:
            run.guard = entry
        if not self._returns:
            raise NoWorldHere
        value = self._returns.pop()[1]
        for guard, earlier in reversed(self._returns):
            mask = guard.mask()
            value = earlier if mask is None else select(run, mask, earlier, value)
        return value

    def block(self, statements: list[ast.stmt]) -> Exit | None:
        for statement in statements:
            self._line, self.statement_guard = statement.lineno, self.run.guard
            self.run.place = self.code.co_filename, statement.lineno
            if (left := self.evaluate(statement)) is not None:
                return left
        return None

    def Pass(self, node: ast.Pass) -> None:
        pass

    def Break(self, node: ast.Break) -> Exit:
        return Exit.BREAK

    def Continue(self, node: ast.Continue) -> Exit:
        return Exit.CONTINUE

    def Return(self, node: ast.Return) -> Exit:
        value = node.value and self.evaluate(node.value)
        self._returns.append((self.run.guard, value))
        if self.run.guard.mask() is not None and isinstance(value, Lifted):
            self.scope.frozen.update(self.code.co_cellvars)  # Other worlds go on, and may assign.
        return Exit.RETURN

    def Raise(self, node: ast.stmt) -> Exit:
        if self.run.guard.traced is not None:  # What depends on a traced number cannot raise.
            raise NoWorldHere
        raise RuntimeError("the model raises an error")

    def Assert(self, node: ast.Assert) -> Exit | None:
        if not __debug__:
            return None
        return self._if(opposite(self.test(node.test)), lambda: self.Raise(node), lambda: None)

    def FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise StepAside("defines a decorated function")
        self.scope.store(node.name, self.Lambda(node))

    # Assignment. A container that only one variable refers to is changed by rebinding that.

    def Assign(self, node: ast.Assign) -> None:
        self._assign(node.targets, node.value)

    def AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self._assign([node.target], node.value)

    def _assign(self, targets: list[ast.expr], source: ast.expr) -> None:
        value, first = self.evaluate(source), targets[0]
        if type(first) is ast.Subscript and len(targets) == 1:
            return self._set_item(first, self.evaluate(first.slice), value)
        for target in targets:
            self.assign(target, value)
        if len(targets) == 1 and type(first) is ast.Name and type(source) in _MAKES_A_CONTAINER:
            self.scope.owned.add(first.id)

    def _owned(self, node: ast.expr) -> str:
        if type(node) is not ast.Name or node.id not in self.scope.owned:
            raise StepAside("changes an object in place")
        return node.id

    def _change(self, node: ast.expr, changed: Callable[[Any], Any]) -> None:
        name = self._owned(node)
        self.scope.store(name, changed(self.scope.variables[name]))
        self.scope.owned.add(name)

    def _set_item(self, target: ast.Subscript, key: Any, value: Any) -> None:
        def changed(old: Any) -> Any:
            if isinstance(key, (Lifted, slice)) or (
                isinstance(old, Lifted) and type(old) is not Struct
            ):
                raise StepAside("assigns to an item that differs between worlds")
            if (old.kind if type(old) is Struct else type(old)) is dict:
                return record(containers.entries_of(self.run, old) | {key: value})
            items = containers.unpacked(self.run, old)
            items[key] = value
            return struct(list, items)

        self._change(target.value, changed)

    def _extend(self, target: ast.expr, more: Any) -> None:
        self._change(target, lambda old: operators.binary(self.run, operator.add, old, more))

    def AugAssign(self, node: ast.AugAssign) -> None:
        run, target, operation = self.run, node.target, OPERATORS[type(node.op)]
        if type(target) is ast.Name and target.id in self.scope.owned and operation is operator.add:
            return self._extend(target, containers.as_list(run, self.evaluate(node.value)))
        if type(target) is ast.Subscript:
            container = self.scope.variables[self._owned(target.value)]
            key = self.evaluate(target.slice)
            old = containers.subscript(run, container, key)
        else:
            old = self.evaluate(target)
        if not _is_immutable(old):
            raise StepAside("changes an object in place")
        new = operators.binary(run, operation, old, self.evaluate(node.value))
        if type(target) is ast.Subscript:
            return self._set_item(target, key, new)
        self.assign(target, new)

    def Expr(self, node: ast.Expr) -> None:
        match node.value:
            case ast.Call(
                func=ast.Attribute(value=ast.Name() as owner, attr="append" | "extend" as method),
                args=[argument],
                keywords=[],
            ) if owner.id in self.scope.owned:
                value = self.evaluate(argument)
                more = (
                    struct(list, [value])
                    if method == "append"
                    else containers.as_list(self.run, value)
                )
                self._extend(owner, more)
            case expression:
                self.evaluate(expression)

    # Control flow.

    def If(self, node: ast.If) -> Exit | None:
        test = self.test(node.test)
        return self._if(test, lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _if(
        self,
        test: bool | Grid,
        then: Callable[[], Exit | None],
        otherwise: Callable[[], Exit | None],
    ) -> Exit | None:
        if isinstance(test, bool):
            return then() if test else otherwise()
        run, scope = self.run, self.scope
        entry, variables, owned, returns = (
            run.guard,
            scope.variables,
            scope.owned,
            len(self._returns),
        )
        ends = []
        for side, block in ((test, then), (negated(test), otherwise)):
            run.guard, scope.variables, scope.owned = (
                entry.narrowed(side),
                dict(variables),
                set(owned),
            )
            left = run.if_reached(block)
            if left is None:
                ends.append((run.guard, scope.variables, scope.owned))
            elif left is not UNREACHED and left is not Exit.RETURN:
                raise StepAside("leaves a loop in some worlds only")
        if not ends:
            return Exit.RETURN
        run.guard, scope.variables, scope.owned = ends[0]
        if len(ends) == 2:
            (first, *_), (second, others, others_owned) = ends
            run.guard = entry if len(self._returns) == returns else first.widened(second)
            scope.owned &= others_owned
            for name in [*scope.variables, *(others.keys() - scope.variables.keys())]:
                pair = scope.variables.get(name, _UNSET), others.get(name, _UNSET)
                if pair[0] is not pair[1]:
                    scope.variables[name] = self._merged(test, *pair)
        if len(self._returns) == returns:
            run.guard = entry
        return None

    def _merged(self, test: Grid, first: Any, second: Any) -> Any:
        run, sides = self.run, (first, second)
        unset = [as_value(s.unset) if type(s) is PartlySet else s is _UNSET for s in sides]
        values = [
            s.value if type(s) is PartlySet else UNREACHED if s is _UNSET else s for s in sides
        ]
        value = select(run, test, *values)
        where = False if is_traced(test.data) else truth(run, select(run, test, *unset))
        return value if where is False else PartlySet(test if where is True else where, value)

    def For(self, node: ast.For) -> Exit | None:
        source = self.evaluate(node.iter)
        if type(source) is Stream and source.runs_code:
            raise StepAside("loops over a generator")
        for mask, item in containers.items_of(self.run, source):

            def body(item: Any = item) -> Exit | None:
                self.assign(node.target, item)
                return self.block(node.body)

            left = self._iteration(lambda m=mask, b=body: self._if(m or True, b, lambda: None))  # type: ignore[misc]
            if left in (Exit.RETURN, Exit.BREAK):
                return left if left is Exit.RETURN else None
        return self.block(node.orelse)

    def _iteration(self, body: Callable[[], Exit | None]) -> Exit | None:
        before = dict(self.scope.variables)
        left, variables = body(), self.scope.variables
        for name, value in before.items():
            if variables[name] is not value:
                variables[name] = compacted(self.run, variables[name])
        return left

    def While(self, node: ast.While) -> Exit | None:
        for _ in range(_MOST_ITERATIONS):
            self.statement_guard = self.run.guard
            test = self.test(node.test)
            if test is False:
                return self.block(node.orelse)
            if test is not True or self._returns:
                raise StepAside("has a loop whose length differs between worlds")
            left = self._iteration(lambda: self.block(node.body))
            if left in (Exit.RETURN, Exit.BREAK):
                return left if left is Exit.RETURN else None
        raise StepAside("has a very long loop")


def _is_immutable(value: Any) -> bool:
    if type(value) is Table:
        return all(map(_is_immutable, value.values))
    kind = value.kind if type(value) is Struct else type(value)
    return kind in ATOMS or kind in (tuple, frozenset) or as_numbers(value) is not None
