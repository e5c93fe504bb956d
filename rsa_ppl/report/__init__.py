"""Reports on distributions and agents: ArviZ summaries, labelled tables and plots.

Each name loads on first use, so a plot does not wait for ArviZ, nor a table for matplotlib.
"""

from importlib import import_module
from typing import Any

_HOME = {
    "summary": "summaries",
    "table": "tables",
    "to_arviz": "draws",
    "viz": "plots.choice",
    "viz_curve": "plots.curves",
}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
