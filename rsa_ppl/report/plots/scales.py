"""How a field's values are placed along an axis, few enough to be legible."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsa_ppl.report.fields import Field
from rsa_ppl.report.labels import distinct, labels

CHARACTER, LINE = 0.085, 0.18
"""The width and height of a label's text, in inches."""

_BINS = 40
_MOST_STEPS = 250
_OUTLIERS = 0.005


@dataclass
class Scale:
    """The cells of an axis, and the cell of each row. A row past the last cell is not drawn."""

    name: str
    codes: np.ndarray
    labels: list[str]
    centres: np.ndarray | None = None
    """Where the cells lie on a numeric axis, if there is one."""
    step: float = 1.0
    binned: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    def totals(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, weights, len(self))[: len(self)]


def scale_of(field: Field, weights: np.ndarray, most: int) -> Scale:
    if field.kind == "number":
        return _numeric(field, weights, most)
    if len(field.levels) <= most:
        return Scale(field.name, field.codes, field.labels)
    kept = np.sort(np.argsort(-field.totals(weights), kind="stable")[: most - 1])
    cells = np.full(len(field.levels), most - 1)
    cells[kept] = np.arange(most - 1)
    names = labels([field.levels[level] for level in kept])
    others = f"({len(field.levels) - len(kept):,} others)"
    return Scale(field.name, cells[field.codes], [*names, others])


def _numeric(field: Field, weights: np.ndarray, most: int) -> Scale:
    # Numbers that differ by rounding alone, as 0.1 + 0.2 and 0.3 do, share a cell.
    values = field.numbers.astype(float)
    starts = np.r_[True, np.diff(values) > 1e-14 * np.abs(values[1:])]
    values, codes = values[starts], (starts.cumsum() - 1)[field.codes]
    step = float(np.diff(values).min()) if len(values) > 1 else abs(values[0]) or 1.0
    steps = (values - values[0]) / step
    on_grid = bool(steps[-1] < 1e9 and np.allclose(steps, steps.round(), rtol=0, atol=1e-3))
    spread_out = steps[-1] <= max(_MOST_STEPS, len(values))
    if len(values) > (most if on_grid and spread_out else _BINS):
        return _binned(field.name, values[codes], weights, step if on_grid else None)
    # Beside 10,000, the bars of 50 and 51 would be one. Such values are listed in order instead.
    names = labels([field.levels[level] for level in np.flatnonzero(starts).tolist()])
    return Scale(field.name, codes, names, values if spread_out else None, step)


def _binned(name: str, values: np.ndarray, weights: np.ndarray, grid: float | None) -> Scale:
    low, high = values.min(), values.max()
    bulk = np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS], weights=weights, method="inverted_cdf")
    if 0 < 3 * (bulk[1] - bulk[0]) < high - low:
        low, high = bulk
        name += f" (the central {1 - 2 * _OUTLIERS:.0%})"
    if grid is None:
        step = (high - low) / _BINS * (1 + 1e-9)
    else:  # Each bin gets as many of the grid's points as the next, or it would look jagged.
        low -= grid / 2
        step = grid * math.ceil((high - low) / grid / _BINS)
    count = int((high - low) // step) + 1
    cells = (values - low) // step
    codes = np.where((cells >= 0) & (cells < count), cells, count).astype(int)
    centres = low + step * (np.arange(count) + 0.5)
    return Scale(name, codes, [f"{centre:.3g}" for centre in centres], centres, step, binned=True)


def fit_labels(texts: Sequence[str], width: int = 36, lines: int = 3) -> list[str]:
    """Labels that are wrapped, and cut in the middle if that is not enough, but still distinct."""
    if len(texts) > 25:
        width, lines = width * 3 // 2, 1

    def fit(text: str) -> str:
        if len(text) > width * lines:
            half = width * lines // 2 - 1
            text = f"{text[:half]}…{text[-half:]}"
        return textwrap.fill(text, width) if len(text) > width else text

    return distinct(map(fit, texts))


def extent(texts: Sequence[str]) -> tuple[float, float]:
    """The width and height, in inches, of a box that holds any one of the labels."""
    blocks = [text.split("\n") for text in texts]
    widest = max(len(line) for block in blocks for line in block)
    return CHARACTER * widest, LINE * max(map(len, blocks))


def short(name: str) -> str:
    return fit_labels([name], lines=2)[0]
