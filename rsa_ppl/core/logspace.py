"""Sums of weights kept as logarithms: no underflow, and finite gradients at zero weight."""

import jax
import jax.numpy as jnp
import numpy as np

from rsa_ppl.core.tracing import Array, is_traced, namespace

# Below this size one call of `logaddexp.reduce` beats the five of shifting by the maximum.
_SMALL = 200


def log(weights: Array) -> Array:
    if is_traced(weights):
        positive = weights > 0
        return jnp.where(positive, jnp.log(jnp.where(positive, weights, 1.0)), -jnp.inf)
    with np.errstate(divide="ignore"):
        return np.log(weights)


def peak(scores: Array, axes: tuple[int, ...]) -> Array:
    """The finite number to shift by before exponentiating, with `axes` kept."""
    if is_traced(scores):
        highest = jax.lax.stop_gradient(scores).max(axes, keepdims=True)
        return jnp.maximum(highest, jnp.finfo(highest.dtype).min)
    return np.maximum(scores.max(axes, keepdims=True), np.finfo(float).min)


def log_sum(scores: Array, axes: tuple[int, ...]) -> Array:
    """The logarithm of the sum of `exp(scores)` over `axes`."""
    if not axes:
        return scores
    if is_traced(scores):
        shift = peak(scores, axes)
        return log(jnp.exp(scores - shift).sum(axes)) + shift.squeeze(axes)
    if scores.size < _SMALL and len(axes) == 1:
        return np.logaddexp.reduce(scores, axes[0])
    shift = peak(scores, axes)
    weights = scores - shift
    return log(np.exp(weights, out=weights).sum(axes)) + shift.squeeze(axes)


def group_sum(weights: Array, groups: np.ndarray, count: int) -> Array:
    """Adds the entries of a vector that share a group number."""
    if is_traced(weights):
        return jax.ops.segment_sum(weights, groups, count)
    return np.bincount(groups, weights, count)


def group_peak(scores: Array, groups: np.ndarray, count: int) -> Array:
    """`peak` over the entries of a vector that share a group number."""
    if is_traced(scores):
        highest = jax.ops.segment_max(jax.lax.stop_gradient(scores), groups, count)
        return jnp.maximum(highest, jnp.finfo(highest.dtype).min)
    highest = np.full(count, np.finfo(float).min)
    np.maximum.at(highest, groups, scores)
    return highest


def group_log_sum(scores: Array, groups: np.ndarray, count: int) -> Array:
    """`log_sum` over the entries of a vector that share a group number."""
    shift = group_peak(scores, groups, count)
    weights = namespace(scores).exp(scores - shift[groups])
    return log(group_sum(weights, groups, count)) + shift


def normalize(scores: Array) -> tuple[Array, Array]:
    """A vector's log probabilities, and the logarithm of its total weight."""
    shift = peak(scores, (0,))[0]
    shifted = scores - shift  # First, so that huge scores cost no precision.
    total = log_sum(shifted, (0,))
    if is_traced(scores):
        return shifted - jnp.where(total > -jnp.inf, total, 0.0), total + shift
    return shifted - total, float(total + shift)
