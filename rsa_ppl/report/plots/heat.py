"""Heat maps, with a cell for every pair of values, those that never occur together included."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from rsa_ppl.report.plots.figures import Panel
from rsa_ppl.report.plots.scales import Scale, extent, fit_labels, short

MAX_LABELS = 200

_NUMBERED_CELL = 0.46, 0.3
_MOST_NUMBERED = 20, 25


class _Side(NamedTuple):
    """The cells' edges along one axis, and the labelled cells; None leaves those to matplotlib."""

    edges: np.ndarray
    ticks: np.ndarray | None
    texts: list[str]


def heat_panel(
    rows: Scale,
    columns: Scale,
    values: np.ndarray,
    limits: tuple[float, float],
    *,
    quantity: str = "probability",
) -> Panel:
    """`values[row, column]` in colour."""
    numbered = len(columns) <= _MOST_NUMBERED[0] and len(rows) <= _MOST_NUMBERED[1]
    x, y = _side(columns, numbered), _side(rows, numbered)
    (x_long, x_thick), (y_long, y_thick) = extent(x.texts), extent(y.texts)
    cell_width, cell_height = _NUMBERED_CELL if numbered else (0.0, 0.0)
    width = max(2.6, cell_width * len(columns), x_thick * len(x.texts))
    height = max(1.6, cell_height * len(rows), (y_thick + 0.02 * numbered) * len(y.texts))
    width, height = (4.0 if x.ticks is None else width), (3.2 if y.ticks is None else height)
    if len(x.texts) * (x_long + 0.12) <= 5:
        width = max(width, len(x.texts) * (x_long + 0.12))
    upright = (x_long + 0.08) * len(x.texts) <= width

    def draw(ax: Axes) -> None:
        mesh = ax.pcolormesh(
            x.edges,
            y.edges,
            np.ma.masked_invalid(values),
            cmap="Blues",
            vmin=limits[0],
            vmax=limits[1],
            rasterized=values.size > 2500,
        )
        if x.ticks is not None:
            ax.set_xticks(x.ticks, x.texts, rotation=0 if upright else 90)
        if y.ticks is not None:
            ax.set_yticks(y.ticks, y.texts)
        if rows.centres is None:
            ax.invert_yaxis()  # A list reads downwards; numbers grow upwards.
        ax.set(xlabel=short(columns.name), ylabel=short(rows.name))
        ax.spines[:].set(visible=True, color="0.8")
        if numbered:
            _write_numbers(ax, values, limits)
        bar: Any = {"fraction": 0.2 / width, "pad": 0.15 / width, "aspect": height / 0.15}
        ax.figure.colorbar(mesh, ax=ax, label=short(quantity), **bar)

    below = x_thick if upright else x_long
    return Panel(draw, width + y_long + 1.7, height + below + 0.6)


def _side(scale: Scale, numbered: bool) -> _Side:
    centres = scale.centres
    even = centres is not None and np.allclose(np.diff(centres), scale.step, rtol=1e-3, atol=0)
    if centres is not None and even and not numbered and len(scale) > 12:
        return _Side(np.r_[centres - scale.step / 2, centres[-1] + scale.step / 2], None, ["0.000"])
    ticks = np.arange(0, len(scale), math.ceil(len(scale) / MAX_LABELS))
    texts = fit_labels([scale.labels[tick] for tick in ticks], width=28)
    return _Side(np.arange(len(scale) + 1) - 0.5, ticks, texts)


def _write_numbers(ax: Axes, values: np.ndarray, limits: tuple[float, float]) -> None:
    dark = limits[0] + 0.6 * (limits[1] - limits[0])
    for (row, column), value in np.ndenumerate(values):
        text = ax.text(column, row, _cell_text(float(value)), ha="center", va="center")
        text.set(color="white" if value > dark else "black", fontsize="small", in_layout=False)


def _cell_text(value: float) -> str:
    if value == 0 or not abs(value) < 1:
        return f"{value:.3g}"
    return "<.001" if 0 < value < 0.0005 else f"{value:.3f}".replace("0.", ".")
