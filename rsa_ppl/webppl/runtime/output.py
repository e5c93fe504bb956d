"""`display` and `viz`: text for people, JSON lines for programs, and plots on request."""

from __future__ import annotations

import json
import math
import sys
from typing import Any

import numpy as np

import rsa_ppl
from rsa_ppl.core.distribution import Distribution
from rsa_ppl.core.errors import ModelError
from rsa_ppl.webppl.runtime import coercion, host
from rsa_ppl.webppl.runtime.coercion import ARRAY, NULLISH, entries, string, type_of
from rsa_ppl.webppl.runtime.worlds import is_replaying

VIZ_KINDS = ("auto", "bar", "density", "heatMap", "hist", "line", "marginals", "scatter", "table")


def encode(value: Any) -> Any:
    """`value` as JSON data, in the format of `rsa-ppl run --json`."""
    match type_of(value):
        case "string":
            return value
        case "boolean":
            return bool(value)
        case "function":
            return {"$opaque": "function"}
        case "number":
            size = coercion.as_float(value)
            if not math.isfinite(size):
                return {"$num": string(size)}
            return int(size) if size.is_integer() and abs(size) < 2**53 else size
    if isinstance(value, NULLISH):
        return None
    if isinstance(value, ARRAY):
        return [encode(item) for item in value]
    if isinstance(value, Distribution):
        if (finite := value.finite()) is None:
            return {"$opaque": type(value).__name__}
        outcomes, scores, _ = finite.outcomes()
        rows = zip(outcomes, np.exp(scores).tolist())
        return {"$dist": [[encode(outcome), p] for outcome, p in rows]}
    fields = coercion.tensor_fields(value) if coercion.is_tensor(value) else value
    return {key: encode(item) for key, item in entries(fields)}


def _inline(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    if isinstance(value, ARRAY) or coercion.is_tensor(value):
        return f"[{', '.join([_inline(item) for item in value])}]"
    if isinstance(value, dict):
        return "{" + ", ".join([f"{key}: {_inline(item)}" for key, item in entries(value)]) + "}"
    if isinstance(value, Distribution):
        return repr(value) if value.finite() is None else f"\n{value.finite()}\n"
    return "[Function]" if callable(value) else string(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _inline(value).strip("\n")


def _write(first: Any, text: Any) -> bool:
    """Print `first` as JSON, or what `text()` returns. Say whether anyone is listening."""
    settings = host.current()
    if settings.is_quiet or is_replaying():
        return False
    line = json.dumps(encode(first)) if settings.as_json else text()
    print(line.encode(errors="replace").decode())
    return True


def display(value: Any = None, *_: Any) -> None:
    _write(value, lambda: _text(value))


def log(*values: Any) -> None:
    """`console.log`."""
    _write(values[0] if values else None, lambda: " ".join([_text(value) for value in values]))


def warn(*values: Any) -> None:
    """`console.error`."""
    if not is_replaying():
        print(*[_text(value) for value in values], file=sys.stderr)


def result(value: Any) -> None:
    """Show a program's last value, if it has one."""
    if value is not None:
        display(value)


def _columns(subject: Any, second: Any) -> dict[str, list[Any]] | None:
    """The data of `viz.bar(xs, ys)`, or of `viz.bar(rows)`."""
    if isinstance(subject, ARRAY) and isinstance(second, ARRAY):
        return {"x": list(subject), "y": list(second[: len(subject)])}
    if isinstance(subject, ARRAY) and subject and all(isinstance(row, dict) for row in subject):
        return {name: [row.get(name) for row in subject] for name in coercion.keys(subject[0])}
    return None


def _show(kind: str, subject: Any, second: Any) -> None:
    columns = _columns(subject, second) if kind in ("bar", "line", "scatter", "table") else None
    is_samples = not columns and isinstance(subject, ARRAY) and len(subject) > 0
    shown = rsa_ppl.Categorical(vs=subject) if is_samples else subject

    def text() -> str:
        if not columns:
            return _text(shown) + "\n"
        import pandas as pd

        cells = {name: pd.Series([_text(x) for x in column]) for name, column in columns.items()}
        return pd.DataFrame(cells).to_string(index=False) + "\n"

    folder = host.current().plots
    if _write(subject, text) and folder is not None:
        try:
            figure = _plot_columns(kind, columns) if columns else rsa_ppl.viz(shown)
        except ModelError as error:
            print(f"No plot for viz.{kind}: {error}", file=sys.stderr)
        else:
            from rsa_ppl.report.plots.figures import save_new

            save_new(figure, folder, "plot")


def _plot_columns(kind: str, columns: dict[str, list[Any]]) -> Any:
    from matplotlib.figure import Figure

    if kind == "table" or len(columns) < 2:
        raise ModelError("a plot of rows needs bar, line or scatter, and two columns.")
    (x_name, xs), (y_name, ys), *others = columns.items()
    labels = [_text(x).replace("$", r"\$") for x in xs]
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    if kind == "bar":
        extra = zip(labels, *([_text(x) for x in column] for _, column in others))
        names = ["\n".join(parts) for parts in extra]
        axes.bar(range(len(ys)), [coercion.number(y) for y in ys], tick_label=names[: len(ys)])
    else:
        across = xs if all(type_of(x) == "number" for x in xs) else labels
        axes.plot(
            across[: len(ys)], [coercion.number(y) for y in ys], "o" if kind != "line" else ""
        )
    axes.set_xlabel(x_name, parse_math=False)
    axes.set_ylabel(y_name, parse_math=False)
    return figure


def _viz(kind: str) -> Any:
    def viz(subject: Any = None, second: Any = None, *_: Any) -> None:
        _show(kind, subject, second)

    return viz


viz = _viz("auto")
vars(viz).update({kind.replace("M", "_m"): _viz(kind) for kind in VIZ_KINDS})
