"""`map` and its relatives, as comprehensions and `for` statements."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.flow import Closure
from rsa_ppl.webppl.emit import code as c
from rsa_ppl.webppl.emit import operators
from rsa_ppl.webppl.emit.code import Code
from rsa_ppl.webppl.runtime.coercion import is_index
from rsa_ppl.webppl.syntax import tree as t

if TYPE_CHECKING:
    from rsa_ppl.webppl.emit.writer import Writer

# For each: where its callback stands, how many arguments it has, and how many the callback gets.
ITERATORS = {
    "map": (0, 2, 1),
    "filter": (0, 2, 1),
    "all": (0, 2, 1),
    "any": (0, 2, 1),
    "mapN": (0, 2, 1),
    "mapIndexed": (0, 2, 2),
    "mapObject": (0, 2, 2),
    "map2": (0, 3, 2),
    "repeat": (1, 2, 0),
    "mapData": (1, 2, 2),
}
_LOOPS = ("map", "mapN", "mapIndexed", "repeat", "mapData")
_FINISH_WITH_CALLBACK = {*ITERATORS, "Infer", "expectation", "find", "marginalize", "reduce"}


class Iteration(NamedTuple):
    name: str
    callback: t.Node
    sources: list[t.Node]
    arity: int


def iteration(node: t.Node) -> Iteration | None:
    name = catalog.callee_name(node.callee) if isinstance(node, t.Call) else None
    if name not in ITERATORS:
        return None
    assert isinstance(node, t.Call)
    position, count, arity = ITERATORS[name]
    sources = list(node.arguments)
    if len(sources) != count:
        return None
    callback = sources.pop(position)
    if name == "mapData":
        fields = sources[0].fields() if isinstance(sources[0], t.Object) else {}
        if list(fields) != ["data"]:
            return None
        sources = [fields["data"]]
    return Iteration(name, callback, sources, arity)


def can_unfold(function: t.Node, arity: int) -> bool:
    """Whether a callback's body can stand in the loop, which has one variable for all its turns."""
    if not isinstance(function, t.Function) or function.arguments:
        return False
    if len(function.parameters) > arity:
        return False
    finished: set[t.Node] = {function}
    for node in t.walk(function):
        if isinstance(node, t.Call) and catalog.callee_name(node.callee) in _FINISH_WITH_CALLBACK:
            is_infer = catalog.callee_name(node.callee) == "Infer"
            for argument in node.arguments[: 2 if is_infer else None]:
                is_options = is_infer and isinstance(argument, t.Object)
                finished.update(argument.fields().values() if is_options else [])  # type: ignore[attr-defined]
            finished.update(
                node.arguments[: 1 if catalog.callee_name(node.callee) == "reduce" else 2]
            )
        elif isinstance(node, t.Function) and node not in finished:
            if not node.outer.isdisjoint(function.locals):
                return False
            finished.update(t.walk(node))
    return True


def find_loops(function: t.Function) -> set[t.Function]:
    """The callbacks that run only for their effects."""
    loops: set[t.Function] = set()

    def search(body: list[t.Statement], is_discarded: bool) -> None:
        for statement in body:
            if isinstance(statement, t.If):
                search(statement.then + statement.otherwise, is_discarded)
            elif isinstance(statement, t.Evaluate) or (
                is_discarded and isinstance(statement, t.Return)
            ):
                found = iteration(statement.value)
                if found and found.name in _LOOPS and can_unfold(found.callback, found.arity):
                    assert isinstance(found.callback, t.Function)
                    below = t.walk(found.callback, into_functions=False)
                    if all(node.implicit for node in below if isinstance(node, t.Return)):
                        loops.add(found.callback)
                        search(found.callback.body, is_discarded=True)

    for node in t.walk(function):
        if isinstance(node, t.Function) and node not in loops:
            search(node.body, is_discarded=False)
    return loops


def _elements(w: Writer, node: t.Node) -> Code:
    is_sequence = w.shape(node).without("undefined").only("array", "string")
    code = w.value(node, needed=is_sequence)
    if not is_sequence:
        return c.call("wp.elements", code)
    return Code(code.unlisted) if code.unlisted else code


def has_plain_keys(w: Writer, node: t.Node) -> bool:
    """Whether an object's keys are in the order of insertion, as a dict's are."""
    names = w.flow.field_names(w.shape(node))
    return names is not None and not any(map(is_index, names))


def header(w: Writer, found: Iteration, variables: list[str]) -> str:
    """The text `for x in xs`, where `variables` name the callback's arguments."""
    first, second = [*variables, "_", "_"][:2]
    source = found.sources[0]
    match found.name:
        case "mapN" | "repeat":
            count = w.shape(source).as_numbers()
            is_count = w.shape(source).only("number") and count.whole and count.low >= 0
            return f"for {first} in {c.call('range' if is_count else 'wp.times', w.value(source))}"
        case "mapIndexed":
            return f"for {first}, {second} in enumerate({_elements(w, source)})"
        case "mapData" if second != "_":
            return f"for {second}, {first} in enumerate({_elements(w, source)})"
        case "map2":
            both = ", ".join(str(_elements(w, node)) for node in found.sources)
            return f"for {first}, {second} in zip({both})"
        case "mapObject" if has_plain_keys(w, source):
            return f"for {first}, {second} in {c.method(w.value(source), 'items')}"
        case "mapObject":
            return f"for {first}, {second} in js.entries({w.value(source)})"
    return f"for {first} in {_elements(w, source).at(c.OR)}"


def comprehension(w: Writer, node: t.Call) -> Code | None:
    found = iteration(node)
    if not found or not isinstance(found.callback, t.Function | t.Name):
        return None
    if not _suits_comprehension(w, found):
        return None
    callback, arity = found.callback, found.arity
    needs_variable = found.name in ("filter", "mapObject")
    if (
        isinstance(callback, t.Function)
        and w.is_expression(callback)
        and can_unfold(callback, arity)
        and (callback.parameters or not needs_variable)
    ):
        variables = [w.names.of[parameter] for parameter in callback.parameters]
        loop = header(w, found, variables)
        with w.inside(callback):
            return _assemble(w, found.name, w.only_expression(callback), variables, loop)
    variables, body = _call_of(w, found, node)
    return _assemble(w, found.name, body, variables, header(w, found, variables))


def _suits_comprehension(w: Writer, found: Iteration) -> bool:
    callback = w.shape(found.callback)
    if found.name in ("all", "any"):  # WebPPL's go from the right, and return an operand.
        return not w.flow.has_effects(callback) and result_of(callback).only("boolean")
    if found.name == "map2":
        first, second = (w.flow.length(w.shape(node)).as_numbers() for node in found.sources)
        return second.low >= first.high
    return True


def result_of(function: s.Shape) -> s.Shape:
    if function.opaque:
        return s.ANYTHING
    return s.union(x.result.shape if isinstance(x, Closure) else s.ANYTHING for x in function.sites)


def _call_of(w: Writer, found: Iteration, node: t.Call) -> tuple[list[str], t.Call]:
    """A call of the callback on new loop variables."""
    callback, source = found.callback, found.sources[0]
    sites = list(w.shape(callback).sites)
    known = sites[0].node.parameters if len(sites) == 1 and isinstance(sites[0], Closure) else []
    wishes = [*(parameter.name for parameter in known), "item", "other"][: found.arity]
    if isinstance(callback, t.Function):
        w.wishes[callback] = "keeps" if found.name == "filter" else f"each_{[*wishes, 'turn'][0]}"
    variables: list[str] = []
    arguments: list[t.Node] = []
    for wish in wishes:
        variable = t.Variable(wish)
        w.names.of[variable] = w.names.fresh(w.function, wish, keep=found.arity > 1)
        variables.append(w.names.of[variable])
        arguments.append(t.Name(node.at, wish, variable))
    if found.name in ("map", "filter") and w.shape(source).only("array"):
        w.flow.shapes[arguments[0]] = w.flow.items(w.shape(source))
    call = t.Call(node.at, callback, arguments)
    w.flow.shapes[call] = result_of(w.shape(callback))
    return variables, call


def _assemble(w: Writer, name: str, body: t.Node, variables: list[str], loop: str) -> Code:
    if name == "filter":
        return Code(f"[{variables[0]} {loop} if {operators.test(w, body).at(c.OR)}]")
    value = w.value(body).at(c.CONDITIONAL)
    if name == "mapObject":
        return Code(f"{{{variables[0]}: {value} {loop}}}")
    return c.call(name, f"{value} {loop}") if name in ("all", "any") else Code(f"[{value} {loop}]")
