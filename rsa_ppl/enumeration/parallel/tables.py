"""A function on all combinations of some lists of arguments, in one parallel run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.foreign import as_finite
from rsa_ppl.core.query import Query
from rsa_ppl.core.tracing import Array
from rsa_ppl.core.values import copy_value, union_of
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Dim,
    check_size,
    gather,
    laid_out,
)
from rsa_ppl.enumeration.parallel.inference import or_give_up
from rsa_ppl.enumeration.parallel.language.calls import call
from rsa_ppl.enumeration.parallel.rules.distributions import lookup
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.values.conversion import as_floats, as_table
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import Table


class Results:
    """What the function returned for each combination."""

    def __init__(self, run: Run, value: Any, dims: list[Dim]) -> None:
        self._run, self._value, self._dims = run, value, dims

    def numbers(self) -> Array:
        return _array(self._value, self._dims)

    def probabilities(self, outcomes: list[Any], log: bool) -> Array:
        dim = Dim(len(outcomes))
        return _array(lookup(self._run, self._value, _axis(dim, outcomes), log), [*self._dims, dim])

    def outcomes(self) -> list[Any]:
        """The supports of the distributions, one after the other, without repeats."""
        value, dims = self._value, self._dims
        if type(value) is not Dists:
            found = as_table(value)
            order = dict.fromkeys(np.ravel(laid_out(found.index, dims)).tolist())
            return union_of(as_finite(found.values[at]).support() for at in order)
        flat = value.flat()
        impossible, axes = flat.log_probs().impossible(), (*dims, flat.dim)
        ranks = laid_out(gather(flat.ranks(), value.index), axes).reshape(-1, flat.dim.size)
        possible = np.ones((1, flat.dim.size), bool)
        if impossible:
            possible = ~laid_out(gather(impossible, value.index), axes).reshape(ranks.shape)
        occurring = np.flatnonzero(possible.any(0))
        first_rows = possible.argmax(0)[occurring]
        keys = sorted(zip(first_rows.tolist(), ranks[first_rows, occurring].tolist(), occurring))
        return copy_value([flat.values[int(at)] for _, _, at in keys])


def _array(value: Any, dims: list[Dim]) -> Array:
    numbers = as_floats(value)
    if numbers is None:
        raise StepAside("does not return a number")
    check_size(dims)
    data = laid_out(numbers, dims)
    return np.array(data, order="C") if isinstance(data, (np.ndarray, np.generic)) else data


def _axis(dim: Dim, values: list[Any]) -> Any:
    return Table(Counting(dim), values, distinct=True) if len(values) > 1 else values[0]


def read_in_parallel(
    query: Query,
    function: Callable[..., Any],
    axes: list[list[Any]],
    parameters: dict[str, Any],
    read: Callable[[Results], Any],
) -> Any:
    def compute() -> Any:
        dims = [Dim.along(axis) for axis in axes]
        args = [_axis(dim, axis) for dim, axis in zip(dims, axes)]
        with Run(query, None, infers=False) as run:
            return read(Results(run, call(run, function, args, parameters), dims))

    return or_give_up(query, function, compute, axes, parameters)
