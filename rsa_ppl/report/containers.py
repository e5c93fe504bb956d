"""The installed ArviZ's own container and summary, whichever version that is."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

CI_PROB = 0.89


def arviz() -> ModuleType:
    """ArviZ, imported on first use and without 0.23's notice about its next version."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        import arviz

    return arviz


def is_legacy_arviz() -> bool:
    """Whether ArviZ is a 0.x release, whose container and option names differ from 1.x."""
    return arviz().__version__.startswith("0.")


def make_container(groups: dict[str, xr.Dataset]) -> Any:
    """An `InferenceData` under ArviZ 0.x, and an `xarray.DataTree` under 1.x."""
    return arviz().InferenceData(**groups) if is_legacy_arviz() else xr.DataTree.from_dict(groups)


def summarize(
    container: Any, *, kind: str = "all", ci_prob: float = CI_PROB, **options: Any
) -> pd.DataFrame:
    """`az.summary`, unrounded, with the columns and equal-tailed interval of ArviZ 1.x."""
    tail = (1 - ci_prob) / 2
    ends = {f"eti{100 * ci_prob:g}_lb": tail, f"eti{100 * ci_prob:g}_ub": 1 - tail}
    if is_legacy_arviz():
        options["stat_funcs"] = {name: partial(np.quantile, q=q) for name, q in ends.items()}
    else:
        options |= {"ci_kind": "eti", "ci_prob": ci_prob}
    with _undefined_diagnostics_allowed():
        frame = pd.DataFrame(arviz().summary(container, kind=kind, round_to="none", **options))
    if not is_legacy_arviz():  # Its names truncate: 0.58 gives eti57.
        frame = frame.rename(columns=dict(zip(frame.columns[2:4], ends)))
    diagnostics = ["ess_bulk", "ess_tail", "r_hat", "mcse_mean", "mcse_sd"] if kind == "all" else []
    return frame[["mean", "sd", *ends, *diagnostics]].astype(float)


@contextmanager
def _undefined_diagnostics_allowed() -> Iterator[None]:
    """A constant or a single chain has no r_hat. The NaN in the table says that well enough."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            yield
    finally:
        logging.disable(disabled)
