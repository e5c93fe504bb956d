"""SplitMix64 (Steele, Lea and Flood 2014) as a generator for JAX.

NUTS splits its key in every loop, and JAX's own generator accounts for a third of the time that it
takes to compile. NumPy seeds each transition afresh, so a stream here is only a few draws long.
"""

import functools
import math
from typing import Any

import jax
import numpy as np
from jax.extend.random import define_prng_impl

from rsa_ppl.core.tracing import Array

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)


def quick_key(seed: Array) -> Array:
    """A key from two 32-bit words. It needs 64-bit integers to be enabled."""
    return jax.random.wrap_key_data(seed, impl=_implementation())


def _stream(seed: Array, shape: tuple[int, ...], first: int) -> Array:
    """Every other number of the sequence, so that keys and bits never coincide."""
    steps = np.arange(first, first + 2 * math.prod(shape), 2, dtype=np.uint64) * _GOLDEN_GAMMA
    state = jax.lax.bitcast_convert_type(seed, np.uint64) + steps.reshape(shape)
    for shift, multiplier in _ROUNDS:
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    return state ^ (state >> np.uint64(31))


def _unused(*_: Any) -> Any:
    raise NotImplementedError("These keys can only be split and drawn from.")


@functools.cache
def _implementation() -> Any:
    return define_prng_impl(
        key_shape=(2,),
        seed=_unused,
        split=lambda seed, shape: jax.lax.bitcast_convert_type(_stream(seed, shape, 1), np.uint32),
        random_bits=lambda seed, width, shape: _stream(seed, shape, 2).astype(f"uint{width}"),
        fold_in=_unused,
        name="splitmix64",
    )
