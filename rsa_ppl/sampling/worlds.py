"""Random worlds: a model run once, with every draw answered by a random value."""

import bisect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.discrete import Binomial, Categorical
from rsa_ppl.core.distribution import Distribution, Finite
from rsa_ppl.core.errors import LimitError
from rsa_ppl.core.evidence import valid_score
from rsa_ppl.core.foreign import FromNumPyro
from rsa_ppl.core.world import Impossible
from rsa_ppl.enumeration.replay import Replay

_DRAWS_PER_WORLD = 1_000_000


def is_listed(dist: Distribution) -> bool:
    """Whether a draw picks a position among options. A Binomial may have too many to list."""
    return isinstance(dist, Finite) and not isinstance(dist, Binomial)


def random_position(dist: Finite, generator: np.random.Generator) -> int:
    if not isinstance(dist, Categorical):
        cumulative = np.exp(dist.option_scores()).cumsum()
    elif dist.ps is None:  # Plain Python is several times faster than NumPy on short lists.
        size = len(dist.vs)
        return int(generator.random() * size if size < 2**20 else generator.integers(size))
    else:
        cumulative = list(itertools.accumulate(dist.ps))
    point = generator.random() * cumulative[-1]
    if not 1e-300 < cumulative[-1] < math.inf:  # Weights at the very ends of the floats.
        cumulative = np.exp(dist.option_scores()).cumsum()
        point = generator.random() * cumulative[-1]
    return bisect.bisect_right(cumulative, point)


def position_score(dist: Finite, position: int) -> float:
    if not 0 <= position < len(dist.options()):
        return -math.inf
    if isinstance(dist, Categorical):
        if dist.ps is None:
            return -math.log(len(dist.vs))
        if (share := dist.ps[position] / sum(dist.ps)) > 0:
            return math.log(share)
    return float(dist.option_scores()[position])


class RandomWorld(Replay):
    """Draws from the prior. After `run`, `score` is the log weight of the evidence alone."""

    def __init__(self, generator: np.random.Generator) -> None:
        super().__init__()
        self.generator = generator

    def draw(self, dist: Distribution) -> Any:
        if not self.possible:
            raise Impossible
        if len(self.drawn) >= _DRAWS_PER_WORLD:
            self._refuse(
                LimitError(
                    f"One world makes more than {_DRAWS_PER_WORLD:,} draws. Does a loop never end?"
                )
            )
        value = self.answer(dist)
        self.drawn.append(value)
        return value

    def answer(self, dist: Any) -> Any:
        if is_listed(dist):
            return dist.option(random_position(dist, self.generator))
        return dist.random(self.generator)

    def process_site(self, message: dict[str, Any]) -> None:
        if message["value"] is not None:
            return super().process_site(message)
        site, shape = message["fn"], message["kwargs"].get("sample_shape", ())
        dist = FromNumPyro(site.expand_by(shape) if shape else site)
        message["value"] = self.draw(dist)
        if message["scale"] is not None:
            self._add(valid_score((message["scale"] - 1) * dist.score(message["value"])))


class UnweightedWorld(RandomWorld):
    """Keeps the weight of the evidence, but runs on where that rules the world out."""

    def run(self, model: Callable[[], Any]) -> Any:
        self.weighed = False
        return super().run(model)

    def _add(self, score: Any) -> None:
        self.weighed = self.weighed or score != 0
        self.score += score
