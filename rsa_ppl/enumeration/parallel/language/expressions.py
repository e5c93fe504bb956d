"""Evaluates expressions for all worlds at once. An unknown kind of syntax steps aside."""

import ast
import operator
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from rsa_ppl.core.effects import assigns_nonlocal
from rsa_ppl.core.evidence import factor
from rsa_ppl.enumeration.parallel.arrays.grid import Grid
from rsa_ppl.enumeration.parallel.language import containers, operators
from rsa_ppl.enumeration.parallel.language.branching import as_value, branch, opposite, truth
from rsa_ppl.enumeration.parallel.language.containers import Items
from rsa_ppl.enumeration.parallel.language.scopes import Closure, PartlySet, Scope
from rsa_ppl.enumeration.parallel.language.source import Definition, code_of
from rsa_ppl.enumeration.parallel.language.tabulation import apply
from rsa_ppl.enumeration.parallel.run import Guard, Run
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.values.lifted import (
    Delayed,
    Lifted,
    Numbers,
    Stream,
    any_lifted,
    holds,
    record,
    struct,
)

Call = Callable[[Run, Any, Sequence[Any], dict[str, Any]], Any]

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_CONVERSIONS: dict[int, Callable[[Any], Any]] = {-1: lambda v: v, 97: ascii, 114: repr, 115: str}


class Expressions:
    """The methods named after a kind of node evaluate it."""

    def __init__(self, run: Run, code: CodeType, scope: Scope, call: Call) -> None:
        self.run, self.code, self.scope, self.call = run, code, scope, call

    def evaluate(self, node: ast.AST) -> Any:
        method = getattr(self, type(node).__name__, None)
        if method is None:
            raise StepAside(f"uses {_spelled(node)}")
        return method(node)

    def test(self, node: ast.expr) -> bool | Grid:
        return truth(self.run, self.evaluate(node))

    def Constant(self, node: ast.Constant) -> Any:
        return node.value

    def Name(self, node: ast.Name) -> Any:
        if node.id.startswith("__"):
            raise StepAside(f"uses {node.id}, a name that Python may rewrite")
        value = self.scope.load(node.id)
        if type(value) is PartlySet:
            self.run.fail(value.unset, f"reads {node.id} before it is set")
            return value.value
        return value

    def borrowed(self, node: ast.expr) -> Any:
        """The value of `node`, for a use that keeps no reference to it."""
        if type(node) is ast.Name and node.id in self.scope.owned:
            return self.scope.variables[node.id]
        return self.evaluate(node)

    def NamedExpr(self, node: ast.NamedExpr) -> Any:
        if self.run.guard is not self.statement_guard:
            raise StepAside("uses := in some worlds only")
        value = self.evaluate(node.value)
        self.scope.store(node.target.id, value)
        return value

    statement_guard: Guard | None = None

    def Attribute(self, node: ast.Attribute) -> Any:
        return containers.attribute(self.run, self.evaluate(node.value), _plain_name(node))

    def Subscript(self, node: ast.Subscript) -> Any:
        container = self.borrowed(node.value)
        return containers.subscript(self.run, container, self.evaluate(node.slice))

    def Slice(self, node: ast.Slice) -> Any:
        bounds = [part and self.evaluate(part) for part in (node.lower, node.upper, node.step)]
        return Delayed(slice, *bounds) if any_lifted(bounds) else slice(*bounds)

    def BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        sides = (node.left, left), (node.right, right)
        spare = tuple([v for side, v in sides if type(side) is ast.BinOp and type(v) is Numbers])
        return operators.binary(self.run, OPERATORS[type(node.op)], left, right, spare)

    def UnaryOp(self, node: ast.UnaryOp) -> Any:
        if type(node.op) is ast.Not:
            return as_value(opposite(self.test(node.operand)))
        return operators.unary(self.run, OPERATORS[type(node.op)], self.evaluate(node.operand))

    def BoolOp(self, node: ast.BoolOp, start: int = 0) -> Any:
        value = self.evaluate(node.values[start])
        if start + 1 == len(node.values):
            return value
        test = truth(self.run, value)
        goes_on = test if type(node.op) is ast.And else opposite(test)
        return branch(self.run, goes_on, lambda: self.BoolOp(node, start + 1), lambda: value)

    def IfExp(self, node: ast.IfExp) -> Any:
        then, otherwise = (lambda: self.evaluate(node.body)), (lambda: self.evaluate(node.orelse))
        return branch(self.run, self.test(node.test), then, otherwise)

    def Compare(self, node: ast.Compare) -> Any:
        return self._compare_from(node, 0, self.evaluate(node.left))

    def _compare_from(self, node: ast.Compare, at: int, left: Any) -> Any:
        run, kind, right = self.run, type(node.ops[at]), self.evaluate(node.comparators[at])
        if kind in (ast.Is, ast.IsNot):
            value = operators.identical(run, left, right)
        elif kind in (ast.In, ast.NotIn):
            value = operators.contains(run, right, left)
        else:
            value = operators.binary(run, OPERATORS[kind], left, right)
        if kind in (ast.IsNot, ast.NotIn):
            value = as_value(opposite(truth(run, value)))
        if at + 1 == len(node.ops):
            return value
        test = truth(run, value)
        return branch(run, test, lambda: self._compare_from(node, at + 1, right), lambda: value)

    def JoinedStr(self, node: ast.JoinedStr) -> Any:
        parts = [self.evaluate(part) for part in node.values]
        return apply(self.run, lambda *texts: "".join(texts), "", *parts)

    def FormattedValue(self, node: ast.FormattedValue) -> Any:
        value, convert = self.evaluate(node.value), _CONVERSIONS[node.conversion]
        spec = self.evaluate(node.format_spec) if node.format_spec else ""
        return apply(self.run, lambda v, s: format(convert(v), s), value, spec)

    def _elements(self, nodes: list[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            if type(node) is ast.Starred:
                values += containers.unpacked(self.run, self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return values

    def List(self, node: ast.List | ast.Tuple | ast.Set, kind: type = list) -> Any:
        items: Items = []
        for element in node.elts:
            if type(element) is ast.Starred:
                items += containers.items_of(self.run, self.evaluate(element.value))
            else:
                items.append((None, self.evaluate(element)))
        return containers.collected(self.run, items, kind)

    def Tuple(self, node: ast.Tuple) -> Any:
        return self.List(node, tuple)

    def Set(self, node: ast.Set) -> Any:
        return apply(self.run, set, self.List(node))

    def Dict(self, node: ast.Dict) -> Any:
        pairs: list[tuple[Any, Any]] = []
        for key, value in zip(node.keys, node.values):
            if key is None:
                pairs += containers.entries_of(self.run, self.evaluate(value)).items()
            else:
                pairs.append((self.evaluate(key), self.evaluate(value)))
        return self._dict([(None, pair) for pair in pairs])

    def _dict(self, pairs: Items) -> Any:
        if any(mask or isinstance(key, Lifted) for mask, (key, _) in pairs):
            lifted = [(mask, struct(tuple, list(pair))) for mask, pair in pairs]
            return apply(self.run, dict, containers.collected(self.run, lifted))
        return record(dict(pair for _, pair in pairs))

    def ListComp(self, node: ast.ListComp | ast.SetComp) -> Any:
        items = self._comprehension(node, lambda inner: inner.evaluate(node.elt)).read()
        return containers.collected(self.run, items)

    def SetComp(self, node: ast.SetComp) -> Any:
        return apply(self.run, set, self.ListComp(node))

    def DictComp(self, node: ast.DictComp) -> Any:
        pairs = self._comprehension(node, lambda e: (e.evaluate(node.key), e.evaluate(node.value)))
        return self._dict(pairs.read())

    def GeneratorExp(self, node: ast.GeneratorExp) -> Stream:
        return self._comprehension(node, lambda inner: inner.evaluate(node.elt))

    def _comprehension(self, node: Any, element: Callable[["Expressions"], Any]) -> Stream:
        run, loops = self.run, node.generators
        outermost = self.evaluate(loops[0].iter)
        names = [n.id for loop in loops for n in ast.walk(loop.target) if type(n) is ast.Name]
        scope = Scope({}, names, self.scope, self.scope.globals)
        inner = Expressions(run, self.code, scope, self.call)
        items: Items = []
        is_ragged = False

        def within(test: bool | Grid | None, present: Guard, then: Callable[[Guard], None]) -> None:
            if isinstance(test, Grid):
                run.under(test, lambda: then(present.narrowed(test)))
            elif test is not False:
                then(present)

        def loop(depth: int, present: Guard) -> None:
            nonlocal is_ragged
            if depth == len(loops):
                value = element(inner)
                # Reading ahead, or for other worlds, moves on the loop variable that it would see.
                if (type(node) is ast.GeneratorExp or is_ragged) and holds(
                    value, (Closure, Stream)
                ):
                    raise StepAside("makes functions or generators in a generator")
                items.append((present.mask(), value))
                return
            source = inner.evaluate(loops[depth].iter) if depth else outermost
            for mask, item in containers.items_of(run, source):
                is_ragged = is_ragged or mask is not None or present.mask() is not None
                within(mask, present, lambda p, item=item: enter(depth, item, p))  # type: ignore[misc]

        def enter(depth: int, item: Any, present: Guard) -> None:
            inner.assign(loops[depth].target, item)
            filters(depth, 0, present)

        def filters(depth: int, at: int, present: Guard) -> None:
            if at == len(loops[depth].ifs):
                return loop(depth + 1, present)
            within(inner.test(loops[depth].ifs[at]), present, lambda p: filters(depth, at + 1, p))

        def produce() -> Items:
            loop(0, Guard())
            return items

        return Stream(produce, runs_code=True)

    def assign(self, target: ast.expr, value: Any) -> None:
        if type(target) is ast.Name:
            return self.scope.store(target.id, value)
        if not isinstance(target, (ast.Tuple, ast.List)):
            raise StepAside("changes an object in place")
        values, targets = containers.unpacked(self.run, value), list(target.elts)
        for at, starred in enumerate(targets):
            if type(starred) is ast.Starred and len(values) >= len(targets) - 1:
                end = at + len(values) - len(targets) + 1
                values[at:end], targets[at] = [struct(list, values[at:end])], starred.value
        for each, part in list(zip(targets, values, strict=True)):
            self.assign(each, part)

    def Lambda(self, node: Definition) -> Closure:
        code, arguments = code_of(node, self.code), node.args
        if code is None:
            raise StepAside("defines a function whose code cannot be found")
        if assigns_nonlocal(code):
            raise StepAside("defines a function with `nonlocal`")
        defaults = [self.evaluate(default) for default in arguments.defaults]
        named = zip(arguments.kwonlyargs, arguments.kw_defaults)
        keyword_defaults = {name.arg: self.evaluate(default) for name, default in named if default}
        return Closure(node, code, self.scope, defaults, keyword_defaults)

    def Call(self, node: ast.Call) -> Any:
        if type(node.func) is ast.Attribute:
            owner, name = self.evaluate(node.func.value), _plain_name(node.func)
            if isinstance(owner, Lifted):
                function = Delayed(getattr, owner, name)
            else:
                function = containers.attribute(self.run, owner, name)
        else:
            function = self.evaluate(node.func)
        if function is len and len(node.args) == 1 and type(node.args[0]) is ast.Name:
            args = [self.borrowed(node.args[0])]
        else:
            args = self._elements(node.args)
        if function is factor and args and type(args[0]) is Numbers and self.run.report is None:
            args[0].spare = type(node.args[0]) is ast.BinOp
        kwargs: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            more = {keyword.arg: value} if keyword.arg else containers.entries_of(self.run, value)
            kwargs = dict(**kwargs, **more)  # Raises as Python does if a name is repeated.
        return self.call(self.run, function, args, kwargs)


def _plain_name(node: ast.Attribute) -> str:
    if node.attr.startswith("__") and not node.attr.endswith("__"):
        raise StepAside(f"uses {node.attr}, a name that Python may rewrite")
    return node.attr


def _spelled(node: ast.AST) -> str:
    name = type(node).__name__
    return f"`{_KEYWORDS.get(name, name.lower())}`"


_KEYWORDS = {"ClassDef": "class", "Delete": "del", "ImportFrom": "import", "YieldFrom": "yield"}
