"""Priors that tell single-site MCMC how to propose their next value, as WebPPL's drift draws do."""

from typing import Any

import numpy as np

from rsa_ppl.core.distribution import Distribution
from rsa_ppl.sampling.distributions.base import TINY
from rsa_ppl.sampling.distributions.scalar import Gaussian, Uniform
from rsa_ppl.sampling.distributions.vector import Dirichlet


class UniformDrift(Uniform):
    def __init__(self, a: Any, b: Any, width: Any) -> None:
        super().__init__(a, b)
        self.width = self._number("width", width, above=0)

    def drift(self, value: Any) -> Distribution:
        return Uniform(max(self.a, value - self.width), min(self.b, value + self.width))


class GaussianDrift(Gaussian):
    def __init__(self, mu: Any, sigma: Any, width: Any) -> None:
        super().__init__(mu, sigma)
        self.width = 0.7 * self.sigma if width is None else self._number("width", width, above=0)

    def drift(self, value: Any) -> Distribution:
        return Gaussian(value, self.width)


class DirichletDrift(Dirichlet):
    def __init__(self, alpha: Any, concentration: Any) -> None:
        super().__init__(alpha)
        self.concentration = self._number("concentration", concentration, above=0)

    def drift(self, value: Any) -> Distribution:
        return Dirichlet(np.maximum(value * self.concentration, TINY))
