"""`to_arviz`: a distribution as draws in ArviZ's container."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from rsa_ppl.core.errors import LimitError, ModelError, show
from rsa_ppl.report.containers import make_container
from rsa_ppl.report.fields import Field, Joint, joint_of
from rsa_ppl.report.labels import distinct

MAX_CATEGORIES = 20_000
MAX_CELLS = 1_000_000_000

_CHAINS = 4
_DRAWS, _FEWEST_DRAWS = 10_000, 500
_USUAL_CELLS = 10_000_000
_SAMPLE_DIMS = ("chain", "draw")


def to_arviz(
    dist: Any,
    *,
    draws: int | None = None,
    chains: int | None = None,
    seed: int = 0,
    fields: str | Sequence[str] | None = None,
) -> Any:
    """`dist` as the posterior group of the installed ArviZ's container, a variable a field.

    A boolean becomes 0 or 1, and a category a 0 or 1 for each of its values, so that a mean is a
    probability. A sampled result keeps its chains. An exact one gets `chains` (4) times `draws`
    (10,000) draws in proportion to its probabilities, in an order that `seed` fixes.
    """
    joint = joint_of(dist).select(fields)
    if joint.chains and (draws, chains) != (None, None):
        raise ModelError(
            "A sampled result keeps its own draws and chains. To change their number, pass it "
            "to Infer."
        )
    return container_of(joint, draws, chains, seed)


def container_of(
    joint: Joint, draws: int | None = None, chains: int | None = None, seed: int = 0
) -> Any:
    width = _width(joint)
    if joint.chains:
        shape = joint.chains, len(joint.weights) // joint.chains
    else:
        affordable = max(_FEWEST_DRAWS, min(_DRAWS, _USUAL_CELLS // (_CHAINS * width)))
        shape = _count("chains", chains, _CHAINS), _count("draws", draws, affordable)
    size = shape[0] * shape[1]
    if size * max(width, 8) > MAX_CELLS:
        raise LimitError(
            f"{size:,} draws of {width:,} numbers and categories are too many for ArviZ. "
            "Ask for fewer draws, or name fewer fields."
        )
    rows = np.arange(size) if joint.chains else _proportional_rows(joint.weights, size, seed)
    posterior = _dataset(joint.fields, rows.reshape(shape))
    posterior.attrs["inference_library"] = "rsa_ppl"
    return make_container({"posterior": posterior})


def _width(joint: Joint) -> int:
    """How many numbers one draw takes."""
    widths = {f.name: len(f.levels) if f.kind == "category" else 1 for f in joint.fields}
    for name, width in widths.items():
        if width > MAX_CATEGORIES:
            raise LimitError(
                f"{name} has {width:,} categories, and a report takes {MAX_CATEGORIES:,}. "
                "Group them with marginalize(dist, function), or name other fields."
            )
    return sum(widths.values())


def _count(name: str, given: Any, default: int) -> int:
    if given is None:
        return default
    if isinstance(given, bool) or not isinstance(given, numbers.Integral) or given < 1:
        raise ModelError(f"{name} must be a whole number of at least 1, not {show(given)}.")
    return int(given)


def _proportional_rows(weights: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Systematic sampling: each outcome occurs within one of `size` times its probability."""
    cumulative = weights.cumsum()
    rows = cumulative.searchsorted((np.arange(size) + 0.5) * (cumulative[-1] / size))
    return np.random.default_rng(seed).permutation(rows)


def _dataset(fields: list[Field], rows: np.ndarray) -> xr.Dataset:
    # netCDF and DataTree read a slash as a path.
    names = distinct((field.name.replace("/", "|") for field in fields), _SAMPLE_DIMS)
    dims = distinct((f"{name}_category" for name in names), names)
    variables: dict[str, Any] = {}
    coords: dict[str, Any] = {dim: np.arange(n) for dim, n in zip(_SAMPLE_DIMS, rows.shape)}
    for field, name, dim in zip(fields, names, dims):
        codes = field.codes[rows]
        own: tuple[str, ...] = ()
        if field.kind == "category":
            values = (codes[..., None] == np.arange(len(field.levels))).view(np.int8)
            own, coords[dim] = (dim,), np.array(field.labels, dtype=object)
        else:
            values = codes if field.kind == "boolean" else field.numbers[codes]
        if (codes == codes[0, 0]).all():  # ArviZ 1.x fails to plot a constant integer.
            values = values.astype(float)
        variables[name] = (*_SAMPLE_DIMS, *own), values
    return xr.Dataset(variables, coords)
