"""Sums discrete parameters out of the likelihood, and draws them again afterwards.

A discrete parameter is *shared* by all trials, or each *group* (a label of a `per` column) has its
own. Arrays run over combinations of the shared ones, combinations of the own ones, and groups.
"""

import functools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.errors import LimitError, ModelError
from rsa_ppl.core.tracing import Array

MAX_COMBINATIONS = 10_000


class Member(NamedTuple):
    """How a task takes part."""

    variants: np.ndarray
    """Its agent's variant, with an axis for each discrete parameter."""
    groups: np.ndarray
    """The group of each condition. A task that has none forms one more group."""


class Mixture:
    def __init__(self, priors: Mapping[str, Finite], columns: Mapping[str, Hashable]) -> None:
        self.shared = [name for name in priors if name not in columns]
        self.own = [name for name in priors if name in columns]
        if len({columns[name] for name in self.own}) > 1:
            raise ModelError(
                f"The discrete parameters {', '.join(self.own)} vary with different columns, so "
                "they cannot be summed out. Keep them to one column."
            )
        self._kept = {name: priors[name].possible_options() for name in self.shared + self.own}
        self.options = {n: [priors[n].option(i) for i in kept] for n, kept in self._kept.items()}
        self._shape = math.prod(self._sizes(self.shared)), math.prod(self._sizes(self.own))
        if math.prod(self._shape) > MAX_COMBINATIONS:
            raise LimitError(
                f"The discrete parameters have {math.prod(self._shape):,} combinations, and "
                f"{MAX_COMBINATIONS:,} is the most. Use coarser grids or continuous priors."
            )

    def _sizes(self, names: list[str]) -> list[int]:
        return [len(self.options[name]) for name in names]

    def log_priors(self, priors: Mapping[str, Finite]) -> tuple[Array, Array]:
        """The prior of each shared combination and of each own one."""

        def joint(names: list[str]) -> Array:
            scores = [priors[name].option_scores()[self._kept[name]] for name in names]
            return functools.reduce(lambda a, b: (a[:, None] + b).ravel(), scores, np.zeros(1))

        return joint(self.shared), joint(self.own)

    def sum_out(
        self,
        log_priors: tuple[Array, Array],
        likelihoods: Sequence[Array],
        members: Sequence[Member],
        groups: int,
    ) -> tuple[Array, Any]:
        """The log likelihood, and the weights for `choose`, from those by variant and condition."""
        if not self.options:
            return sum(each.sum() for each in likelihoods), ()
        own = log_priors[1][None, :, None]
        for likelihood, member in zip(likelihoods, members):
            by_group = jax.ops.segment_sum(likelihood.T, member.groups, groups + 1).T
            own = own + by_group[member.variants.reshape(self._shape)]
        shared = log_priors[0] + logspace.log_sum(own, (1,)).sum(1)
        return logspace.log_sum(shared, (0,)), (shared, own)

    def choose(
        self, weights: Any, members: Sequence[Member], generator: np.random.Generator | None
    ) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """For each of a batch of draws, the position of each parameter's value and each task's
        variant by condition. Without a generator, the most probable ones."""

        def pick(scores: np.ndarray) -> np.ndarray:
            return (scores + (generator.gumbel(size=scores.shape) if generator else 0)).argmax(1)

        shared = pick(weights[0])
        own = pick(weights[1][np.arange(len(shared)), shared])
        positions: dict[str, Any] = {}
        for names, chosen in ((self.shared, shared), (self.own, own[:, :-1])):
            if names:
                positions.update(zip(names, np.unravel_index(chosen, self._sizes(names))))
        return positions, [
            member.variants.reshape(self._shape)[shared[:, None], own[:, member.groups]]
            for member in members
        ]
