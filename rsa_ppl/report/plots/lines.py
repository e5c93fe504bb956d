"""Lines over the values of a parameter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rsa_ppl.report.fields import Field
from rsa_ppl.report.plots.bars import Series, add_legend, colours
from rsa_ppl.report.plots.figures import Panel
from rsa_ppl.report.plots.scales import extent, fit_labels, short

MAX_LINES = 10

# Lines that coincide, as those of tied outcomes do, must show through each other.
_DASHES = ("-", "--", "-.", ":")


def line_panel(x: Field, series: Series, quantity: str, legend_title: str | None = None) -> Panel:
    """A line for each series. Those that never come among the highest are grey and unnamed."""
    heights = np.array(list(series.values()), dtype=float)
    heights[~np.isfinite(heights)] = np.nan
    peaks = np.nan_to_num(heights, nan=-np.inf).max(axis=1)
    named = np.sort(np.argsort(-peaks, kind="stable")[:MAX_LINES])
    rest = np.delete(heights, named, axis=0)
    names = fit_labels([list(series)[line] for line in named], lines=2)
    names += [f"({len(rest):,} others)"] if len(rest) else []
    order = np.argsort(x.codes, kind="stable")
    places = (x.numbers[x.codes] if x.kind == "number" else x.codes)[order]

    def draw(ax: Axes) -> None:
        grey = ax.plot(places, rest.T[order], color="0.8", linewidth=0.7) if len(rest) else []
        handles: list[Any] = []
        for n, (line, colour) in enumerate(zip(named, colours(len(named)))):
            style = _DASHES[n % len(_DASHES)] + ("o" if len(places) <= 25 else "")
            handles += ax.plot(places, heights[line, order], style, color=colour, markersize=3)
        if x.kind != "number":
            texts = fit_labels(x.labels, width=20)
            crowded = extent(texts)[0] * len(texts) > 3.5
            ax.set_xticks(range(len(texts)), texts, rotation=90 * crowded)
        elif (places % 1 == 0).all():
            ax.locator_params(axis="x", integer=True)
        if quantity == "probability":
            ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])
        ax.set(xlabel=short(x.name), ylabel=short(quantity))
        if names != [""]:
            add_legend(ax, handles + grey[:1], names, legend_title and short(legend_title))

    if names == [""]:
        return Panel(draw, 4.4, 3.0)
    width, height = extent([*names, short(legend_title or "")])
    return Panel(draw, 5.1 + width, max(3.0, 1.0 + 1.25 * height * len(names)))
