"""Checks of the options that sampling methods take."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from rsa_ppl.core.errors import ModelError, show, unknown


def whole_number(name: str, value: Any, least: int) -> int:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not least <= value < math.inf or value != int(value):
        raise ModelError(f"{name} must be a whole number of at least {least}, not {show(value)}.")
    return int(value)


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ModelError(f"{name} must be a finite number, not {show(value)}.")
    return float(value)


def chain_shape(samples: Any, chains: Any) -> tuple[int, int]:
    """The number of chains and their length. `samples` counts the draws of all together."""
    samples = whole_number("samples", samples, least=1)
    chains = 2 - samples % 2 if chains is None else whole_number("chains", chains, least=1)
    if samples % chains:
        raise ModelError(
            f"samples counts the draws of all chains together, and {samples:,} cannot be shared "
            f"equally among {chains}."
        )
    return chains, samples // chains


def check_names(what: str, options: Mapping[str, Any], *functions: Callable[..., Any]) -> None:
    """Refuses options that are not keyword-only parameters of `functions`."""
    valid = [name for f in functions for name in f.__kwdefaults__ or ()]
    for name in options:
        if name not in valid:
            raise unknown(f"option of {what}", name, valid)
