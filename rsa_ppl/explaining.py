"""`explain`: how each `Infer` ran, and why."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.query import running
from rsa_ppl.enumeration.report import Report


@dataclass(repr=False)
class Explanation:
    """Prints as a line for each `Infer`."""

    value: Any
    """What the function returned."""
    runs: list[Report]

    @property
    def traces(self) -> list[dict[str, dict[str, Any]]]:
        """The NumPyro trace of each parallel run."""
        return [run.trace for run in self.runs if run.trace is not None]

    @property
    def parallel(self) -> bool:
        """Whether every `Infer` ran in parallel."""
        return not any(run.reason for run in self.runs)

    def __repr__(self) -> str:
        lines = []
        for (line, *notes), count in Counter((_line(run), *run.notes) for run in self.runs).items():
            lines.append(line + (f" ({count:,} runs)" if count > 1 else ""))
            lines += [f"  {note}" for note in notes]
        return "\n".join(lines) or "No exact Infer ran."


def _line(run: Report) -> str:
    if run.reason:
        return f"{run.name}: sequential, because {run.reason}"
    sizes = " x ".join(map(str, run.draws[:8])) + (" x ..." if len(run.draws) > 8 else "")
    line = f"{run.name}: parallel, " + (f"draws of {sizes} values" if sizes else "no draws")
    if run.rows:
        line += f", for {' x '.join(map(str, run.rows))} arguments at once"
    return line + (f", in {run.chunks} chunks" if run.chunks > 1 else "")


def explain(function: Callable[[], Any]) -> Explanation:
    """Calls `function()`, with empty caches, and reports how each `Infer` in it ran."""
    if not callable(function):
        raise ModelError(
            f"explain takes a function, as in explain(lambda: agent(x)), not {show(function)}."
        )
    outer = running.reports
    runs: list[Report] = []
    running.reports = runs
    try:
        value = function()
    finally:
        running.reports = outer
    return Explanation(value, [run for run in runs if run.completed])
