"""The record of how one `Infer` ran, kept only while `explain` is listening."""

from dataclasses import dataclass, field
from typing import Any

from rsa_ppl.core.errors import name_of
from rsa_ppl.core.query import running


@dataclass
class Report:
    name: str
    reason: str = ""
    """Why it ran sequentially, if it did."""
    completed: bool = True
    """False for a parallel attempt that was given up, and then reported again."""
    draws: list[int] = field(default_factory=list)
    """The number of options of each draw."""
    rows: list[int] = field(default_factory=list)
    """The sizes of the axes on which it ran for several arguments at once."""
    chunks: int = 0
    notes: dict[str, None] = field(default_factory=dict)
    """The functions in it that ran as ordinary Python, and why."""
    trace: dict[str, dict[str, Any]] | None = None


def open_report(model: Any) -> Report | None:
    if running.reports is None:
        return None
    running.reports.append(Report(name_of(model)))
    return running.reports[-1]
