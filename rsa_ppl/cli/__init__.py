"""The command `rsa-ppl`. Nothing here imports JAX before a model is to run."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from rsa_ppl.cli.arguments import parse
from rsa_ppl.cli.commands import COMMANDS
from rsa_ppl.cli.messages import describe_error

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status. A mistake gets one message."""
    options = parse(argv)
    if argv is None:  # The process is ours. Collecting often costs a seventh of its imports' time.
        gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take every word.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        COMMANDS[options.command](options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("rsa-ppl: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python's own last flush must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except Exception as error:
        if getattr(options, "traceback", False):
            raise
        print(f"rsa-ppl: {describe_error(error)}", file=sys.stderr)
        return 1
    return 0
