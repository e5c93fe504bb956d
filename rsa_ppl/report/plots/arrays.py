"""The panels for an agent's table, or any other labelled array."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rsa_ppl.core.errors import LimitError, ModelError
from rsa_ppl.report.fields import encode
from rsa_ppl.report.labels import labels
from rsa_ppl.report.plots.bars import MAX_BARS, bar_panels, value_range
from rsa_ppl.report.plots.figures import Panel, check_panel_count
from rsa_ppl.report.plots.heat import heat_panel
from rsa_ppl.report.plots.lines import line_panel
from rsa_ppl.report.plots.scales import Scale, scale_of


def array_panels(array: Any, kind: str | None) -> list[Panel]:
    """The last dimension is drawn as bars, or the last two as a heat map or lines.

    Each combination of the other dimensions gets a panel, all on one scale.
    """
    if array.ndim == 0 or array.size == 0:
        raise ModelError(f"This table has nothing to draw: its shape is {array.shape}.")
    kind = kind or ("heat" if array.ndim > 1 else "bars")
    quantity, limits = str(array.name or "value"), value_range(array.values)
    if kind == "bars":
        if array.shape[-1] > MAX_BARS:
            raise LimitError(
                f"{array.dims[-1]} has {array.shape[-1]:,} values, and {MAX_BARS} bars are the "
                "most. Draw a heat map or lines, or take part of the table with .sel(...)."
            )
        scale = _scale(array, -1)
        return [
            panel._replace(title=title)
            for title, row in _facets(array, 1)
            for panel in bar_panels(scale, {"": row}, quantity=quantity, limits=limits)
        ]
    if kind == "lines" and array.ndim == 1:
        return [line_panel(encode(str(array.dims[0]), _values(array, 0)), {"": array}, quantity)]
    if array.ndim == 1:
        raise ModelError("A heat map needs a table with two dimensions or more.")
    rows, columns, facets = _scale(array, -2), _scale(array, -1), list(_facets(array, 2))
    if kind == "lines":
        x = encode(rows.name, _values(array, -2))
        panels = [
            line_panel(x, dict(zip(columns.labels, cells.T)), quantity, columns.name)
            for _, cells in facets
        ]
    else:
        panels = [
            heat_panel(rows, columns, cells, limits, quantity=quantity) for _, cells in facets
        ]
    return [panel._replace(title=title) for panel, (title, _) in zip(panels, facets)]


def _values(array: Any, axis: int) -> list[Any]:
    return array[array.dims[axis]].values.tolist()


def _scale(array: Any, axis: int) -> Scale:
    """A cell for each position, on a numeric axis if the coordinate ascends and fits one."""
    name, values = str(array.dims[axis]), _values(array, axis)
    field, positions = encode(name, values), np.arange(len(values))
    if field.kind == "number":
        scale = scale_of(field, np.ones(len(values)), len(values))
        if not scale.binned and np.array_equal(scale.codes, positions):
            return scale
    return Scale(name, positions, labels(values))


def _facets(array: Any, drawn: int) -> Iterator[tuple[str, np.ndarray]]:
    outer = range(array.ndim - drawn)
    check_panel_count(math.prod(array.shape[:-drawn]))
    names = [[f"{array.dims[a]}: {text}" for text in labels(_values(array, a))] for a in outer]
    titles = map("\n".join, itertools.product(*names))
    return zip(titles, array.values.astype(float).reshape(-1, *array.shape[-drawn:]))
