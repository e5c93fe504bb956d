"""Python's built-ins on sequences of lifted values, without listing every combination of them."""

import functools
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.tracing import is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import Grid, union
from rsa_ppl.enumeration.parallel.language import containers
from rsa_ppl.enumeration.parallel.language.branching import (
    as_value,
    branch,
    by_cases,
    compacted,
    opposite,
    truth,
)
from rsa_ppl.enumeration.parallel.language.calls import (
    DECLINED,
    call,
    method_rule,
    partial_of,
    rule,
)
from rsa_ppl.enumeration.parallel.language.containers import Items
from rsa_ppl.enumeration.parallel.language.hooks import kinds_of
from rsa_ppl.enumeration.parallel.language.operators import binary
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.language.tabulation import apply, tabulate
from rsa_ppl.enumeration.parallel.run import UNREACHED, Guard, Run
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.sites import FactorSite
from rsa_ppl.enumeration.parallel.values.conversion import as_numbers
from rsa_ppl.enumeration.parallel.values.distributions import Dists, Result
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Delayed,
    Lifted,
    Numbers,
    Stream,
    Struct,
    Table,
    any_lifted,
    record,
    struct,
)

rule(len)(containers.length)
rule(functools.partial)(
    lambda run, function, /, *args, **kwargs: Delayed(partial_of).rebuilt(
        [function, struct(tuple, list(args)), record(kwargs)]
    )
)


@rule(list)
def _list(run: Run, values: Any = ()) -> Any:
    return containers.as_list(run, values)


@rule(tuple)
def _tuple(run: Run, values: Any = ()) -> Any:
    if type(values) not in (Stream, Struct):
        return DECLINED
    return containers.collected(run, containers.items_of(run, values), tuple)


@rule(dict)
def _dict(run: Run, /, *sources: Any, **entries: Any) -> Any:
    if not sources:
        return record(entries)
    if len(sources) == 1 and type(sources[0]) is Struct and sources[0].keys is not None:
        return record(sources[0].as_dict() | entries)
    return DECLINED


@method_rule("get", "keys", "values", "items")
def _dict_method(run: Run, name: str, owner: Any, *args: Any, **kwargs: Any) -> Any:
    if type(owner) is not Struct or owner.keys is None or kwargs or any_lifted(args[:1]):
        return DECLINED
    entries = owner.as_dict()
    if name == "get":
        return entries.get(*args)
    if name == "keys":
        return dict.fromkeys(entries).keys(*args)
    pairs = [struct(tuple, list(pair)) for pair in entries.items()]
    return Stream(lambda: [(None, item) for item in (owner.items if name == "values" else pairs)])


def _type_of(run: Run, value: Any) -> Any:
    kind = type(value)
    if kind is Cases:
        return by_cases(run, value, lambda case: _type_of(run, case))
    if kind is Numbers and value.whole:
        return Table(Grid(value.whole.dims, value.whole.data.astype(np.intp)), [float, int])
    if kind in (Numbers, Struct):
        return value.kind
    if is_traced(value) and (numbers := as_numbers(value)):
        return numbers.kind
    return {Closure: type(_type_of), Dists: Result}.get(kind) or apply(run, type, value)


@rule(type)
def _type(run: Run, *args: Any) -> Any:
    return _type_of(run, args[0]) if len(args) == 1 else DECLINED


@rule(isinstance)
def _isinstance(run: Run, value: Any, kinds: Any) -> Any:
    if type(value) is Table or not isinstance(value, Lifted):
        return apply(run, _is_a, value, kinds)
    return apply(run, issubclass, _type_of(run, value), kinds)


def _is_a(value: Any, kinds: Any) -> bool:
    """A traced number is also what it stands for."""
    numbers = None if isinstance(value, (int, float, np.generic)) else as_numbers(value)
    return isinstance(value, kinds) or (numbers is not None and issubclass(numbers.kind, kinds))


@rule(callable)
def _callable(run: Run, value: Any) -> Any:
    kind = type(value)
    return kind is Closure if kind in (Closure, Numbers, Struct, Dists) else DECLINED


@rule(bool)
def _bool(run: Run, value: Any = False) -> Any:
    return as_value(truth(run, value))


def _read_ahead(run: Run, values: Any) -> Items:
    """All the items, for a reader that might have stopped early. Spare draws do no harm."""
    sites = len(run.trace)
    items = containers.items_of(run, values)
    if len(run.trace) > sites and any(type(site) is FactorSite for site in run.sites[sites:]):
        raise StepAside("weighs evidence in a generator that may be left unfinished")
    return items


def _fold(run: Run, items: Items, value: Any, step: Callable[[Any, Any], Any]) -> Any:
    for mask, item in items:
        value = branch(run, mask or True, functools.partial(step, value, item), lambda v=value: v)  # type: ignore[misc]
        value = compacted(run, value)
    return value


def _is_worth_folding(values: Any) -> bool:
    return type(values) in (Stream, Struct, Delayed, list, tuple)


def _quantifier(settled_by: bool) -> Callable[..., Any]:
    def quantify(run: Run, values: Any) -> Any:
        def step(so_far: Any, item: Any) -> Any:
            test = truth(run, so_far)
            is_open = opposite(test) if settled_by else test
            return branch(run, is_open, lambda: as_value(truth(run, item)), lambda: settled_by)

        if not _is_worth_folding(values):
            return DECLINED
        return _fold(run, _read_ahead(run, values), not settled_by, step)

    return quantify


rule(any)(_quantifier(settled_by=True))
rule(all)(_quantifier(settled_by=False))


@rule(sum)
def _sum(run: Run, values: Any, start: Any = 0) -> Any:
    if not _is_worth_folding(values) or not kinds_of(start).isdisjoint((str, bytes)):
        return DECLINED
    items = containers.items_of(run, values)
    terms = [as_numbers(item) for _, item in items]
    from_zero = type(start) is int and start == 0
    if sys.version_info >= (3, 12) and len(items) > 1 + from_zero and run.query.trace is None:
        # Python now corrects the rounding of a sum of floats, and outcomes must agree with it.
        if any(term is None or term.kind is float for term in (*terms, as_numbers(start))):
            plain = all(term and term.kind is float and not term.whole for term in terms)
            if plain and from_zero and not any(m for m, _ in items):
                return _compensated_sum(terms)
            return apply(run, sum, containers.collected(run, items), start)
    return _fold(run, items, start, lambda total, item: binary(run, operator.add, total, item))


def _compensated_sum(terms: list[Any]) -> Any:
    """Neumaier's summation."""
    dims = union(*[term.dims for term in terms])
    total = error = np.float64(0.0)
    for term in terms:
        x = term.on(dims)
        new = total + x
        error = error + np.where(abs(total) >= abs(x), (total - new) + x, (x - new) + total)
        total = new
    return Numbers(dims, np.where(np.isfinite(error), total + error, total)).simplified()


@rule(math.prod)
def _prod(run: Run, values: Any, *, start: Any = 1) -> Any:
    items = containers.items_of(run, values)
    return _fold(run, items, start, lambda total, item: binary(run, operator.mul, total, item))


@rule(functools.reduce, always=True)
def _reduce(run: Run, function: Any, values: Any, *initial: Any) -> Any:
    items = [(None, start) for start in initial] + containers.items_of(run, values)
    if not items or items[0][0] is not None or len(initial) > 1:
        raise StepAside("reduces a sequence that may be empty")
    return _fold(run, items[1:], items[0][1], lambda *pair: call(run, function, pair, {}))


def _extreme(builtin: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def extreme(run: Run, *args: Any, key: Any = None, **default: Any) -> Any:
        is_plain = len(args) == 1 and not _is_worth_folding(args[0]) and key is None
        if is_plain or (default and len(args) > 1):
            return DECLINED
        items = containers.items_of(run, args[0] if len(args) == 1 else struct(list, list(args)))
        if default or not items or items[0][0] is not None:
            return tabulate(
                run, builtin, [containers.collected(run, items)], {"key": key, **default}
            )

        def keyed(item: Any) -> Any:
            return item if key is None else struct(tuple, [call(run, key, [item], {}), item])

        def step(best: Any, item: Any) -> Any:
            rival = keyed(item)
            sides = [x if key is None else containers.subscript(run, x, 0) for x in (rival, best)]
            return branch(run, truth(run, binary(run, beats, *sides)), lambda: rival, lambda: best)

        best = _fold(run, items[1:], keyed(items[0][1]), step)
        return best if key is None else containers.subscript(run, best, 1)

    return extreme


rule(max)(_extreme(max, operator.gt))
rule(min)(_extreme(min, operator.lt))


def _stream_of(produce: Callable[[], Items], *sources: Any) -> Stream:
    return Stream(produce, any(type(s) is Stream and s.runs_code for s in sources))


def _positional_items(run: Run, source: Any) -> Items:
    """The items by position, which after a filter differs between worlds."""
    items = _read_ahead(run, source)
    if type(source) is Stream and any(mask for mask, _ in items):
        return containers.items_of(run, containers.collected(run, items))
    return items


@rule(enumerate, always=True)
def _enumerate(run: Run, iterable: Any, start: Any = 0) -> Stream:
    def produce() -> Items:
        return [
            (mask, struct(tuple, [binary(run, operator.add, start, at), item]))
            for at, (mask, item) in enumerate(_positional_items(run, iterable))
        ]

    return _stream_of(produce, iterable)


@rule(zip, always=True)
def _zip(run: Run, *sources: Any, strict: bool = False) -> Stream:
    def produce() -> Items:
        columns = [_positional_items(run, source) for source in sources]
        if strict and any(mask for column in columns for mask, _ in column):
            raise StepAside("zips strictly over lengths that differ between worlds")
        rows = []
        for row in zip(*columns, strict=strict):
            present = functools.reduce(Guard.narrowed, [mask for mask, _ in row if mask], Guard())
            rows.append((present.mask(), struct(tuple, [item for _, item in row])))
        return rows

    return _stream_of(produce, *sources)


@rule(reversed, always=True)
def _reversed(run: Run, sequence: Any) -> Stream:
    if not kinds_of(sequence).isdisjoint((Stream, set, frozenset)):
        raise StepAside("reverses what is not a sequence")
    return Stream(lambda: containers.items_of(run, sequence)[::-1])


@rule(map, always=True)
def _map(run: Run, function: Any, first: Any, *others: Any) -> Stream:
    def produce() -> Items:
        results: Items = []
        for mask, row in _zip(run, first, *others).read():

            def compute(row: Any = row) -> Any:
                return call(run, function, containers.unpacked(run, row), {})

            value = run.under(mask, compute) if mask else compute()
            results += [] if value is UNREACHED else [(mask, value)]
        return results

    return Stream(produce, runs_code=True)
