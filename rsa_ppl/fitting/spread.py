"""The shape of a cloud of draws, as a linear map from a standard normal cloud."""

from typing import NamedTuple

import numpy as np

from rsa_ppl.core.tracing import Array, is_traced

_MOST_DENSE = 100
"""With more coordinates, warm-up has too few draws to estimate correlations."""


class Spread(NamedTuple):
    root: Array
    """The Cholesky factor of the covariance, or only the standard deviations."""

    @classmethod
    def standard(cls, size: int) -> "Spread":
        return cls(np.eye(size) if size <= _MOST_DENSE else np.ones(size))

    def updated(self, deviations: np.ndarray) -> "Spread":
        """The spread of draws around their means. It stays as it is if they have not moved."""
        count, size = deviations.shape
        scale = np.sqrt((deviations**2).mean(0))
        if not (np.isfinite(scale) & (scale > 0)).all():
            return self
        if self.root.ndim == 1:
            return Spread(scale)
        correlation = (deviations / scale).T @ (deviations / scale) / count
        doubt = size / (size + count)
        root = np.linalg.cholesky((1 - doubt) * correlation + doubt * np.eye(size))
        return Spread(scale[:, None] * root)

    def stretch(self, standard: Array) -> Array:
        if self.root.ndim == 1:
            return standard * self.root
        # XLA fuses a sum of products with its neighbours, and a matrix product not.
        return (self.root * standard).sum(1) if is_traced(standard) else standard @ self.root.T

    def standardize(self, points: np.ndarray) -> np.ndarray:
        return points / self.root if self.root.ndim == 1 else points @ np.linalg.inv(self.root).T

    def stretch_gradient(self, gradient: np.ndarray, before: "Spread") -> np.ndarray:
        """A gradient in the standard coordinates of `before`, in those of this spread."""
        if self.root.ndim == 1:
            return gradient * self.root / before.root
        return gradient @ np.linalg.solve(before.root, self.root)

    def log_volume(self) -> float:
        return float(np.log(self.root if self.root.ndim == 1 else self.root.diagonal()).sum())
