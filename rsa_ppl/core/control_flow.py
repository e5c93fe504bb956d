"""NumPyro's `scan` and `cond` in one world, where they are a plain loop and a plain branch."""

from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp

_NO_SITES = SimpleNamespace(trace={})
"""The world has seen the sites already, so NumPyro has none to send again."""


def unrolled(message: dict[str, Any]) -> Any:
    """The value that NumPyro expects for a message of type "control_flow"."""
    return (_scan if message["fn"].__name__ == "scan_wrapper" else _cond)(*message["args"])


def _cond(test: Any, if_true: Any, if_false: Any, operand: Any) -> Any:
    return (if_true if test else if_false)(operand), _NO_SITES


def _scan(step: Any, carry: Any, inputs: Any, length: int | None, reverse: bool) -> Any:
    length = len(jax.tree.leaves(inputs)[0]) if length is None else length
    outputs = [None] * length
    for at in range(length)[:: -1 if reverse else 1]:
        carry, outputs[at] = step(carry, jax.tree.map(lambda x, at=at: x[at], inputs))
    stacked = jax.tree.map(lambda *ys: jnp.stack(ys), *outputs) if outputs else None
    return (length, None, carry), (_NO_SITES, stacked)
