"""The figure that a plot returns, and how panels are laid out in it."""

import functools
import io
import itertools
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_ppl.core.errors import LimitError, ModelError

MAX_PANELS = 64

_PAGE_ASPECT = 2.2
_TITLE_CHARACTERS_PER_INCH = 10
# matplotlib's own font has no Chinese, Japanese or Korean, and finds no other by itself.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "PingFang SC",
    "Microsoft YaHei",
    "Malgun Gothic",
)

_recorders: list[list[Figure]] = []


class Panel(NamedTuple):
    """One pair of axes: how to draw it, and the inches that it needs."""

    draw: Callable[[Axes], None]
    width: float
    height: float
    title: str = ""
    whole: "Panel | None" = None
    """The panel that this one is a column of, if it is."""


class Plot(Figure):
    """A figure that pyplot does not hold, so it appears only when asked for."""

    def show(self, warn: bool = True) -> None:
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def compose(panels: Sequence[Panel], title: str | None, ax: Axes | None = None) -> Figure:
    """The panels in a grid, or the only one in the caller's axes."""
    check_panel_count(len(panels))
    with mpl.rc_context(_style()):
        if ax is None:
            figure, axes = _grid(panels, title)
        elif len({panel.whole or panel for panel in panels}) == 1:
            figure, axes, only = ax.get_figure(root=True), [ax], panels[0].whole or panels[0]
            panels = [only._replace(title=title or panels[0].title)]
        else:
            raise ModelError(
                f"This plot has {len(panels)} panels, and ax holds one. Leave ax out, or plot "
                "less, such as one field."
            )
        for panel, own in zip(panels, axes):
            panel.draw(own)
            if panel.title:
                own.set_title(_wrap(panel.title, panel.width - 0.6), fontsize="medium")
    for recorder in _recorders:
        recorder.append(figure)
    return figure


def check_panel_count(count: int) -> None:
    if count > MAX_PANELS:
        raise LimitError(
            f"This plot would have {count:,} panels, and {MAX_PANELS} is the most. Name fewer "
            "fields with fields=[...], or take part of a table with .sel(...)."
        )


def _grid(panels: Sequence[Panel], title: str | None) -> tuple[Any, list[Axes]]:
    columns = _columns(panels)
    widths = [max(panel.width for panel in panels[c::columns]) for c in range(columns)]
    heights = [
        max(panel.height + 0.3 * bool(panel.title) for panel in panels[start : start + columns])
        for start in range(0, len(panels), columns)
    ]
    heading = _wrap(title or "", sum(widths))
    size = sum(widths), sum(heights) + 0.25 * len(heading.splitlines())
    figure = Plot(figsize=size)
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.08)
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    if heading:
        figure.suptitle(heading)
    return figure, [figure.add_subplot(grid[position]) for position in range(len(panels))]


def _columns(panels: Sequence[Panel]) -> int:
    """The number of columns that comes nearest to a landscape page with no empty places."""
    aspect = max(panel.width for panel in panels) / max(panel.height for panel in panels)

    def misfit(columns: int) -> float:
        rows = math.ceil(len(panels) / columns)
        waste = columns * rows / len(panels) - 1
        return abs(math.log(aspect * columns / rows / _PAGE_ASPECT)) + 4 * waste

    return min(range(1, len(panels) + 1), key=misfit)


def _wrap(text: str, inches: float) -> str:
    width = int(inches * _TITLE_CHARACTERS_PER_INCH)
    return "\n".join(textwrap.fill(line, width, max_lines=4) for line in text.splitlines())


def _style() -> Any:
    return {
        # Labels are the user's text, never mathematics or LaTeX.
        "text.parse_math": False,
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.family": [*mpl.rcParams["font.family"], *_installed_fallback_fonts()],
    }


@functools.cache
def _installed_fallback_fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [name for name in _FALLBACK_FONTS if name in installed]


@contextmanager
def recording() -> Iterator[list[Figure]]:
    """Collects the figures that are made inside the block."""
    _recorders.append([])
    try:
        yield _recorders[-1]
    finally:
        _recorders.pop()


def save_new(figure: Figure, folder: Path, stem: str) -> Path:
    """Saves a PNG as `stem.png`, or `stem-2.png` and so on, so that nothing is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    names = itertools.chain([f"{stem}.png"], (f"{stem}-{n}.png" for n in itertools.count(2)))
    path = next(folder / name for name in names if not (folder / name).exists())
    with path.open("xb") as file:
        figure.savefig(file, format="png", dpi=150)
    return path
