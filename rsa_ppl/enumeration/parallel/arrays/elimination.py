"""Variable elimination: sums a product of small arrays without ever building the whole of it.

One routine serves three questions: the weight of an outcome, whether a world is possible, and which
world comes first.
"""

import heapq
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.enumeration.parallel.arrays import scores
from rsa_ppl.enumeration.parallel.arrays.forms import LOG_SMALLEST
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Dim,
    Grid,
    arranged,
    axes_of,
    cells,
    combine,
    in_order,
    laid_out,
    shape_of,
    union,
    without,
)
from rsa_ppl.enumeration.parallel.arrays.scores import Scores

G = TypeVar("G", bound=Grid)
Contract = Callable[[list[G], set[Dim]], G]

_ALL_AT_ONCE = 512
_WORTH_A_MATRIX_PRODUCT = 50_000


def eliminate(factors: Sequence[G], keep: Collection[Dim], contract: Contract[G]) -> list[G]:
    """Factors on the kept axes alone. Each step takes the axis whose product is smallest."""
    holders: dict[Dim, set[int]] = {}
    for number, factor in enumerate(factors):
        for dim in factor.dims:
            holders.setdefault(dim, set()).add(number)
    pending = {dim for dim in holders if dim not in keep}
    if not pending:
        return list(factors)
    is_traced = any(getattr(factor, "traced", False) for factor in factors)
    if len(holders) < 10 and cells(holders) <= _ALL_AT_ONCE and not is_traced:
        return [contract(list(factors), pending)]
    left = dict(enumerate(factors))

    def span(dim: Dim) -> set[Dim]:
        return {other for number in holders[dim] for other in left[number].dims}

    heap = [(cells(span(dim)), dim.serial, dim) for dim in pending]
    heapq.heapify(heap)
    while heap:
        cost, _, dim = heapq.heappop(heap)
        if dim not in pending:
            continue
        spanned = span(dim)
        if cells(spanned) > cost:
            heapq.heappush(heap, (cells(spanned), dim.serial, dim))
            continue
        # Axes that reach no further than this product go in the same step.
        dropped = {d for d in spanned & pending if d is dim or _within(d, spanned, holders, left)}
        numbers = set().union(*[holders[d] for d in dropped])
        first = min(numbers)
        left[first] = contract([left.pop(number) for number in sorted(numbers)], dropped)
        pending -= dropped
        for other in spanned - dropped:
            holders[other] -= numbers
            holders[other].add(first)
    return list(left.values())


def _within(dim: Dim, spanned: set[Dim], holders: dict[Dim, set[int]], left: dict[int, G]) -> bool:
    return all(spanned.issuperset(left[number].dims) for number in holders[dim])


def _smallest_first(factors: Iterable[G]) -> list[G]:
    # Known numbers before traced ones, so that JAX sees them as a single constant.
    return sorted(
        factors, key=lambda factor: (getattr(factor, "traced", False), cells(factor.dims))
    )


def product(factors: Iterable[Scores]) -> Scores:
    ordered = _smallest_first(factors)
    return reduce(scores.add, ordered) if ordered else Scores((), np.float64(0.0))


def sum_product(factors: list[Scores], dropped: set[Dim]) -> Scores:
    if len(factors) > 1:
        *others, largest = sorted(factors, key=lambda factor: cells(factor.dims))
        whole = cells({dim for factor in factors for dim in factor.dims})
        if whole > max(_WORTH_A_MATRIX_PRODUCT, 4 * cells(largest.dims)):
            result = _matrix_product(others, largest, dropped)
            if result is not None:
                return result
    if len(dropped) > 2 and cells(dropped) >= _ALL_AT_ONCE and any(f.traced for f in factors):
        return _sum_along_one_axis(factors, dropped)
    return scores.sum_out(product(factors), dropped)


def _sum_along_one_axis(factors: list[Scores], dropped: set[Dim]) -> Scores:
    """The same sum with the dropped axes joined, since XLA is slow on many short ones."""
    dims, joined = in_order(dropped), Dim(cells(dropped))

    def reshaped(grid: Grid) -> Grid:
        rest = without(grid.dims, dropped)
        if rest == grid.dims:
            return grid
        data = laid_out(grid, (*rest, *dims)).reshape(shape_of((*rest, joined)))
        return arranged(data, (*rest, joined))

    within = [factor for factor in factors if dropped.issuperset(factor.dims)]
    others = [factor for factor in factors if factor not in within]
    parts = [factor.changed(reshaped) for factor in (product(within), *others)]
    return scores.sum_out(product(parts), {joined})


def _matrix_product(others: list[Scores], largest: Scores, dropped: set[Dim]) -> Scores | None:
    """The same sum in linear space, by BLAS, if no term can underflow there."""
    if any(factor.traced for factor in (*others, largest)):
        return None
    inside = [factor for factor in others if set(factor.dims) <= set(largest.dims)]
    for factor in (*others, largest):
        factor.spare = False  # The caller needs them again if a term underflows.
    pair = product([largest, *inside]), product(f for f in others if f not in inside)
    labels = {dim: label for label, dim in enumerate({*pair[0].dims, *pair[1].dims})}
    kept = union(*[without(side.dims, dropped) for side in pair])
    operands: list[Any] = []
    shifts, lowest = [], 0.0
    for side in pair:
        axes = axes_of(side.dims, dropped)
        shift = logspace.peak(side.data, axes)
        shifted = side.data - shift
        lowest += shifted.min(initial=0.0, where=shifted > -np.inf)
        operands += np.exp(shifted), [labels[dim] for dim in side.dims]
        shifts.append(Scores(without(side.dims, dropped), shift.squeeze(axes)))
    if lowest < LOG_SMALLEST:
        return None
    total = np.einsum(*operands, [labels[dim] for dim in kept], optimize=True)
    return product([Scores(kept, arranged(logspace.log(total), kept).data), *shifts])


def _semiring(times: np.ufunc, plus: np.ufunc) -> Contract[Grid]:
    def contract(factors: list[Grid], dropped: set[Dim]) -> Grid:
        whole = reduce(lambda a, b: combine(times, a, b), _smallest_first(factors))
        axes = axes_of(whole.dims, dropped)
        return Grid(without(whole.dims, dropped), plus.reduce(whole.data, axes)) if axes else whole

    return contract


any_all = _semiring(np.logical_and, np.logical_or)
min_sum = _semiring(np.add, np.minimum)


def satisfiable(masks: Sequence[Grid], keep: Collection[Dim]) -> Grid:
    """For which positions on the kept axes some world satisfies all the masks."""
    return any_all(eliminate(masks, keep, any_all), set())
