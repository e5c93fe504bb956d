"""From the trace of a parallel run to the distribution of its value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.enumeration.parallel.arrays.elimination import eliminate, min_sum, product, sum_product
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Dims, Grid, axes_of
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.signals import Abandon
from rsa_ppl.enumeration.parallel.sites import DrawSite
from rsa_ppl.enumeration.parallel.values.batch import Batch, from_weights
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import Cases, Lifted, Numbers, Struct, Table, copied


def conclude(sites: list[Any], value: Any) -> Batch:
    """Sums out the draws that `value` does not depend on, and normalises over the others."""
    check_outcome(value)
    draws = [site for site in sites if type(site) is DrawSite]
    needed = value.axes() if isinstance(value, Lifted) else set()
    over = tuple([draw.dim for draw in draws if draw.dim in needed])
    summed = {draw.dim for draw in draws} - needed
    factors = [site.scores for site in sites if site.scores is not None]
    mentioned = {dim for factor in factors for dim in factor.dims}
    constant = 0.0
    for draw in draws:
        if draw.scores is None:  # A uniform draw is a constant, less what summing it gives back.
            unused = draw.dim in summed and draw.dim not in mentioned
            constant += math.log((draw.size if unused else 1) / draw.full_size)
    rank = _ranking(sites, draws, over)  # Before the sums below overwrite any spare array.
    left = eliminate(factors, mentioned - summed, sum_product)
    apart = [factor for factor in left if needed.isdisjoint(factor.dims)]
    return from_weights(
        product(factor for factor in left if factor not in apart),
        over,
        copied(value),
        rank,
        product([Scores((), np.float64(constant)), *apart]),
    )


def check_outcome(value: Any) -> None:
    if type(value) in (Struct, Cases):
        for part in value.parts():
            check_outcome(part)
    elif isinstance(value, Lifted) and type(value) not in (Numbers, Table, Dists):
        if not callable(getattr(value, "function", None)):
            raise Abandon("returns a function or an iterator that it made")
        check_outcome(Struct(list, list(value.parts())))


def _ranking(sites: list[Any], draws: list[DrawSite], over: Dims) -> Callable[[], Grid] | None:
    """How to find the order in which a sequential run would first meet each value."""
    leading = [draw for draw in draws if draw.size > 1][: len(over)]
    if all(draw.dim is dim and draw.rank is None for draw, dim in zip(leading, over)):
        return None

    masks = [mask for site in sites if (mask := site.possible()) and mask.dims]
    own = {draw.dim for draw in draws}
    links_draws = any(len(own.intersection(mask.dims)) > 1 for mask in masks)
    if not links_draws and all(draw.rank is None for draw in draws):
        return None

    def rank() -> Grid:
        # Each draw is a digit of a world's number, and the least possible number wins.
        beyond = math.prod(draw.size for draw in draws)
        dtype = np.int64 if beyond * (len(masks) + 2) < 2**62 else object
        costs = [Grid(m.dims, np.array([beyond, 0], dtype)[m.data.astype(int)]) for m in masks]
        place = beyond
        for draw in draws:
            place //= draw.size
            digits = _digits(draw.rank(), draw.dim) if draw.rank else Counting(draw.dim)
            costs.append(Grid(digits.dims, digits.data.astype(dtype) * place))
        summed = own.difference(over)
        kept = {dim for cost in costs for dim in cost.dims} - summed
        first = min_sum([cost for cost in eliminate(costs, kept, min_sum) if cost.dims], set())
        return Grid(first.dims, np.unique(first.data, return_inverse=True)[1])

    return rank


def _digits(rank: Grid, dim: Dim) -> Grid:
    [axis] = axes_of(rank.dims, (dim,))
    return Grid(rank.dims, rank.data.argsort(axis, kind="stable").argsort(axis))
