"""Variables, and the functions that a model defines while it runs in parallel."""

import builtins
from collections.abc import Collection, Hashable, Sequence
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CellType, CodeType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from rsa_ppl.core.values import interchangeable, outcome_key
from rsa_ppl.enumeration.parallel.arrays.grid import Grid
from rsa_ppl.enumeration.parallel.language.source import Definition
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.values.lifted import Lifted, any_lifted, record, struct


class PartlySet(NamedTuple):
    """A variable that was assigned in one branch only."""

    unset: Grid
    value: Any


class Scope:
    __slots__ = ("frozen", "globals", "names", "owned", "parent", "variables")

    def __init__(
        self,
        variables: dict[str, Any],
        names: Collection[str],
        parent: "Scope | None",
        global_variables: dict[str, Any],
    ) -> None:
        self.variables, self.names, self.parent = variables, names, parent
        self.globals = global_variables
        self.owned: set[str] = set()
        """Variables that hold the only reference to a container, so changing it is rebinding."""
        self.frozen: set[str] = set()
        """Variables whose value was copied into a function, which would miss a new one."""

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope is not None and name not in scope.variables:
            if name in scope.names:
                raise NameError(name)
            scope = scope.parent
        return scope

    def load(self, name: str) -> Any:
        scope = self.holder(name)
        if scope is None:
            return self.globals[name] if name in self.globals else vars(builtins)[name]
        scope.owned.discard(name)
        return scope.variables[name]

    def store(self, name: str, value: Any) -> None:
        if name not in self.names:
            raise StepAside(f"assigns to {name}, which belongs to another scope")
        if name in self.frozen:
            raise StepAside(f"assigns to {name} after a function that reads it was passed on")
        self.variables[name] = value
        self.owned.discard(name)


class Closure(Lifted):
    """A function with its scope, in which any variable may be lifted."""

    __slots__ = ("code", "defaults", "keyword_defaults", "made", "node", "scope", "varying")

    def __init__(
        self,
        node: Definition,
        code: CodeType,
        scope: Scope,
        defaults: Sequence[Any],
        keyword_defaults: dict[str, Any],
    ) -> None:
        self.node, self.code, self.scope = node, code, scope
        self.defaults, self.keyword_defaults = defaults, keyword_defaults
        self.made: dict[Hashable, tuple[list[Any], FunctionType]] = {}
        """The plain functions that have stood for this one, which must equal itself."""
        self.varying: set[int] = set()
        """Which of the parts have been lifted, and so are not the same objects each time."""

    @staticmethod
    def of(function: FunctionType, node: Definition) -> "Closure":
        code, variables = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            try:
                variables[name] = cell.cell_contents
            except ValueError:
                continue
        scope = Scope(variables, code.co_freevars, None, function.__globals__)
        return Closure(
            node, code, scope, function.__defaults__ or (), function.__kwdefaults__ or {}
        )

    @property
    def func(self) -> Any:
        """For messages, which look through a `functools.partial` in the same way."""
        return SimpleNamespace(__qualname__=self.code.co_qualname)

    def parts(self) -> list[Any]:
        self._check_captures([])
        captured = []
        for name in self.code.co_freevars:
            captured.append(self.scope.load(name))
            self.scope.holder(name).frozen.add(name)  # type: ignore[union-attr]
        parts = [*captured, *self.defaults, *self.keyword_defaults.values()]
        self.varying.update(at for at, part in enumerate(parts) if isinstance(part, Lifted))
        return parts

    def _check_captures(self, path: list["Closure"]) -> None:
        if self in path:
            raise StepAside("defines a recursive function that must run as ordinary Python")
        for name in self.code.co_freevars:
            try:
                value = self.scope.load(name)
            except (NameError, KeyError):
                value = PartlySet
            if value is PartlySet or type(value) is PartlySet:
                raise StepAside(f"passes on a function before {name}, which it reads, is set")
            if type(value) is Closure:
                value._check_captures([*path, self])

    def rebuilt(self, parts: list[Any]) -> Any:
        names, count = self.code.co_freevars, len(self.code.co_freevars) + len(self.defaults)
        captured, defaults = parts[: len(names)], tuple(parts[len(names) : count])
        keyword_defaults = dict(zip(self.keyword_defaults, parts[count:]))
        if any_lifted(parts):
            scope = Scope(dict(zip(names, captured)), names, None, self.scope.globals)
            closure = Closure(self.node, self.code, scope, defaults, keyword_defaults)
            closure.made, closure.varying = self.made, self.varying
            return closure
        key = tuple([outcome_key(p) if at in self.varying else id(p) for at, p in enumerate(parts)])
        if key in self.made and all(map(interchangeable, parts, self.made[key][0])):
            return self.made[key][1]
        cells = tuple(map(CellType, captured))
        function = FunctionType(self.code, self.scope.globals, None, defaults or None, cells)
        function.__kwdefaults__ = keyword_defaults or None
        self.made[key] = parts, function
        return function

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Scope:
        """The scope of a call. Python's own error comes from the sequential run that follows."""
        code = self.code
        names, count = code.co_varnames, code.co_argcount
        end = count + code.co_kwonlyargcount
        variables, others, slot = dict(zip(names[:count], args)), {}, end
        for name, value in kwargs.items():
            if name not in names[code.co_posonlyargcount : end]:
                others[name] = value
            elif name in variables:
                raise TypeError(f"two values for {name}")
            else:
                variables[name] = value
        if len(variables) < end:
            defaults = dict(zip(reversed(names[:count]), reversed(self.defaults)))
            variables = defaults | self.keyword_defaults | variables
        takes_more, takes_others = code.co_flags & CO_VARARGS, code.co_flags & CO_VARKEYWORDS
        if len(variables) < end or (len(args) > count and not takes_more):
            raise TypeError("wrong number of arguments")
        if others and not takes_others:
            raise TypeError("unknown keyword")
        if takes_more:
            variables[names[slot]], slot = struct(tuple, list(args[count:])), slot + 1
        if takes_others:
            variables[names[slot]] = record(others)
        return Scope(variables, names + code.co_cellvars, self.scope, self.scope.globals)
