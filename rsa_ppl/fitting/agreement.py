"""Predicted against observed responses, by condition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.fitting.responses import Choices
from rsa_ppl.fitting.trials import Trials, stored_tasks
from rsa_ppl.report.labels import distinct

_MEASURES = ("trials", "observed", "predicted", "low", "high", "sample_low", "sample_high")


@dataclass(frozen=True, repr=False)
class Predictions:
    """`table` has a row for each condition and response, or for each condition of ratings.

    `low` and `high` bound the model's own proportion or mean. `sample_low` and `sample_high` bound
    what it expects to observe in that many trials, so `observed` should mostly lie between them.
    """

    table: pd.DataFrame
    interval: float

    @property
    def r(self) -> float:
        """Pearson's correlation of predicted with observed. NaN if either is constant."""
        pair = self.table[["predicted", "observed"]].to_numpy().T
        return float(np.corrcoef(pair)[0, 1]) if np.ptp(pair, axis=1).min() > 1e-12 else math.nan

    @property
    def r2(self) -> float:
        return self.r**2

    def plot(self, ax: Any = None) -> Any:
        """A figure of observed against predicted, with the intervals of what is expected."""
        from rsa_ppl.report.plots.figures import Panel, compose

        return compose([Panel(self._draw, 4.8, 4.5, f"r² = {self.r2:.3f}")], None, ax)

    def _draw(self, ax: Any) -> None:
        table = self.table
        inside = table.observed.between(table.sample_low - 1e-12, table.sample_high + 1e-12)
        expected = f"expected in a sample ({self.interval:.0%})"
        ax.vlines(table.predicted, table.sample_low, table.sample_high, "0.8", lw=3, label=expected)
        ax.hlines(
            table.observed, table.low, table.high, "0.4", lw=1, label="uncertainty of the model"
        )
        for rows, style, label in (
            (table[inside], {"color": "C0"}, "observed"),
            (table[~inside], {"color": "C3", "marker": "D"}, "observed, outside its interval"),
        ):
            if len(rows):
                ax.scatter(rows.predicted, rows.observed, 18, label=label, zorder=3, **style)
        ax.axline((table.predicted.iloc[0],) * 2, slope=1, color="0.6", lw=0.8, ls="--")
        ax.set(xlabel="predicted", ylabel="observed")
        ax.legend(fontsize="small", frameon=False)

    def __repr__(self) -> str:
        return f"{self.table.round(3)}\nr² = {self.r2:.3f} over {len(self.table)} rows"

    def _repr_html_(self) -> str:
        table = self.table.round(3).to_html(max_rows=60, classes="tex2jax_ignore mathjax_ignore")
        return f"{table}<p>r² = {self.r2:.3f} over {len(self.table)} rows</p>"


def predictions(
    result: Any,
    *,
    by: str | Sequence[str] | None = None,
    task: str | None = None,
    interval: float = 0.95,
) -> Predictions:
    """What a fit, or a prior predictive check, predicts beside what was observed.

    Conditions are the agent's arguments that came from columns, or the columns `by`. Responses that
    the model rules out and nobody gave are left out, since they would inflate r².
    """
    if not 0 < interval < 1:
        raise ModelError(f"interval is a share, such as 0.95, not {show(interval)}.")
    stored = {each.attrs["task"]: each for each in stored_tasks(result)}
    if task is not None and task not in stored:
        raise unknown("task", task, filter(None, stored))
    names = list(stored) if task is None else [task]
    tables = [_table(stored[name], [by] if isinstance(by, str) else by, interval) for name in names]
    table = pd.concat(tables, ignore_index=True)
    labels = [column for column in table.columns if column not in _MEASURES]
    table = table[[*labels, *_MEASURES]]
    if len(names) > 1:
        tasks = np.repeat(names, [len(each) for each in tables])
        table.insert(0, distinct(["task"], reserved=table.columns)[0], tasks)
    return Predictions(table, interval)


def _table(stored: xr.Dataset, by: Sequence[str] | None, interval: float) -> pd.DataFrame:
    trials, draws = Trials.from_dataset(stored), np.concatenate(stored["prediction"].values)
    by = list(trials.columns)[: trials.shown] if by is None else list(by)
    for name in by:
        if name not in trials.columns:
            raise unknown("column of conditions", name, trials.columns)
    conditions = pd.DataFrame({name: trials.columns[name] for name in by}, range(draws.shape[1]))
    group = (
        conditions.groupby(by, sort=False).ngroup().to_numpy()
        if by
        else 0 * conditions.index.to_numpy()
    )
    count = np.bincount(trials.condition, trials.count).astype(int)
    size, order = np.bincount(group, count), np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], np.arange(len(size)))

    def per_trial(totals: np.ndarray) -> np.ndarray:
        """From sums by draw, condition and response, to means by draw and row of the table."""
        pooled = np.add.reduceat(totals[:, order], starts, axis=1) / size[:, None]
        return pooled.reshape(len(totals), -1)

    observed, expected, sampled = map(per_trial, _totals(trials, draws, count[:, None]))
    width, tails = observed.shape[1] // len(size), [(1 - interval) / 2, (1 + interval) / 2]
    table = conditions.iloc[order[starts].repeat(width)].reset_index(drop=True)
    if isinstance(trials.kind, Choices):
        table[trials.title] = np.tile(trials.outcomes, len(size))
    table.columns = distinct(table.columns, reserved=_MEASURES)
    measures = size.repeat(width).astype(int), observed[0], expected.mean(0)
    bounds = *np.quantile(expected, tails, axis=0), *np.quantile(sampled, tails, axis=0)
    table = table.assign(**dict(zip(_MEASURES, (*measures, *bounds))))
    if not isinstance(trials.kind, Choices):
        return table
    rows = (width * np.arange(len(size))[:, None] + trials.outcomes.argsort()).ravel()
    occurs = np.asarray(expected.any(0) | observed.any(0))
    return table.iloc[rows[occurs[rows]]]


def _totals(trials: Trials, draws: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, ...]:
    """The observed, expected and simulated sums of each condition's responses."""
    generator = np.random.default_rng(0)
    if isinstance(trials.kind, Choices):
        chances = np.exp(draws).clip(0, 1)
        return trials.summary()[None], count * chances, generator.binomial(count, chances)
    mean, variance = (moment[..., None] for moment in trials.kind.moments(draws))
    observed = np.bincount(trials.condition, trials.count * trials.response)[None, :, None]
    sampled = generator.normal(mean, np.sqrt(variance / count)).clip(
        trials.kind.low, trials.kind.high
    )
    return observed, count * mean, count * sampled
