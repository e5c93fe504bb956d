"""`viz_curve`: how a result changes with one parameter."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_ppl.core.errors import ModelError, name_of, show
from rsa_ppl.report.fields import Field, encode, listed
from rsa_ppl.report.labels import labels
from rsa_ppl.report.plots.distributions import Names, align, plottable
from rsa_ppl.report.plots.figures import Panel, compose
from rsa_ppl.report.plots.lines import line_panel


def viz_curve(
    function: Callable[..., Any],
    /,
    *args: Any,
    fields: Names = None,
    title: str | None = None,
    ax: Axes | None = None,
    **parameter: Iterable[Any],
) -> Figure:
    """`function(*args, name=value)` over the values of one keyword, as in `alpha=[1, 2, 5]`.

    A distribution gives a panel a field: the probability of each category, or a number's mean.
    A number gives one line, and a dict of numbers a line each.
    """
    if not callable(function) or len(parameter) != 1:
        raise ModelError(
            "viz_curve takes a function and the values of one parameter, as in viz_curve("
            "listener, 'blue', alpha=[1, 2, 5]). Fix other parameters with functools.partial."
        )
    ((name, given),) = parameter.items()
    values = listed(given, name)
    if not values:
        raise ModelError(f"{name} is empty. List the values to try.")
    x, results = encode(name, values), [function(*args, **{name: value}) for value in values]
    if all(isinstance(result, Mapping) for result in results):
        keys = list(dict.fromkeys(key for result in results for key in result))
        lines = [_numbers([result.get(key, np.nan) for result in results]) for key in keys]
        panels = [line_panel(x, dict(zip(labels(keys), lines)), "value")]
    elif np.isscalar(results[0]) or getattr(results[0], "ndim", None) == 0:
        quantity = name_of(function).rpartition(".")[2].replace("<lambda>", "value")
        panels = [line_panel(x, {"": _numbers(results)}, quantity)]
    else:
        aligned = align([plottable(result) for result in results], fields)
        panels = [_field_panel(x, field, weights) for field, weights in aligned]
    return compose(panels, title, ax)


def _numbers(results: list[Any]) -> np.ndarray:
    for result in results:
        if np.ndim(result) or np.asarray(result).dtype.kind not in "biuf":
            raise ModelError(
                "The function must return a distribution, a number or a dict of numbers. "
                f"{show(result)} is not a number."
            )
    return np.array(results, dtype=float)


def _field_panel(x: Field, field: Field, weights: Sequence[np.ndarray | None]) -> Panel:
    absent = np.full(len(field.levels), np.nan)
    chances = np.array([absent if own is None else own for own in weights])
    if field.kind == "number":
        return line_panel(x, {"": chances @ field.numbers}, f"mean of {field.name}")
    return line_panel(x, dict(zip(field.labels, chances.T)), "probability", field.name)
