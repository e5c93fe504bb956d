"""Adds to an error the user's line, the world and the agent in which it arose."""

import difflib
import re
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import Any

from rsa_ppl.core.errors import (
    ImpossibleError,
    LimitError,
    TracedValueError,
    add_context,
    context_of,
    name_of,
    show,
    show_call,
    show_line,
)
from rsa_ppl.core.provenance import is_user_frame, user_frame
from rsa_ppl.core.tracing import TRACER_ERRORS
from rsa_ppl.core.values import union_of

_SHOWN_DRAWS = 12


def in_model_terms(error: Exception) -> Exception:
    """`error` with the user's line, or what stands for it if it speaks of Python or JAX."""
    if context_of(error):
        return error
    steps = traceback.walk_tb(error.__traceback__)
    places = [(frame, line) for frame, line in steps if is_user_frame(frame)]
    if isinstance(error, RecursionError):
        name = places[-1][0].f_code.co_name if places else "the model"
        error = LimitError(
            f"{name} recurses without end, or thousands of calls deep. Give the recursion a "
            "bound, keep the likeliest paths with max_executions, or name a sampling method."
        )
    elif isinstance(error, TRACER_ERRORS) or (
        isinstance(error, TypeError) and re.search(r"Tracer|tracing\.Infinite", str(error))
    ):
        error = TracedValueError(
            "This line needs the value of a number that JAX is tracing (under jit, grad, vmap "
            "or fit). Such a number can be used in arithmetic, comparisons and weights, but not "
            "as a key, a length, a loop bound or text. In a function that runs as ordinary Python "
            "(`explain` lists them), use jax.numpy for math and jax.numpy.where for `if`."
        )
    if places:
        frame, line = places[-1]
        add_context(error, lambda: f"at {show_line(frame.f_code.co_filename, line)}")
    return error


def no_possible_world(model: Any, missed: dict[str, list[Any]]) -> ImpossibleError:
    hint = "Is the utterance true of some state, and every state described by some utterance?"
    if len(missed) == 1:
        [(word, dists)] = missed.items()
        others = union_of(dist.options() for dist in dists if hasattr(dist, "options"))
        others = [other for other in others if not isinstance(other, str) or other != word]
        close = difflib.get_close_matches(word, [v for v in others if type(v) is str], n=1)
        hint = f"The observed value {word!r} is impossible, unlike {show(others)}."
        hint += f" Did you mean {close[0]!r}?" if close else ""
    return ImpossibleError(
        f"No world is possible in {name_of(model)}: each one fails a condition or has a factor "
        f"of -inf. {hint}"
    )


def add_world(error: Exception, model: Any, drawn: Sequence[Any] | None) -> None:
    """Says which `Infer` failed, after which draws, and which agent called it."""

    def describe() -> str:
        line = f"in Infer({name_of(model)})"
        if drawn:
            more = ", ..." if len(drawn) > _SHOWN_DRAWS else ""
            line += f", in the world that drew {', '.join(map(show, drawn[:_SHOWN_DRAWS]))}{more}"
        return line

    add_context(error, describe)
    add_caller(error)


def add_caller(error: Exception) -> None:
    frame = user_frame()
    if frame is not None:
        add_context(error, lambda: f"called from {_describe(frame)}")


def _describe(frame: FrameType) -> str:
    code, variables = frame.f_code, frame.f_locals
    place = f"{code.co_filename}, line {frame.f_lineno}"
    if code.co_name == "<module>":
        return place
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    arguments = {name: variables[name] for name in names if name in variables}
    return f"{show_call(code.co_name, (), arguments)} at {place}"
