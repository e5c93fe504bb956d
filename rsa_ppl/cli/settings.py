"""The value that `--set name=text` stands for."""

import ast
import json
import numbers
from fractions import Fraction
from typing import Any

from rsa_ppl.core.errors import ModelError, show

_CONTAINERS = (list, tuple, dict, set)


def read_value(name: str, text: str, default: Any = None) -> Any:
    """`text` as a Python or JSON literal, or else as it stands. The default says what is meant."""
    value = _literal(text)
    if isinstance(default, str) and not isinstance(value, (str, *_CONTAINERS)) and text != "None":
        return text  # The words "true", "null" and "2" are utterances too.
    if value is text and text.startswith(("[", "{", "(")):
        raise ModelError(
            f"Cannot read --set {name}={text}. Quote the whole setting for the shell, and each "
            f'word inside it: --set \'{name}=["a", "b"]\'.'
        )
    if callable(default):
        raise ModelError(f"{name} is a function, so it can be changed only from Python.")
    wanted = _mismatch(value, default)
    if wanted:
        raise ModelError(f"{name} takes {wanted}, such as {show(default)}, not {text!r}.")
    return value


def _literal(text: str) -> Any:
    # Python would read the decimal comma of 0,5 as a tuple.
    if "," in text and not text.startswith(("[", "{", "(", "'", '"')):
        return text
    for read in (ast.literal_eval, json.loads, _number):
        try:
            value = read(text)
        except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
            continue
        if value is not ... and not isinstance(value, complex):
            return value
    return text


def _number(text: str) -> float:
    return float(text) if text.lstrip("+-") == "inf" else float(Fraction(text))


def _mismatch(value: Any, default: Any) -> str | None:
    """The kind of value that `default` calls for, if `value` is not of that kind."""
    if value is None:
        return None
    if isinstance(default, bool):
        return None if value in (True, False) else "True or False"
    if isinstance(default, numbers.Real):
        return None if isinstance(value, numbers.Real) and value == value else "a number"
    if isinstance(default, _CONTAINERS) and not isinstance(value, _CONTAINERS):
        return "a dict in braces" if isinstance(default, dict) else "a list in brackets"
    return None
