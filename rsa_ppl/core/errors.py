"""Errors that speak of the model: its line, its agents and the world in which it failed."""

import difflib
import linecache
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

_LONGEST_CONTEXT = 12


class _Brief(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        return "<traced>" if type(x).__name__.endswith("Tracer") else super().repr1(x, level)


_brief = _Brief()
_brief.maxstring = _brief.maxother = 60
_brief.maxlevel = 3


class ModelError(ValueError):
    """A mistake in a model or a query. The message ends with where it happened."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.context: list[str] = []

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *self.context])


class LimitError(ModelError):
    """A query that is too large, too deep or endless."""


class ImpossibleError(ModelError):
    """A model in which no world is possible."""


class NotEnumerableError(ModelError):
    """A continuous or unbounded distribution where its values would have to be listed."""


class TracedValueError(ModelError):
    """Ordinary Python needed the value of a number that JAX is tracing."""


def context_of(error: BaseException) -> list[str]:
    """The lines that follow an error's message. Python's own errors keep them as notes."""
    if isinstance(error, ModelError):
        return error.context
    return error.__dict__.setdefault("__notes__", [])


def add_context(error: BaseException, line: Callable[[], str]) -> None:
    lines = context_of(error)
    if len(lines) < _LONGEST_CONTEXT:
        lines.append(f"  {line()}")
    elif len(lines) == _LONGEST_CONTEXT:
        lines.append("  ...")


def show(value: Any) -> str:
    """A value on one short line."""
    return " ".join(_brief.repr(value).split())


def show_line(file: str, line: int) -> str:
    text = linecache.getline(file, line).strip()
    return f"{file}, line {line}" + (f": {text}" if text else "")


def show_call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    named = (f"{key}={show(value)}" for key, value in kwargs.items())
    return f"{name}({', '.join([*map(show, args), *named])})"


def name_of(function: Any) -> str:
    """A function's name with those around it, as in `speaker.model`."""
    function = getattr(function, "func", function)
    name = getattr(function, "__qualname__", type(function).__name__)
    return ".".join(name.replace(".<locals>", "").split(".")[-2:])


def unknown(kind: str, given: Any, valid: Iterable[Any]) -> ModelError:
    """The error for a misspelt option, field or method."""
    choices = list(valid)
    close = difflib.get_close_matches(str(given), [str(choice) for choice in choices], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(map(repr, choices)) or "none"
    return ModelError(f"Unknown {kind} {show(given)}.{hint} Valid choices: {listed}.")
