"""Translate WebPPL programs to Python, and run them.

`syntax` reads a program, `analysis` works out what its values can be, and `emit` writes Python that
calls on `runtime`. Each name here loads on first use, so a translation never loads the parser.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsa_ppl.webppl.running import load_webppl as load_webppl
    from rsa_ppl.webppl.running import run_files as run_files
    from rsa_ppl.webppl.translation import translate_files as translate_files

RUNTIME_NAMES = ("display", "in_place", "js", "lodash", "tensors", "viz", "wp")
"""What a translation imports from here."""

_HOME = {
    "WebPPLError": "source",
    "display": "runtime.output",
    "load_webppl": "running",
    "run_files": "running",
    "translate_files": "translation",
    "viz": "runtime.output",
}
__all__ = sorted({*_HOME, *RUNTIME_NAMES})


def __getattr__(name: str) -> Any:
    if name in _HOME:
        return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    if name in RUNTIME_NAMES:
        return import_module(f"{__name__}.runtime.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
