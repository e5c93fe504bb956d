"""The NumPyro sites of a parallel run."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.sites import Choice, Weight
from rsa_ppl.core.tracing import Array
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Dim,
    Dims,
    Grid,
    gather,
    laid_out,
    shape_of,
    without,
)
from rsa_ppl.enumeration.parallel.arrays.scores import Scores


class _Site:
    scores: Scores | None
    _possible: Any = ...

    def possible(self) -> Grid | None:
        """The worlds that this site does not rule out; None if that is all of them."""
        if self._possible is ...:
            impossible = self.scores and self.scores.impossible()
            self._possible = impossible and Grid(impossible.dims, ~impossible.data)
        return self._possible


class FactorSite(_Site, Weight):
    scores: Scores

    def __init__(self, scores: Scores) -> None:
        self.scores, self.dims = scores, scores.dims

    @property
    def log_factor(self) -> Array:  # type: ignore[override]
        return self.scores.data

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return shape_of(self.dims)


class DrawSite(_Site, Choice):
    """A draw on its own axis. Without `scores`, each option has weight `1 / full_size`."""

    def __init__(
        self,
        dim: Dim,
        scores: Scores | None,
        rank: Callable[[], Grid] | None,
        place: tuple[str, int],
    ) -> None:
        self.dim, self.scores, self.rank, self.place = dim, scores, rank, place
        self.size = self.full_size = dim.size
        self.parents: Dims = without(scores.dims, (dim,)) if scores else ()
        self.dims = (dim, *self.parents)
        self._batch_shape = shape_of(self.parents)

    @property
    def logits(self) -> Array:
        if self.scores is None:
            return np.full(self.size, -math.log(self.full_size))
        return laid_out(self.scores, (*self.parents, self.dim))

    def only_position(self) -> dict[Dim, Grid]:
        return {self.dim: Grid((), np.intp(0))}

    def restricted(self, part: range) -> tuple["DrawSite", Grid]:
        """This draw with only some options, at their old weights, and their old positions."""
        dim, rank = Dim(len(part)), self.rank
        index = {self.dim: Grid((dim,), np.array(part))}
        scores = self.scores and self.scores.at(index)
        site = DrawSite(dim, scores, rank and (lambda: gather(rank(), index)), self.place)
        site.full_size = self.size
        return site, index[self.dim]


def annotated(trace: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Names each site's axes after the draws, as NumPyro's own enumerating `trace` does."""
    names = {m["fn"].dim: name for name, m in trace.items() if type(m["fn"]) is DrawSite}
    for message in trace.values():
        dims = message["fn"].dims
        named = {at - len(dims): names.get(d, f"given_{d.serial}") for at, d in enumerate(dims)}
        message["infer"]["dim_to_name"] = named
        message["infer"]["name_to_dim"] = {name: at for at, name in named.items()}
    return trace
