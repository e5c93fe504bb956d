"""Calls of the library, as a Python programmer would write them.

An idiom applies only where the shapes prove it right. Otherwise it returns None, and the call goes
to the run-time function of the catalogue.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import rsa_ppl
from rsa_ppl import webppl
from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.emit import code as c
from rsa_ppl.webppl.emit import iteration, operators
from rsa_ppl.webppl.emit.code import Code
from rsa_ppl.webppl.runtime.inference import METHODS, STRATEGIES
from rsa_ppl.webppl.spelling import snake_case
from rsa_ppl.webppl.syntax import tree as t

if TYPE_CHECKING:
    from rsa_ppl.webppl.emit.writer import Writer


_NEED_AN_ARRAY = {"first", "second", "third", "fourth", "last", "rest", "most", "sum"}


class Use:
    """One call of the library. A method's receiver is its first argument."""

    def __init__(self, w: Writer, name: str, node: t.Call) -> None:
        self.w, self.name, self.node = w, name, node
        receiver = [node.callee.target] if name.startswith(".") else []  # type: ignore[attr-defined]
        self.arguments: list[t.Node] = receiver + node.arguments

    def __len__(self) -> int:
        return len(self.arguments)

    def __getitem__(self, index: int) -> s.Shape:
        shape = self.w.shape(self.arguments[index])
        # These fail on undefined in either language.
        is_required = index == 0 and (self.name.startswith(".") or self.name in _NEED_AN_ARRAY)
        return shape.without("undefined") if is_required else shape

    def code(self, index: int) -> Code:
        return self.w.value(self.arguments[index])

    def needed(self, index: int) -> Code:
        return self.w.value(self.arguments[index], needed=True)

    def takes(self, *kinds: str) -> bool:
        """Whether there is one argument for each of `kinds`, such as "array string" or "any"."""
        return len(self) == len(kinds) and all(
            kind == "any" or self[index].only(*kind.split()) for index, kind in enumerate(kinds)
        )

    def public(self, *arguments: Code | str) -> Code:
        return c.call(self.w.public(snake_case(self.name.removeprefix("dp."))), *arguments)


Idiom = Callable[[Use], Code | None]
IDIOMS: dict[str, Idiom] = {}


def idiom(names: str) -> Callable[[Idiom], Idiom]:
    def register(function: Idiom) -> Idiom:
        IDIOMS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def library_call(w: Writer, name: str, node: t.Call) -> Code:
    use = Use(w, name, node)
    if name in IDIOMS and (found := IDIOMS[name](use)):
        return found
    target = catalog.METHODS[name] if name.startswith(".") else catalog.FUNCTIONS[name]
    least, most = _arity(target)
    kept = use.arguments[:most]
    # JavaScript ignores extra arguments, once it has evaluated them.
    extra = [x for x in use.arguments[len(kept) :] if any(map(w.has_effect, t.walk(x)))]
    if len(kept) < len(use) and name in ("Math.max", "Math.min"):
        w.note(f"WebPPL's {name} ignores all but its first two arguments.")
    arguments = [str(w.value(argument)) for argument in kept + extra]
    if extra:
        arguments = [f"*[{', '.join(arguments)}][:{most}]"]
    return c.call(w.library(target), *arguments, *["None"] * (least - len(kept)))


def resolve(target: str) -> Any:
    root = target.partition(".")[0]
    return operator.attrgetter(target)(webppl if root in catalog.RUNTIME_NAMES else rsa_ppl)


@cache
def _arity(target: str) -> tuple[int, int | None]:
    parameters = inspect.signature(resolve(target)).parameters.values()
    named = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    is_variadic = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    return sum(p.default is p.empty for p in named), None if is_variadic else len(named)


# Inference and evidence


def _keywords(w: Writer, fields: dict[str, t.Node]) -> list[str]:
    return [f"{name}={w.value(value, needed=True)}" for name, value in fields.items()]


def _model_and_options(use: Use) -> tuple[t.Node, t.Node | None] | None:
    """Tell apart the forms of `Infer` and `Enumerate`."""
    match use.name, use.arguments:
        case _, [model] if use[0].only("function"):
            return model, None
        case "Infer", [t.Object() as options] if "model" in options.fields():
            return options.fields()["model"], options
        case "Infer", [options, model] if use.takes("object", "function"):
            return model, options
        case "Enumerate", [model, t.Object() as options] if "method" not in options.fields():
            return model, options
    return None


def _options(w: Writer, options: t.Node | None) -> list[str] | None:
    """WebPPL's options as keywords."""
    if not isinstance(options, t.Object):
        return [f"**wp.infer_options({w.value(options)})"] if options else []
    fields = options.fields()
    chosen = [fields.pop(key, None) for key in ("method", "strategy")]
    if not all(isinstance(node, t.Literal | None) for node in chosen):
        return None
    name, strategy = (getattr(node, "value", None) for node in chosen)
    if name not in METHODS:
        return None
    method, names = METHODS[name]
    kept = {names[key]: value for key, value in fields.items() if key in names}
    if not all(w.shape(value).only("number") for value in kept.values()):
        return None
    keywords = [f"method={method!r}"] if method else []
    if strategy in STRATEGIES and not method:
        keywords.append(f"strategy={STRATEGIES[strategy]!r}")
    return keywords + _keywords(w, kept)


@idiom("Infer Enumerate")
def _infer(use: Use) -> Code | None:
    w, parts = use.w, _model_and_options(use)
    if parts is None or (keywords := _options(w, parts[1])) is None:
        return None
    model, options = parts
    w.wishes[model] = f"{w.declaring}_model" if w.declaring and w.is_top_level else "model"
    effects = w.flow.effects_in(use.node)
    method = w.flow.field(w.shape(options), "method") if options else s.UNDEFINED
    is_limited = any(keyword.startswith("max_executions=") for keyword in keywords)
    if ("samples" in effects or is_limited) and use.name == "Infer" and method.only("undefined"):
        function = "wp.infer_or_sample"
    elif w.seen.needs_order(use.node) and not any(k.startswith("method=") for k in keywords):
        is_quick = not keywords and w.seen.can_sort_later(use.node)
        function = "wp.infer_in_order" if is_quick else "wp.infer_stepwise"
    else:
        function = w.public("Infer")
    return c.call(function, w.value(model), *keywords)


@idiom("marginalize")
def _marginalize(use: Use) -> Code | None:
    if len(use) != 2:
        return None
    if use.node in use.w.seen.ordered:
        is_quick = use.w.seen.can_sort_later(use.node)
        return c.call("wp.marginalize_in_order", use.code(0), use.code(1)) if is_quick else None
    outcomes = use.w.flow.outcomes(use[0])
    is_field = outcomes.only("object") and use[1].only("string")
    if use[1].only("function") or (
        is_field and not use.w.flow.get(outcomes, use[1]).can_be("undefined")
    ):
        use.w.wishes[use.arguments[1]] = "project"
        return use.public(use.needed(0), use.code(1))
    return c.call("wp.marginalize", use.code(0), use.code(1))


@idiom("expectation")
def _expectation(use: Use) -> Code | None:
    if use.takes("any"):
        terms = use.w.flow.outcomes(use[0])
    elif use.takes("any", "function"):
        terms = iteration.result_of(use[1])
    else:
        return None
    return (
        use.public(*map(use.needed, range(len(use)))) if terms.only("number", "boolean") else None
    )


@idiom("condition")
def _condition(use: Use) -> Code | None:
    return use.public(operators.test(use.w, use.arguments[0])) if len(use) == 1 else None


@idiom("factor")
def _factor(use: Use) -> Code | None:
    return use.public(use.needed(0)) if len(use) == 1 else None


@idiom("observe")
def _observe(use: Use) -> Code | None:
    if len(use) == 2 and use.w.seen.scores_loosely(use[0], use[1]):
        return c.call("wp.observe_loosely", use.code(0), use.code(1))
    is_plain = len(use) == 2 and not use[1].can_be("undefined")
    return use.public(use.needed(0), use.code(1)) if is_plain else None


@idiom("cache dp.cache")
def _cache(use: Use) -> Code | None:
    return use.public(use.code(0)) if len(use) == 1 else None


@idiom(".score")
def _score(use: Use) -> Code | None:
    is_plain = len(use) == 2 and not use.w.seen.scores_loosely(use[0], use[1])
    return c.method(use.needed(0), "score", use.code(1)) if is_plain else None


@idiom("entropy .entropy")
def _entropy(use: Use) -> Code | None:
    return c.method(use.code(0), "entropy") if use.takes("distribution") else None


@idiom(".support")
def _support(use: Use) -> Code | None:
    """A primitive's support lists impossible values in WebPPL, and a marginal's does not."""
    makers = use.w.seen.makers(set(use[0].sites))
    names = {catalog.callee_name(node.callee) for node in makers if isinstance(node, t.Call)}
    is_marginal = use.takes("distribution") and names <= {"Infer", "Enumerate", "marginalize"}
    return c.method(use.code(0), "support") if is_marginal else None


# Draws and distributions


@idiom("flip")
def _flip(use: Use) -> Code | None:
    return (
        use.public(*map(use.code, range(len(use)))) if use.takes() or use.takes("number") else None
    )


@idiom("uniformDraw")
def _uniform_draw(use: Use) -> Code | None:
    if len(use) != 1 or not use.w.flow.is_filled(use[0]):
        return None
    values = use.code(0)
    return use.public(
        values.unlisted if str(values).startswith("list(range(") and values.unlisted else values
    )


@idiom("uniformDrift gaussianDrift dirichletDrift")
def _drift(use: Use) -> Code | None:
    if len(use) != 1 or not isinstance(given := use.arguments[0], t.Object):
        return None
    known = inspect.signature(getattr(rsa_ppl, snake_case(use.name))).parameters
    return use.public(*_keywords(use.w, {k: v for k, v in given.fields().items() if k in known}))


def _is_in_order(use: Use) -> bool:
    """Whether the values of a categorical are distinct words, which WebPPL leaves as they are."""
    values = use[1] if len(use) > 1 else use.w.flow.field(use[0], "vs")
    items, count = use.w.flow.items(values), use.w.flow.length(values).as_numbers().high
    return len(values.sites) == 1 and items.only("string") and len(items.strings or ()) == count


@idiom(" ".join([*catalog.DISTRIBUTIONS, *catalog.DRAWS]))
def _distribution(use: Use) -> Code | None:
    w, kind = use.w, catalog.DRAWS.get(use.name, use.name)
    python = use.name if use.name == kind else snake_case(use.name)
    if python not in rsa_ppl.__all__ or kind == "Multinomial" or not use.arguments:
        return None
    if kind == "Categorical" and use.node in w.seen.ordered and not _is_in_order(use):
        return None
    if kind == "Categorical" and use.node in w.seen.ranking and len(use) == 1:
        return None  # Without weights, ours would round as `uniformDraw` does.
    names = catalog.DISTRIBUTIONS[kind]
    required = {"vs"} if kind == "Categorical" else set(names)
    first = use.arguments[0]
    if len(use) == 1 and isinstance(first, t.Object):
        fields = first.fields()
        if required <= set(fields) <= set(names):
            is_needed = kind not in ("Categorical", "Delta")
            given = [f"{k}={w.value(v, needed=is_needed)}" for k, v in fields.items()]
            return c.call(w.public(python), *given)
    elif use.name != kind and len(use) == len(names) and not use[0].can_be("object"):
        return c.call(w.public(python), *map(use.code, range(len(use))))
    return None


# Arrays, strings and objects

idiom(" ".join(iteration.ITERATORS))(lambda use: iteration.comprehension(use.w, use.node))


@idiom("sum")
def _sum(use: Use) -> Code | None:
    """WebPPL adds from the right, which rounds fractions differently."""
    is_exact = use.takes("array") and use.w.flow.items(use[0]).as_numbers().whole
    return c.call("sum", use.code(0)) if is_exact else None


@idiom("first second third fourth last _.first _.last")
def _element(use: Use) -> Code | None:
    index = {"second": 1, "third": 2, "fourth": 3, "last": -1, "_.last": -1}.get(use.name, 0)
    is_there = use.takes("array") and use.w.flow.is_index(use[0], s.constant(max(index, 0)))
    return c.subscript(use.code(0), str(index)) if is_there else None


@idiom("rest most")
def _all_but_one(use: Use) -> Code | None:
    span = "1:" if use.name == "rest" else ":-1"
    return c.subscript(use.code(0), span) if use.takes("array string") else None


@idiom(".slice")
def _slice(use: Use) -> Code | None:
    bounds = range(1, len(use))
    if len(use) > 3 or not use[0].only("array", "string"):
        return None
    if not all(use[i].only("number") and use[i].as_numbers().whole for i in bounds):
        return None
    target, start, end = [*(use.code(i) for i in range(len(use))), "", ""][:3]
    return c.subscript(target, f"{'' if str(start) == '0' else start}:{end}")  # type: ignore[arg-type]


@idiom(".concat append cons snoc")
def _concat(use: Use) -> Code | None:
    if len(use) < 2 or (use.name != ".concat" and len(use) != 2):
        return None
    single = {"cons": 0, "snoc": 1}.get(use.name)
    spreads = [i != single and use[i].only("array") for i in range(len(use))]
    if not (spreads[0] or single == 0):
        return None
    if any(i != single and not spreads[i] and use[i].can_be("array") for i in range(len(use))):
        return None
    parts = [
        use.code(i) if spread else Code(f"[{use.code(i)}]") for i, spread in enumerate(spreads)
    ]
    result = parts[0]
    for part in parts[1:]:
        result = c.infix(result, "+", part)
    return result


@idiom(".includes _.includes")
def _includes(use: Use) -> Code | None:
    if len(use) != 2 or not (isinstance(use.arguments[1], t.Name | t.Literal | t.Member)):
        return None  # `in` evaluates its operands in the other order.
    items = use.w.flow.items(use[0])
    if use.takes("string", "string") or (
        use[0].only("array") and operators.has_python_equality(items, use[1], strict=True)
    ):
        if use[1].numbers and not (use[1].numbers.whole or use[1].numbers.exactly):
            return None  # NaN finds itself in JavaScript.
        return c.infix(use.code(1), "in", use.code(0))
    return None


@idiom(".split")
def _split(use: Use) -> Code | None:
    if not use.takes("string", "string") or use[1].strings is None:
        return None
    if use[1].strings == {""} and isinstance(use.arguments[1], t.Literal):
        return c.listed(use.code(0))
    return None if "" in use[1].strings else c.method(use.code(0), "split", use.code(1))


@idiom(".join")
def _join(use: Use) -> Code | None:
    is_text = use.takes("array", "string") and use.w.flow.items(use[0]).only("string")
    return c.method(use.code(1), "join", use.code(0)) if is_text else None


@idiom(".trim .toUpperCase .toLowerCase .startsWith .endsWith")
def _string_method(use: Use) -> Code | None:
    renamed = {".trim": "strip", ".toUpperCase": "upper", ".toLowerCase": "lower"}
    if not use.takes(*["string"] * (1 if use.name in renamed else 2)):
        return None
    name = renamed.get(use.name, use.name[1:].lower())
    return c.method(use.code(0), name, *map(use.code, range(1, len(use))))


@idiom("_.keys Object.keys _.values Object.values")
def _listing(use: Use) -> Code | None:
    if not use.takes("object") or not iteration.has_plain_keys(use.w, use.arguments[0]):
        return None
    target = use.code(0)
    return c.listed(target if use.name.endswith("keys") else c.method(target, "values"))


@idiom("extend")
def _extend(use: Use) -> Code | None:
    if not use.takes(*["object"] * len(use)):
        return None
    parts = [
        ", ".join(f"{i.key!r}: {use.w.value(i.value)}" for i in node.items)
        if isinstance(node, t.Object) and not any(i.above or i.beside for i in node.items)
        else f"**{use.w.value(node).at(c.BIT_OR)}"
        for node in use.arguments
    ]
    return Code(f"{{{', '.join(filter(None, parts))}}}")


@idiom("_.range")
def _range(use: Use) -> Code | None:
    if not 0 < len(use) <= 3 or not use.takes(*["number"] * len(use)):
        return None
    bounds = [use[index].as_numbers() for index in range(len(use))]
    start, end = (s.Numbers.among([0]), bounds[0]) if len(use) == 1 else bounds[:2]
    is_forward = not bounds[2].can_be_zero if len(use) == 3 else start.high <= end.low
    is_short = max(end.high - start.low, start.high - end.low) <= 10**6
    if not (is_forward and is_short and all(bound.whole for bound in bounds)):
        return None
    return c.listed(c.call("range", *map(use.code, range(len(use)))))


# Math


@idiom("Math.exp Math.log Math.sqrt Math.abs")
def _unary_math(use: Use) -> Code | None:
    if not use.takes("number"):
        return None
    x = use[0].as_numbers()
    is_safe = {"exp": x.high <= 709, "log": x.low > 0, "sqrt": x.low >= 0, "abs": True}
    name = use.name.removeprefix("Math.")
    return c.call(name if name == "abs" else f"math.{name}", use.code(0)) if is_safe[name] else None


@idiom("Math.max Math.min")
def _extreme(use: Use) -> Code | None:
    if not use.takes("number", "number"):
        return None
    # With NaN, Python's returns the first argument.
    second = use[1].as_numbers()
    is_safe = second.whole or second.exactly
    return c.call(use.name.removeprefix("Math."), use.code(0), use.code(1)) if is_safe else None
