"""An error as one message."""

import sys
import traceback
from types import FrameType

from rsa_ppl.core.errors import ModelError, context_of, show_line
from rsa_ppl.core.provenance import is_user_frame


def describe_error(error: Exception) -> str:
    """What went wrong, then the user's line and, if the engine knows them, the world and agents."""
    # Where the command itself calls Infer, the engine takes its launcher for the user's script.
    launcher = f"called from {getattr(sys.modules['__main__'], '__file__', None)},"
    context = [line for line in context_of(error) if launcher not in line]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        place = show_line(error.filename, error.lineno)
        return f"{type(error).__name__}: {error.msg}\n  at {place}"
    if isinstance(error, ModelError):
        text = str(error.args[0]) if error.args else ""
    elif isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    steps = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line) for frame, line in steps if _is_users(frame)]
    if places and not context:
        context.append(f"  at {show_line(*places[-1])}")
    return "\n".join([text, *context])


def _is_users(frame: FrameType) -> bool:
    # The translator's messages name the WebPPL line, and its own lines are of no use to a user.
    module = frame.f_globals.get("__name__", "")
    return is_user_frame(frame) and not module.startswith("rsa_ppl.webppl")
