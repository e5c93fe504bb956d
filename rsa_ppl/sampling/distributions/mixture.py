"""A weighted mixture of distributions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpyro.distributions as numpyro_dist

from rsa_ppl.core import logspace
from rsa_ppl.core.discrete import Discrete
from rsa_ppl.core.distribution import (
    Distribution,
    Finite,
    Marginal,
    impossible_score,
    merge_equal,
)
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import FromNumPyro, as_distribution, as_finite
from rsa_ppl.core.statistics import expectation
from rsa_ppl.core.tracing import Infinite, is_traced, namespace
from rsa_ppl.sampling.distributions.base import Parametric


def is_continuous(dist: Distribution) -> bool:
    if isinstance(dist, FromNumPyro):
        return not dist.dist.support.is_discrete
    return getattr(dist, "is_continuous", False)


class Mixture(Parametric):
    """A draw from one of `dists`, chosen in proportion to the weights `ps` or else uniformly."""

    def __init__(self, dists: Any, ps: Any = None) -> None:
        if not isinstance(dists, (list, tuple)) or not dists:
            raise self._bad("dists", "a list of distributions", dists)
        self.dists = [as_distribution(dist) for dist in dists]
        choice = Discrete([1] * len(dists) if ps is None else ps)
        self.ps = choice.ps
        if len(choice.options()) != len(dists):
            raise self._bad("ps", f"{len(dists)} weights, one for each distribution", ps)
        if len(set(map(is_continuous, self.dists))) > 1:
            raise ModelError(
                f"A Mixture of {show(dists)} would add probabilities to densities. Choose the "
                "component with a draw of its own, as in sample(categorical(ps, dists))."
            )

    @property
    def is_continuous(self) -> bool:  # type: ignore[override]
        return is_continuous(self.dists[0])

    def _components(self) -> Iterator[tuple[Any, Distribution]]:
        """Each possible component, after its log probability."""
        choice = Discrete(self.ps)
        scores = choice.option_scores()
        return ((scores[i], self.dists[i]) for i in choice.possible_options().tolist())

    def score(self, value: Any) -> Any:
        scores = [(weight, dist.score(value)) for weight, dist in self._components()]
        terms = [weight + score for weight, score in scores if not isinstance(score, Infinite)]
        total = logspace.log_sum(namespace(*terms).asarray(terms), (0,)) if terms else -math.inf
        if is_traced(total):
            return total
        return float(total) if total > -math.inf else impossible_score()

    def random(self, generator: np.random.Generator) -> Any:
        return self.dists[Discrete(self.ps).random(generator)].random(generator)

    def mean(self) -> Any:
        return expectation(Discrete(self.ps), lambda i: expectation(self.dists[i]))

    def finite(self) -> Finite | None:
        if any(dist.finite() is None for dist in self.dists):
            return None
        parts = [(weight, as_finite(dist).outcomes()) for weight, dist in self._components()]
        scores = [weight + outcomes.scores for weight, outcomes in parts]
        values = [value for _, outcomes in parts for value in outcomes.values]
        return Marginal(merge_equal(values, namespace(*scores).concatenate(scores)))

    def support(self) -> list[Any]:
        finite = self.finite()
        return super().support() if finite is None else finite.support()

    def space(self) -> object:
        return Mixture, *(d.space() if isinstance(d, Parametric) else type(d) for d in self.dists)

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        dist = self.dists[generator.integers(len(self.dists))]
        can_step = self.is_continuous and isinstance(dist, Parametric)
        return dist.nudge(value, size, generator) if can_step else value  # type: ignore[attr-defined]

    def to_numpyro(self) -> Any:
        choice = numpyro_dist.CategoricalLogits(
            Discrete(self.ps).option_scores(), validate_args=False
        )
        return numpyro_dist.MixtureGeneral(choice, [dist.to_numpyro() for dist in self.dists])
