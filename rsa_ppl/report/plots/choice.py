"""`viz`: the plot that suits what it is given."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_ppl.core.errors import ModelError, unknown
from rsa_ppl.report.labels import labels
from rsa_ppl.report.plots.arrays import array_panels
from rsa_ppl.report.plots.distributions import (
    Names,
    comparison_panels,
    distribution_panels,
    plottable,
)
from rsa_ppl.report.plots.figures import compose


def viz(
    subject: Any,
    *,
    fields: Names = None,
    kind: str | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A matplotlib figure of a distribution, a `table`, or a dict of named distributions.

    One field gets bars, two get a heat map of their joint, and more get a marginal each; `fields`
    picks some. A table gets a heat map. `kind` overrides the choice: "bars", "heat", or for a
    table "lines". Nothing is shown or saved: call the figure's `show` or `savefig`.
    """
    note = ""
    if hasattr(subject, "dims") and hasattr(subject, "ndim"):  # Saves importing xarray to ask.
        _check_kind(kind, "a table", "bars", "heat", "lines")
        if fields is not None:
            raise ModelError("A table has no fields. Take part of it with .sel(...).")
        panels = array_panels(subject, kind)
    elif isinstance(subject, Mapping):
        _check_kind(kind, "a comparison", "bars")
        if not subject:
            raise ModelError("There is nothing to compare: the dict is empty.")
        joints = dict(zip(labels(list(subject)), map(plottable, subject.values())))
        panels = comparison_panels(joints, fields)
    else:
        _check_kind(kind, "a distribution", "bars", "heat")
        panels, note = distribution_panels(plottable(subject).select(fields), kind)
    if not panels:
        raise ModelError("fields is empty. Name at least one field, or leave it out.")
    return compose(panels, "\n".join(filter(None, [title, note])), ax)


def _check_kind(kind: str | None, subject: str, *valid: str) -> None:
    if kind is not None and kind not in valid:
        raise unknown(f"kind of plot for {subject}", kind, valid)
