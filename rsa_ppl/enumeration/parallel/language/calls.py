"""Decides how each call runs: by a rule, from its source, or as ordinary Python."""

import functools
import inspect
import itertools
import math
import random
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any, TypeVar

import numpy as np

from rsa_ppl.core.effects import MUTATING_NAMES, OUTSIDE_NAMES
from rsa_ppl.core.errors import name_of, show_line
from rsa_ppl.core.provenance import is_collection_helper, is_model_code, package_of
from rsa_ppl.core.tracing import Infinite
from rsa_ppl.enumeration.parallel.arrays.grid import Grid, cells
from rsa_ppl.enumeration.parallel.language import containers
from rsa_ppl.enumeration.parallel.language.branching import by_cases, compacted
from rsa_ppl.enumeration.parallel.language.hooks import has_hooks
from rsa_ppl.enumeration.parallel.language.operators import needs_lifting
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.language.source import definition_of
from rsa_ppl.enumeration.parallel.language.statements import Frame
from rsa_ppl.enumeration.parallel.language.tabulation import apply, checked, tabulate
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import Abandon, GiveUp, StepAside
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Delayed,
    Lifted,
    Stream,
    Table,
    any_lifted,
    holds,
)

Rule = Callable[..., Any]
"""Takes the run and the arguments of a call, and returns its value or `DECLINED`."""
R = TypeVar("R", bound=Rule)

DECLINED: Any = object()

_rules: dict[int, tuple[Any, Rule, bool]] = {}
_method_rules: dict[str, Rule] = {}
own_rules: "weakref.WeakKeyDictionary[Callable[..., Any], Rule]" = weakref.WeakKeyDictionary()
"""Rules for functions that come and go, as cached ones do."""

_DEEPEST = 100
_FEW_WORLDS = 100
_MOST_DRAWN_FUNCTIONS = 64
_IS_COROUTINE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_SEES_ITS_CALLER = {id(f) for f in (locals, globals, vars, dir, eval, exec, super, id, breakpoint)}
_READS_TO_THE_END = {id(f) for f in (sorted, set, frozenset, dict, math.fsum, Counter)}
_READS_TO_THE_END |= {id(itertools.product), id(itertools.combinations), id(itertools.permutations)}
_PLAIN_TYPES = {str, int, float, bool, list, tuple, dict, set, frozenset, range}
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_NOWHERE = Grid((), np.intp(0))


def rule(*functions: Any, always: bool = False) -> Callable[[R], R]:
    """Registers a rule. Unless `always` or under JAX, plain arguments do without it."""

    def register(implementation: R) -> R:
        _rules.update({id(function): (function, implementation, always) for function in functions})
        return implementation

    return register


def method_rule(*names: str) -> Callable[[R], R]:
    """Registers a rule that also takes the name of the method and its owner."""

    def register(implementation: R) -> R:
        _method_rules.update(dict.fromkeys(names, implementation))
        return implementation

    return register


def call(run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    kind = type(function)
    if kind is Closure:
        return _interpret_or_tabulate(run, function, args, kwargs)
    if isinstance(function, Lifted):
        return _call_lifted(run, function, args, kwargs)
    lifted = any_lifted(args) or any_lifted(kwargs.values())
    special = lifted or run.query.trace is not None
    if known := _rules.get(id(function)):
        if (special or known[2]) and (value := known[1](run, *args, **kwargs)) is not DECLINED:
            return value
    elif kind is functools.partial:
        return call(run, function.func, [*function.args, *args], function.keywords | kwargs)
    elif kind is FunctionType and lifted and (own := own_rules.get(function)):
        return attempt(run, lambda: own(run, args, kwargs), function, args, kwargs)
    elif (
        kind in (MethodType, BuiltinFunctionType) and lifted and function.__name__ in _method_rules
    ):
        name = function.__name__
        if (
            value := _method_rules[name](run, name, function.__self__, *args, **kwargs)
        ) is not DECLINED:
            return value
    if id(function) in _SEES_ITS_CALLER:
        raise StepAside(f"calls {function.__name__}")
    if type(getattr(function, "__self__", None)) in _GENERATORS:
        raise Abandon("takes a random number that is not a draw")
    if _is_pure_builtin(function) and not any(map(_may_run_code, (*args, *kwargs.values()))):
        return _call_builtin(run, function, args, kwargs, lifted)
    if kind is MethodType and is_model_code(function.__func__):
        return call(run, function.__func__, [function.__self__, *args], kwargs)
    is_users = is_model_code(function)
    if run.query.trace is not None and package_of(getattr(function, "__module__", None)) == "jax":
        return tabulate(run, functools.partial(_with_real_infinities, function), args, kwargs)
    if not lifted and not (is_users and special):
        if (value := _call_directly(run, function, args, kwargs)) is not DECLINED:
            return value
    if is_users and not _is_quicker_one_by_one(run, function, [*args, *kwargs.values()]):
        return _interpret_or_tabulate(run, function, args, kwargs)
    return tabulate(run, function, _read_streams(run, function, args), kwargs)


def _is_quicker_one_by_one(run: Run, function: Any, values: list[Any]) -> bool:
    """Reading a loop takes far longer than running it in a few worlds."""
    if run.query.trace is not None or not is_collection_helper(function):
        return False
    lifted = [value for value in values if isinstance(value, Lifted)]
    if not lifted or any(holds(value, (Closure, Stream, Dists)) for value in lifted):
        return False
    return cells({dim for value in lifted for dim in value.axes()}) <= _FEW_WORLDS


def _with_real_infinities(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*[arg.value if type(arg) is Infinite else arg for arg in args], **kwargs)


def _is_pure_builtin(function: Any) -> bool:
    if type(function) is type:
        return function in _PLAIN_TYPES or function is type
    if type(function) is not BuiltinFunctionType:
        return False
    name, owner = function.__name__, function.__self__
    if type(owner) in (list, dict, set) and name in MUTATING_NAMES:
        raise StepAside("changes an object in place")
    is_plain = type(owner) in _PLAIN_TYPES or function.__module__ in ("builtins", "math")
    return is_plain and (type(owner) is str or name not in _IMPURE_BUILTINS)


_IMPURE_BUILTINS = MUTATING_NAMES | OUTSIDE_NAMES | {"print", "iter"}


def _may_run_code(value: Any) -> bool:
    if isinstance(value, Lifted):
        return type(value) is Closure
    return (callable(value) and type(value) is not type) or isinstance(value, Iterator)


def _read_streams(run: Run, function: Any, args: Sequence[Any]) -> Sequence[Any]:
    if id(function) in _READS_TO_THE_END or getattr(function, "__name__", "") == "join":
        return [containers.as_list(run, arg) if type(arg) is Stream else arg for arg in args]
    return args


def _call_builtin(
    run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any], lifted: bool
) -> Any:
    if not lifted and not any(map(has_hooks, args)):
        return checked(_NOWHERE, [function(*args, **kwargs)])
    values, count = [*_read_streams(run, function, args), *kwargs.values()], len(args)

    def with_keywords(*each: Any) -> Any:
        return function(*each[:count], **dict(zip(kwargs, each[count:])))

    return apply(run, with_keywords if kwargs else function, *values, only_live=True)


def _call_directly(run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """At Python's own speed, for a function that turns out not to draw."""
    notes, key = run.query.notes, ("draws", _identity(function))
    if run.query.may_mutate or key in notes or any(isinstance(arg, Iterator) for arg in args):
        return DECLINED
    run.live(())  # It might never end in a world that is already ruled out.
    try:
        value = function(*args, **kwargs)
    except (Exception, StepAside):
        if not run.interrupted:
            raise
    if not run.interrupted:
        return checked(_NOWHERE, [value])
    notes[key], run.interrupted = function, False
    return DECLINED


def _identity(function: Any) -> CodeType | int:
    if type(function) is Closure:
        return function.code
    return function.__code__ if is_model_code(function) else id(function)


def _call_lifted(run: Run, function: Lifted, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    def call_one(each: Any) -> Any:
        return call(run, each, args, kwargs)

    if type(function) is Delayed and function.function is getattr:
        owner, name = function.arguments
        if type(owner) is Cases:
            return by_cases(run, owner, lambda case: call_one(function.rebuilt([case, name])))
        if name in _method_rules:
            value = _method_rules[name](run, name, owner, *args, **kwargs)
            if value is not DECLINED:
                return value
        function = containers.attribute(run, owner, name)
    elif type(function) is Delayed and function.function is partial_of:
        inner, first, named = function.arguments
        first, named = containers.unpacked(run, first), containers.entries_of(run, named)
        return call(run, inner, [*first, *args], named | kwargs)
    if type(function) is Cases:
        return by_cases(run, function, call_one)
    if type(function) is Table:
        values = [*args, *kwargs.values()]
        if all(map(_is_pure_builtin, function.values)) and not any(map(_may_run_code, values)):
            args = _read_streams(run, function.values[0], args)
            return _call_builtin(run, _invoke, [function, *args], kwargs, True)
        if len(function.values) <= _MOST_DRAWN_FUNCTIONS and any(map(needs_lifting, values)):
            return by_cases(run, function, call_one)
    return (
        tabulate(run, function, args, kwargs)
        if isinstance(function, Lifted)
        else call_one(function)
    )


def _invoke(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def partial_of(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return functools.partial(function, *args, **kwargs)


def _interpret_or_tabulate(
    run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    return attempt(run, lambda: interpret(run, function, args, kwargs), function, args, kwargs)


def attempt(
    run: Run,
    in_parallel: Callable[[], Any],
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    """`in_parallel()`, or if that steps aside, the call as ordinary Python."""
    notes, key, sites = run.query.notes, ("steps aside", _identity(function)), len(run.trace)
    depth, continuous_draws = len(run.calls), run.continuous_draws
    if key not in notes:
        try:
            return in_parallel()
        except StepAside as signal:
            if signal.until is not None and signal.until < depth:
                raise
            run.forget_sites_after(sites)
            run.interrupted, run.continuous_draws = False, continuous_draws
            notes[key] = explanation(signal), function
    value = tabulate(run, function, args, kwargs)
    if run.report is not None:
        name = name_of(function)
        run.report.notes[f"{name} ran as ordinary Python: {notes[key][0]}"] = None
    return value


def explanation(signal: GiveUp) -> str:
    return f"it {signal.reason}" + (f" at {show_line(*signal.place)}" if signal.place else "")


def interpret(run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Runs a function's source on lifted values. Other callables go the usual way."""
    if type(function) is FunctionType and id(function) not in _rules and function not in own_rules:
        node = definition_of(function)
        if node is None:
            raise StepAside("has no source text that matches its code")
        function = Closure.of(function, node)
    if type(function) is not Closure:
        return call(run, function, args, kwargs)
    code = function.code
    if code.co_flags & _IS_COROUTINE:
        raise StepAside("is a generator")
    recurses = False
    for depth, (earlier, guard) in enumerate(run.calls):
        recurses = recurses or earlier is code
        if earlier is code and (guard is not run.guard or len(run.calls) > _DEEPEST):
            raise StepAside("recurses deeply, or to a depth that differs between worlds", depth)
    args = [compacted(run, arg) for arg in args] if recurses else args
    frame = Frame(run, code, function.bind(args, kwargs), call)
    run.calls.append((code, run.guard))
    try:
        value = frame.result(function.node)
    finally:
        run.calls.pop()
    if run.interrupted:
        raise Abandon("draws inside a property or an operator")
    return compacted(run, value) if recurses else value
