"""Bars: lying for categories, standing on a numeric axis for numbers."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rsa_ppl.report.plots.figures import Panel
from rsa_ppl.report.plots.scales import CHARACTER, Scale, extent, fit_labels, short

MAX_BARS = 200

_BARS_PER_COLUMN = 50
_FILL = 0.8

Series = Mapping[str, np.ndarray]
"""The bars' lengths under each name in the legend. A single series named "" has no legend."""


def bar_panels(
    scale: Scale,
    series: Series,
    *,
    quantity: str = "probability",
    limits: tuple[float, float] | None = None,
    among: Sequence[str] = (),
) -> list[Panel]:
    """One panel, or several columns where the list of categories is long.

    `among` lists the series of the whole figure, so that each keeps its colour in every panel.
    """
    palette = dict(zip(among or series, colours(len(among or series))))
    paints = [palette[name] for name in series]
    everything = np.array(list(series.values()))
    low, high = limits or value_range(everything)
    names = fit_labels(list(series), lines=2) if list(series) != [""] else []
    legend_width = extent(names)[0] + 0.7 if names else 0.0
    legend_height = extent(names)[1] * 1.25 * len(names) + 0.6 if names else 0.0

    def finish(draw: Any, last: bool, ax: Axes) -> None:
        handles = draw(ax)
        if names and last:
            add_legend(ax, handles, names)

    if scale.centres is not None:
        draw = partial(_standing, scale, everything, paints, quantity, (low, high))
        return [Panel(partial(finish, draw, True), 4.2 + legend_width, max(2.8, legend_height))]
    texts = fit_labels(scale.labels)
    label_width, label_height = extent(texts)
    columns = np.array_split(np.arange(len(texts)), math.ceil(len(texts) / _BARS_PER_COLUMN))
    row = max(label_height + (0.14 if len(texts) <= 25 else 0.0), 0.2 * len(series))

    def lying(rows: np.ndarray, bar_width: float, last: bool) -> Panel:
        shown = [texts[r] for r in rows]
        draw = partial(
            _lying, scale.name, shown, everything[:, rows], paints, quantity, (low, high)
        )
        height = max(1.6, 0.8 + row * len(rows), legend_height)
        return Panel(
            partial(finish, draw, last), bar_width + label_width + last * legend_width, height
        )

    whole = lying(np.arange(len(texts)), 3.6, True)
    if len(columns) == 1:
        return [whole]
    return [lying(rows, 2.4, rows is columns[-1])._replace(whole=whole) for rows in columns]


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The range of the finite values and zero."""
    finite = values[np.isfinite(values)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    return low, high if high > low else 1.0


def add_legend(ax: Axes, handles: list[Any], names: list[str], title: str | None = None) -> None:
    ax.legend(handles, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def colours(count: int) -> list[Any]:
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return cycle[:count]
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.95, count)))


def number_text(value: float) -> str:
    """Three decimals, where those would not pass a small number off as zero."""
    return "0" if value == 0 else f"{value:.3f}" if 1e-3 <= abs(value) < 100 else f"{value:.1e}"


def _offsets(count: int) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * _FILL / count


def _lying(
    name: str,
    texts: list[str],
    lengths: np.ndarray,
    paints: list[Any],
    quantity: str,
    limits: tuple[float, float],
    ax: Axes,
) -> list[Any]:
    rows, handles = np.arange(len(texts)), []
    for own, offset, colour in zip(lengths, _offsets(len(lengths)), paints):
        drawn = np.where(np.isfinite(own), own, 0)
        bars = ax.barh(rows + offset, drawn, _FILL / len(lengths), color=colour)
        for text in ax.bar_label(bars, list(map(number_text, own)), padding=2, fontsize="small"):
            text.set_in_layout(False)
        handles.append(bars)
    ax.set_yticks(rows, texts)
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(texts) - 0.4, -0.6), xlabel=short(quantity), ylabel=short(name))
    margin = 0.3 * (limits[1] - limits[0])
    ax.set_xlim(limits[0] and limits[0] - margin, limits[1] + margin)
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*limits))
    ax.set_xticks(ticks[(ticks >= ax.get_xlim()[0]) & (ticks <= ax.get_xlim()[1])])
    return handles


def _standing(
    scale: Scale,
    heights: np.ndarray,
    paints: list[Any],
    quantity: str,
    limits: tuple[float, float],
    ax: Axes,
) -> list[Any]:
    centres, count = np.asarray(scale.centres), len(heights)
    handles: list[Any] = []
    for own, offset, colour in zip(heights, _offsets(count), paints):
        own = np.where(np.isfinite(own), own, np.nan)
        if scale.binned:
            edges = np.r_[centres - scale.step / 2, centres[-1] + scale.step / 2]
            handles.append(ax.stairs(own, edges, fill=count == 1, color=colour, linewidth=1.5))
        elif count > 1 and np.ptp(centres) / scale.step * count > 120:  # Too thin for bars.
            handles += ax.plot(centres, own, ".-", color=colour, markersize=4, linewidth=1)
        else:
            width = scale.step * (_FILL / count if len(centres) <= 50 else 1 / count)
            handles.append(ax.bar(centres + offset * scale.step, own, width, color=colour))
    if len(centres) == 1:
        ax.set_xlim(centres[0] - 2 * scale.step, centres[0] + 2 * scale.step)
    label_width = CHARACTER * (max(map(len, scale.labels)) + 1)
    if len(centres) == 1 or (np.ptp(centres) / scale.step + 1) * label_width < 3.2:
        ax.set_xticks(centres, scale.labels)
    else:
        whole = bool((centres % 1 == 0).all())
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    ax.set(xlabel=short(scale.name), ylabel=short(quantity), ylim=np.multiply(limits, 1.05))
    return handles
