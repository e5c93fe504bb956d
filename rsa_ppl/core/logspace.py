"""Sums of weights kept as logarithms: no underflow, and finite gradients at zero weight."""

from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np

from rsa_ppl.core.tracing import Array, is_traced, namespace, positions, take

# Below this size one call of `logaddexp.reduce` beats the five of shifting by the maximum.
_SMALL = 200
_LARGE = 500
_FEW_TERMS = 4


def log(weights: Array) -> Array:
    if is_traced(weights):
        positive = weights > 0
        return jnp.where(positive, jnp.log(jnp.where(positive, weights, 1.0)), -jnp.inf)
    with np.errstate(divide="ignore"):
        return np.log(weights)


def _is_worth_writing_out(array: Array, axes: tuple[int, ...]) -> bool:
    """XLA fuses a few terms with the arithmetic around them, where a reduction ends a kernel."""
    return len(axes) == 1 and array.shape[axes[0]] <= _FEW_TERMS and array.size <= _FEW_TERMS**2


def peak(scores: Array, axes: tuple[int, ...]) -> Array:
    """The finite number to shift by before exponentiating, with `axes` kept."""
    if is_traced(scores):
        scores = jax.lax.stop_gradient(scores)
        if _is_worth_writing_out(scores, axes):
            highest = jnp.expand_dims(reduce(jnp.maximum, jnp.unstack(scores, axis=axes[0])), axes)
        else:
            highest = scores.max(axes, keepdims=True)
        return jnp.maximum(highest, jnp.finfo(highest.dtype).min)
    return np.maximum(scores.max(axes, keepdims=True), np.finfo(float).min)


def total(weights: Array, axes: tuple[int, ...]) -> Array:
    """`weights.sum(axes)`. Under JAX it takes one axis at a time, or XLA would transpose first."""
    if is_traced(weights) and _is_worth_writing_out(weights, axes):
        return reduce(jnp.add, jnp.unstack(weights, axis=axes[0]))
    if not is_traced(weights) or weights.size < _LARGE:
        return weights.sum(axes)
    for axis in sorted(axes, reverse=True):
        weights = (
            jax.lax.optimization_barrier(weights.sum(axis)) if len(axes) > 1 else weights.sum(axis)
        )
    return weights


def log_sum(scores: Array, axes: tuple[int, ...]) -> Array:
    """The logarithm of the sum of `exp(scores)` over `axes`."""
    if not axes:
        return scores
    if is_traced(scores):
        return _traced_log_sum(scores, axes)
    if scores.size < _SMALL and len(axes) == 1:
        return np.logaddexp.reduce(scores, axes[0])
    shift = peak(scores, axes)
    weights = scores - shift
    return log(np.exp(weights, out=weights).sum(axes)) + shift.squeeze(axes)


@partial(jax.jit, static_argnums=1, inline=True)  # A long loop then traces it only once.
def _traced_log_sum(scores: Array, axes: tuple[int, ...]) -> Array:
    shift = peak(scores, axes)
    return log(total(jnp.exp(scores - shift), axes)) + shift.squeeze(axes)


def group_sum(weights: Array, groups: np.ndarray, count: int) -> Array:
    """Adds the entries of a vector that share a group number."""
    if is_traced(weights):
        return jax.ops.segment_sum(weights, positions(groups), count, mode="promise_in_bounds")
    return np.bincount(groups, weights, count)


def group_peak(scores: Array, groups: np.ndarray, count: int) -> Array:
    """`peak` over the entries of a vector that share a group number."""
    if is_traced(scores):
        scores = jax.lax.stop_gradient(scores)
        highest: Array = jax.ops.segment_max(
            scores, positions(groups), count, mode="promise_in_bounds"
        )
        return jnp.maximum(highest, jnp.finfo(highest.dtype).min)
    highest = np.full(count, np.finfo(float).min)
    np.maximum.at(highest, groups, scores)
    return highest


def group_log_sum(scores: Array, groups: np.ndarray, count: int) -> Array:
    """`log_sum` over the entries of a vector that share a group number."""
    shift = group_peak(scores, groups, count)
    weights = namespace(scores).exp(scores - take(shift, groups))
    return log(group_sum(weights, groups, count)) + shift


def normalize(scores: Array) -> tuple[Array, Array]:
    """A vector's log probabilities, and the logarithm of its total weight."""
    shift = peak(scores, (0,))[0]
    shifted = scores - shift  # First, so that huge scores cost no precision.
    whole = log_sum(shifted, (0,))
    if is_traced(scores):
        return shifted - jnp.where(whole > -jnp.inf, whole, 0.0), whole + shift
    return shifted - whole, float(whole + shift)
