"""Notices when a model's own `except` catches JAX's refusal to give a traced number's value.

The handler would supply a fallback that the model never uses on plain numbers: a wrong answer.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from rsa_ppl.core.blame import in_model_terms
from rsa_ppl.core.effects import effects_of
from rsa_ppl.core.provenance import is_user_frame
from rsa_ppl.core.tracing import TRACER_ERRORS


@contextmanager
def no_swallowed_tracer_errors() -> Iterator[None]:
    seen: list[Exception] = []

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if is_user_frame(frame) and effects_of(frame.f_code).catches_type_errors:
            frame.f_trace_lines = False
            return on_event
        return None

    def on_event(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception" and isinstance(argument[1], TRACER_ERRORS):
            seen.append(argument[1].with_traceback(argument[2]))
        return on_event

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
    if seen:
        raise in_model_terms(seen[0]) from None
