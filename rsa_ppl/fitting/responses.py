"""How a prediction gives rise to responses: as a choice, or as a noisy rating.

A *prediction* has a last axis of numbers for each condition. The sampler sees only a *summary* of
each condition's trials, so its work does not grow with their number.
"""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from rsa_ppl.core import logspace
from rsa_ppl.core.tracing import Array

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Choices:
    """A response is the position of an outcome. A prediction holds their log probabilities."""

    outcomes: int

    def summarize(
        self, condition: np.ndarray, response: np.ndarray, count: np.ndarray
    ) -> np.ndarray:
        """The number of times that each outcome was chosen in each condition."""
        cells = (condition.max() + 1) * self.outcomes
        counts = np.bincount(condition * self.outcomes + response, count, cells)
        return counts.reshape(-1, self.outcomes)

    def log_likelihood(self, prediction: Array, summary: Array) -> Array:
        """That of all the trials in each condition."""
        return (jnp.where(summary > 0, prediction, 0.0) * summary).sum(-1)

    def trial_log_likelihood(
        self, prediction: np.ndarray, condition: np.ndarray, response: np.ndarray
    ) -> np.ndarray:
        flat = prediction.reshape(len(prediction), -1)
        return flat.take(condition * self.outcomes + response, axis=1)

    def simulate(
        self, prediction: np.ndarray, condition: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        """A response for each draw and trial."""
        cumulative = np.exp(prediction).cumsum(-1)
        cumulative = (cumulative / cumulative[..., -1:]).astype(np.float32)
        chance = generator.random((len(prediction), len(condition)), dtype=np.float32)
        chosen = np.zeros(chance.shape, np.min_scalar_type(-self.outcomes))
        for outcome in range(self.outcomes - 1):
            chosen += chance >= cumulative[:, :, outcome].take(condition, axis=1)
        return chosen


def with_lapses(scores: Array, rate: Array, always_offered: np.ndarray) -> Array:
    """Mixes in guesses among the outcomes that are always offered, or possible somewhere."""
    possible = scores > -jnp.inf
    offered = possible.any((0, 1)) | always_offered
    mixed = logspace.log((1 - rate) * jnp.exp(scores) + rate * offered / offered.sum())
    # Guesses must not hide a condition for which the agent has no answer.
    return jnp.where(possible.any(-1, keepdims=True), mixed, jnp.nan)


@dataclass(frozen=True)
class Ratings:
    """A response is a normal reading, which stops at the ends of the slider.

    A prediction holds its mean and its standard deviation.
    """

    low: float = -math.inf
    high: float = math.inf

    def summarize(
        self, condition: np.ndarray, response: np.ndarray, count: np.ndarray
    ) -> np.ndarray:
        """The number, mean and squared error of the inner ratings, and the number at each end."""
        at_low, at_high = count * (response <= self.low), count * (response >= self.high)
        inner = count - at_low - at_high
        trials = np.bincount(condition, inner)
        mean = np.bincount(condition, inner * response) / np.maximum(trials, 1)
        squares = inner * (response - mean[condition]) ** 2
        sums = [np.bincount(condition, weights) for weights in (squares, at_low, at_high)]
        return np.stack([trials, mean, *sums], axis=-1)

    def log_likelihood(self, prediction: Array, summary: Array) -> Array:
        mean, noise = prediction[..., 0], prediction[..., 1]
        trials, observed, squares, at_low, at_high = summary.T
        total = -(squares + trials * (observed - mean) ** 2) / (2 * noise**2)
        total -= trials * (jnp.log(noise) + _LOG_ROOT_TWO_PI)
        if math.isfinite(self.low):
            total += at_low * jax.scipy.special.log_ndtr((self.low - mean) / noise)
            total += at_high * jax.scipy.special.log_ndtr((mean - self.high) / noise)
        return total

    def trial_log_likelihood(
        self, prediction: np.ndarray, condition: np.ndarray, response: np.ndarray
    ) -> np.ndarray:
        mean, noise = prediction[:, condition, 0], prediction[:, condition, 1]
        error = (response - mean) / noise
        scores = -0.5 * error**2 - np.log(noise) - _LOG_ROOT_TWO_PI
        for at_end, sign in ((response <= self.low, 1), (response >= self.high, -1)):
            scores[:, at_end] = special.log_ndtr(sign * error[:, at_end])
        return scores

    def simulate(
        self, prediction: np.ndarray, condition: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        readings = generator.normal(prediction[:, condition, 0], prediction[:, condition, 1])
        return readings.clip(self.low, self.high)

    def moments(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of a rating."""
        mean, noise = prediction[..., 0], prediction[..., 1]
        low, high = (((end - mean) / noise).clip(-40, 40) for end in (self.low, self.high))
        below, above = special.ndtr(low), special.ndtr(-high)
        at_low, at_high = (np.exp(-0.5 * end**2 - _LOG_ROOT_TWO_PI) for end in (low, high))
        first = low * below + high * above + at_low - at_high
        second = (
            low**2 * below + high**2 * above + 1 - below - above + low * at_low - high * at_high
        )
        return (mean + noise * first).clip(self.low, self.high), noise**2 * (
            second - first**2
        ).clip(0)
