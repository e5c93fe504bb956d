"""Truth values, and values that depend on which branch a world took."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core.limits import limits
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Grid, cells, combine
from rsa_ppl.enumeration.parallel.arrays.grouping import distinct_rows
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.language.tabulation import apply
from rsa_ppl.enumeration.parallel.run import UNREACHED, Run, negated
from rsa_ppl.enumeration.parallel.signals import Abandon, NoWorldHere
from rsa_ppl.enumeration.parallel.values.conversion import as_numbers, merge, merge_numbers
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import Cases, Lifted, Numbers, Struct, Table, moved

ALWAYS_TRUE = (Struct, Closure, Dists)

_TOO_MANY_AXES = 4
_WORTH_COMPACTING = 256
_ARRAYS_OF_TOTALS = 8


def truth(run: Run, value: Any) -> bool | Grid:
    """The worlds in which `value` is true; a plain bool if they all agree."""
    kind = type(value)
    if kind is bool:
        return value
    if kind in ALWAYS_TRUE:
        return True
    if not isinstance(value, Lifted) and not (is_traced(value) and value.ndim == 0):
        return bool(value)
    numbers = as_numbers(value)
    if numbers is None:
        if kind is Cases:
            return truth(run, by_cases(run, value, lambda case: as_value(truth(run, case))))
        return truth(run, apply(run, bool, value))
    mask = numbers.data if numbers.data.dtype == bool else numbers.data != 0
    if not is_traced(mask):
        count = np.count_nonzero(mask)
        if count in (0, mask.size):
            return bool(count)
    return Grid(numbers.dims, mask)


def as_value(test: bool | Grid) -> Any:
    return test if isinstance(test, bool) else Numbers(test.dims, test.data, bool).simplified()


def opposite(test: bool | Grid) -> bool | Grid:
    return not test if isinstance(test, bool) else negated(test)


def select(run: Run, mask: Grid, if_true: Any, if_false: Any) -> Any:
    if if_true is UNREACHED and if_false is UNREACHED:
        raise NoWorldHere
    if if_true is UNREACHED or if_false is UNREACHED or if_true is if_false:
        return if_false if if_true is UNREACHED else if_true
    if is_traced(mask.data):
        numbers = merge_numbers(mask, [as_numbers(if_false), as_numbers(if_true)])
        if numbers is not None:
            return numbers.simplified()
        mask = _as_draw(run, mask)
    return merge(mask, [if_false, if_true])


def _as_draw(run: Run, mask: Grid) -> Grid:
    """A traced test as a draw that is certain to agree with it, so that both sides are known."""
    dim = Dim(2)
    scores = combine(lambda m, side: jnp.where(m == (side == 0), 0.0, -np.inf), mask, Counting(dim))
    positions = run.choose(dim, Scores(scores.dims, scores.data))
    return Grid(positions.dims, positions.data == 0)


def compacted(run: Run, value: Any) -> Any:
    """A running total or state as one draw that is certain to equal it.

    A count of 200 flips then has one axis of 201 values, and the flips are summed out in turn.
    """
    grid = value.index if type(value) is Table else value
    if type(value) not in (Numbers, Table) or len(grid.dims) < _TOO_MANY_AXES:
        return value
    if not run.infers or is_traced(grid.data):
        return value
    rows = distinct_rows(value.codes(by_content=False))
    size = cells(grid.dims)
    if (
        2 * rows.dim.size > size
        or not _WORTH_COMPACTING <= size * rows.dim.size <= limits.max_cells / 4
    ):
        return value
    run.cells_of_totals += size * rows.dim.size
    if run.cells_of_totals > _ARRAYS_OF_TOTALS * limits.max_cells:  # They all stay until the end.
        raise Abandon("keeps a running total that takes too many values for too long")
    scores = combine(lambda a, b: np.where(a == b, 0.0, -np.inf), rows.index, Counting(rows.dim))
    positions = run.choose(rows.dim, Scores(scores.dims, scores.data))
    return moved(value.moved(rows.examples), {rows.dim: positions})


def branch(
    run: Run, test: bool | Grid, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    if isinstance(test, bool):
        return then() if test else otherwise()
    return select(run, test, run.under(test, then), run.under(negated(test), otherwise))


def by_cases(run: Run, value: Cases | Table, compute: Callable[[Any], Any]) -> Any:
    """`compute` on each alternative of `value`, for the worlds that have it."""
    selector, options = (
        (value.selector, value.options) if isinstance(value, Cases) else (value.index, value.values)
    )
    results = [
        run.under(Grid(selector.dims, selector.data == at), lambda o=option: compute(o))  # type: ignore[misc]
        for at, option in enumerate(options)
    ]
    stand_in = next((result for result in results if result is not UNREACHED), UNREACHED)
    if stand_in is UNREACHED:
        raise NoWorldHere
    return merge(selector, [stand_in if result is UNREACHED else result for result in results])
