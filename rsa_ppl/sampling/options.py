"""The options that sampling methods take, and the limits that they run under."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.core.limits import limits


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


@contextmanager
def lowered_limits(**ceilings: int) -> Iterator[None]:
    """Use it inside a query, whose lock keeps other threads from seeing the change."""
    previous = {name: getattr(limits, name) for name in ceilings}
    try:
        for name, ceiling in ceilings.items():
            setattr(limits, name, min(ceiling, previous[name]))
        yield
    finally:
        for name, value in previous.items():
            setattr(limits, name, value)


class Schedule(NamedTuple):
    """How long the chains of MCMC run. A `burn` of None leaves it to the kernel."""

    chains: int
    length: int
    burn: int | None
    lag: int


class Kernel(NamedTuple):
    """A kernel of MCMC. A `name` of None chooses one to suit the model."""

    name: str | None
    steps: int | None = None
    step_size: float | None = None


_KERNEL_OPTIONS = {"MH": (), "NUTS": ("step_size",), "HMC": ("steps", "step_size")}


def read_kernel(kernel: Any) -> Kernel:
    """Takes a name or, as WebPPL does, `{name: options}`."""
    if kernel is None:
        return Kernel(None)
    has_options = isinstance(kernel, Mapping) and len(kernel) == 1
    name, options = next(iter(kernel.items())) if has_options else (kernel, {})
    if name not in tuple(_KERNEL_OPTIONS):
        raise unknown("kernel", name, _KERNEL_OPTIONS)
    if not isinstance(options, Mapping):
        raise ModelError(f"The options of a kernel are a dict, not {show(options)}.")
    for option in options:
        if option not in _KERNEL_OPTIONS[name]:
            raise unknown(f"option of the kernel {name!r}", option, _KERNEL_OPTIONS[name])
    size = options.get("step_size")
    if size is not None and finite_number("step_size", size) <= 0:
        raise ModelError(f"step_size must be positive, not {show(size)}.")
    steps = whole_number("steps", options.get("steps", 5), least=1) if name == "HMC" else None
    return Kernel(name, steps, size and float(size))
