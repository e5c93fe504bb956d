"""Which agent of a module to call, and with what."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from rsa_ppl.cli.scripts import DEFAULT_QUERY
from rsa_ppl.cli.settings import read_value
from rsa_ppl.core.errors import ModelError, show, show_call, unknown

_MAKERS_OF_DISTRIBUTIONS = frozenset({"Infer", "maximize", "marginalize"})


class Query(NamedTuple):
    name: str
    agent: Callable[..., Any]
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return show_call(self.name, (), self.arguments)


def functions_of(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The public functions that the module defines, in order."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and inspect.isfunction(inspect.unwrap(value) if callable(value) else None)
        and value.__module__ == module.__name__
    }


def agents_of(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The functions that return a distribution, as far as their code shows."""
    functions = {name: inspect.unwrap(f) for name, f in functions_of(module).items()}
    return {
        name: getattr(module, name)
        for name, function in functions.items()
        if _MAKERS_OF_DISTRIBUTIONS.intersection(function.__code__.co_names)
        or "Distribution" in str(function.__annotations__.get("return"))
    }


def default_of(module: ModuleType) -> Query | None:
    agent = getattr(module, DEFAULT_QUERY, None)
    if agent is None:
        return None
    if not callable(agent):
        raise ModelError(
            f"{DEFAULT_QUERY} must be a function to call, as in "
            f"`{DEFAULT_QUERY} = functools.partial(listener, utterance='some')`."
        )
    arguments = {}
    if isinstance(agent, partial):
        parameters = list(inspect.signature(agent.func).parameters.values())[: len(agent.args)]
        names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        if len(names) == len(agent.args):
            arguments = dict(zip(names, agent.args)) | agent.keywords
            agent = agent.func
    name = getattr(agent, "__name__", "")
    return Query(name if name.isidentifier() else DEFAULT_QUERY, agent, arguments)


def choose(module: ModuleType, name: str | None, settings: Mapping[str, str]) -> Query:
    """The named agent, or else the default query, or else the last agent in the file.

    Another agent inherits those arguments of the default query that it takes too.
    """
    default = default_of(module)
    if name is None and default is not None:
        query = default
    else:
        name = name or _last_agent(module)
        candidates = agents_of(module) or functions_of(module)
        agent = getattr(module, name, None)
        if not callable(agent):
            raise unknown("agent", name, candidates)
        taken = inspect.signature(agent).parameters
        inherited = default.arguments.items() if default else ()
        query = Query(name, agent, {key: value for key, value in inherited if key in taken})
    return _with_settings(query, settings)


def _last_agent(module: ModuleType) -> str:
    functions = functions_of(module)
    names = list(agents_of(module)) or [name for name in functions if name == "model"]
    if not names:
        raise ModelError(
            f"No function in {module.__file__} returns Infer(...). "
            f"Print a result, define {DEFAULT_QUERY}, or name a function with --agent."
        )
    return names[-1]


def _with_settings(query: Query, settings: Mapping[str, str]) -> Query:
    every = inspect.signature(query.agent).parameters.values()
    named = {p.name: p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
    defaults = {name: p.default for name, p in named.items() if p.default is not p.empty}
    arguments = dict(query.arguments)
    for name, text in settings.items():
        if name not in named and not takes_any:
            raise unknown(f"parameter of {query.name}", name, named)
        like = "" if name in named and named[name].annotation in (str, "str") else None
        arguments[name] = read_value(name, text, (defaults | query.arguments).get(name, like))
    missing = [name for name in named if name not in defaults and name not in arguments]
    if missing:
        example = " ".join(f"--set {name}=..." for name in missing)
        raise ModelError(f"{query.name} needs {', '.join(missing)}. Add {example}")
    return query._replace(arguments=arguments)


def describe_agent(name: str, agent: Callable[..., Any]) -> str:
    """The agent's name and arguments, then a line for each parameter with its default."""
    parameters = inspect.signature(agent).parameters.values()
    required = ", ".join(p.name for p in parameters if p.default is p.empty)
    lines = [
        f"    {p.name} = {getattr(p.default, '__name__', None) or show(p.default)}"
        for p in parameters
        if p.default is not p.empty
    ]
    return "\n".join([f"{name}({required})", *lines])
