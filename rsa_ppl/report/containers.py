"""The installed ArviZ's own container, whichever version that is."""

import warnings
from types import ModuleType
from typing import Any

import xarray as xr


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
