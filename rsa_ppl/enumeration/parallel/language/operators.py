"""Operators. They use arrays only where those give what Python would, and a table elsewhere.

NumPy makes `True + True` True, wraps `2**80` and lets `1 / 0` pass.
"""

import enum
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.tracing import Infinite, is_traced
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.arrays.forms import Sparse
from rsa_ppl.enumeration.parallel.arrays.grid import Dims, Grid, cells, combine, union
from rsa_ppl.enumeration.parallel.arrays.scores import LARGE
from rsa_ppl.enumeration.parallel.language import traced
from rsa_ppl.enumeration.parallel.language.branching import by_cases
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.language.tabulation import apply, operate
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.values.conversion import (
    EXACT_INTEGERS,
    as_floats,
    as_numbers,
    infinities,
)
from rsa_ppl.enumeration.parallel.values.lifted import Cases, Lifted, Numbers, Struct, Table, struct

Operation = Callable[[Any, Any], Any]

FEW_CELLS = 4096
"""Up to this size `math` and `**` run in Python, whose last digit NumPy does not always match."""

_COMPARISONS = {operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne}
_RING = {operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply}
_DIVISIONS = {operator.truediv, operator.floordiv, operator.mod}
_LOGICAL = {operator.and_, operator.or_, operator.xor}
_MAY_NOT_END = {operator.pow, operator.lshift, operator.mul}


def needs_lifting(value: Any) -> bool:
    return type(value) not in ATOMS and (isinstance(value, (Lifted, Infinite)) or is_traced(value))


def binary(run: Run, operation: Operation, a: Any, b: Any, spare: tuple[Any, ...] = ()) -> Any:
    """`operation(a, b)`. The arrays of `spare` operands are not needed afterwards."""
    if not needs_lifting(a) and not needs_lifting(b):
        return operate(run, operation, a, b)
    x = as_numbers(a)
    y = x and as_numbers(b)
    if x and y:
        if (x.form or y.form) and (sparse := _on_sparse(operation, x, y)):
            return sparse
        if is_traced(x.data) or is_traced(y.data):
            return traced.binary(run, operation, x, y)
        result = _on_arrays(run, operation, x, y, spare)
        if result is not None:
            return result.simplified()
    if operation is operator.add and (joined := _concatenation(a, b)):
        return joined
    if type(a) is Cases:
        return by_cases(run, a, lambda case: binary(run, operation, case, b))
    if type(b) is Cases:
        return by_cases(run, b, lambda case: binary(run, operation, a, case))
    if run.query.trace is not None and (x := as_floats(a)) and (y := as_floats(b)):
        if is_traced(x.data) or is_traced(y.data):
            return traced.binary(run, operation, x, y)
    if operation is operator.mul and all(isinstance(s, (np.ndarray, jax.Array)) for s in (a, b)):
        return traced.multiply(a, b)  # A whole matrix of scores, times a traced alpha.
    return apply(run, operation, a, b, only_live=operation in _MAY_NOT_END)


def _on_sparse(operation: Operation, x: Numbers, y: Numbers) -> Numbers | None:
    """Arithmetic that leaves the infinite entries of a sparse array infinite."""
    sparse, other = (x, y) if type(x.form) is Sparse else (y, x)
    form = sparse.form
    if type(form) is not Sparse or operation not in _RING or not set(other.dims) <= set(form.axes):
        return None
    if other.form or other.kind not in (float, int) or infinities(other):
        return None
    if operation is operator.mul and other.dims:
        return None

    def apply_to(own: Any, others: Any) -> Any:
        return operation(own, others) if sparse is x else operation(others, own)

    scale = jax.lax.stop_gradient(other.data) if other.traced else other.data
    fill = apply_to(form.fill, scale if operation is operator.mul else 0.0)
    return Numbers.of(sparse.dims, form.combined(apply_to, other)._replace(fill=fill))


def _concatenation(a: Any, b: Any) -> Any:
    kinds = [side.kind if type(side) is Struct else type(side) for side in (a, b)]
    if kinds[0] is kinds[1] and kinds[0] in (list, tuple):
        first, second = (side.items if type(side) is Struct else side for side in (a, b))
        return struct(kinds[0], [*first, *second])
    return None


def _on_arrays(
    run: Run, operation: Operation, x: Numbers, y: Numbers, spare: tuple[Any, ...]
) -> Numbers | None:
    dims = union(x.dims, y.dims)
    a, b = x.on(dims), y.on(dims)
    if issubclass(x.kind, np.generic) or issubclass(y.kind, np.generic):
        if operation not in (*_RING, *_COMPARISONS, *_DIVISIONS, *_LOGICAL):
            return None
        if (x.whole or y.whole) and np.float64 not in (x.kind, y.kind):
            return None
        data = operation(a, b)
        return (
            Numbers(dims, data, data.dtype.type)
            if data.dtype.itemsize == 8 or (data.dtype == bool)
            else None
        )
    if operation in _COMPARISONS:
        return Numbers(dims, operation(a, b), bool)
    if operation in _LOGICAL:
        kind = bool if x.kind is y.kind is bool else int
        return None if float in (x.kind, y.kind) else Numbers(dims, operation(a, b), kind)
    a, b = (side.astype(np.int64) if side.dtype == bool else side for side in (a, b))
    if operation in _DIVISIONS and not b.all():
        run.fail(Grid(y.dims, y.data == 0), "divides by zero")
        b = np.where(b == 0, 1, b)
    is_float = operation is operator.truediv or _is_float(x) or _is_float(y)
    if operation in _RING and is_float:
        return Numbers(dims, _RING[operation](a, b, out=_spare_array(spare, dims)))
    if operation in _DIVISIONS and is_float:
        return Numbers(dims, operation(a, b))
    if operation in _RING or operation in _DIVISIONS:
        return _partly_whole(operation, x, y, a, b, dims)
    if operation is operator.pow and is_float and cells(dims) > FEW_CELLS:
        data = np.power(a, b, dtype=float)
        return Numbers(dims, data) if np.isfinite(data).all() else None
    return None


def _is_float(numbers: Numbers) -> bool:
    return numbers.kind is float and numbers.whole is None


def _spare_array(spare: tuple[Any, ...], dims: Dims) -> np.ndarray | None:
    if spare and cells(dims) >= LARGE:
        for value in spare:
            if value.dims == dims and value.form is None and value.data.dtype == float:
                return value.data
    return None


def _partly_whole(
    operation: Operation, x: Numbers, y: Numbers, a: Any, b: Any, dims: Dims
) -> Numbers | None:
    """Arithmetic that gives an `int` in some worlds or all, if that cannot overflow."""
    if operation in _RING:
        sizes = [float(np.abs(side).max(where=np.isfinite(side), initial=0)) for side in (a, b)]
        if (sizes[0] * sizes[1] if operation is operator.mul else sum(sizes)) >= EXACT_INTEGERS:
            return None
    if x.whole is None and y.whole is None:
        return Numbers(dims, operation(a, b), int)
    whole = combine(np.logical_and, x.whole, y.whole) if x.whole and y.whole else x.whole or y.whole
    data = operation(a, b)
    return Numbers(dims, np.where(whole.on(dims), data + 0.0, data), whole=whole)  # type: ignore[union-attr]


def unary(run: Run, operation: Callable[[Any], Any], value: Any) -> Any:
    """`-`, `+`, `~` and `abs`."""
    if not isinstance(value, Lifted):
        return operate(run, operation, value)
    x = as_numbers(value)
    if x and x.kind in (float, int, np.float64) and x.whole is None:
        if operation is not operator.invert:
            return Numbers(x.dims, operation(x.data), x.kind, x.void)
    return apply(run, operation, value)


def identical(run: Run, a: Any, b: Any) -> Any:
    """`a is b`, where the arrays keep what decides it."""
    if not isinstance(a, Lifted) and not isinstance(b, Lifted):
        for one, other in ((a, b), (b, a)):
            if is_traced(one) and type(other) is bool and one.dtype == bool:
                return one == other
        return a is b
    if not _keeps_identity(a) and not _keeps_identity(b):
        raise StepAside("compares containers or numbers with `is`")
    for one, other in ((a, b), (b, a)):
        if type(one) is Cases:
            return by_cases(run, one, lambda case, other=other: identical(run, case, other))  # type: ignore[misc]
        if type(one) is Closure and type(other) is FunctionType:
            break  # It may have been handed to ordinary code, and have come back.
        if isinstance(one, Lifted) and type(one) is not Table and not isinstance(other, Lifted):
            if type(one) is not Numbers or one.kind is not bool or type(other) is not bool:
                return False
            return binary(run, operator.eq, one, other)
    return apply(run, operator.is_, a, b)


def _keeps_identity(value: Any) -> bool:
    if isinstance(value, Lifted):
        return type(value) is Table and all(map(_keeps_identity, value.values))
    if value is None or isinstance(value, (bool, enum.Enum, type)):
        return True
    return type(value).__eq__ is object.__eq__


def contains(run: Run, container: Any, item: Any) -> Any:
    if type(container) is Struct and container.keys is not None:
        container = dict.fromkeys(container.keys)
    if hasattr(container, "__next__"):
        raise StepAside("reads an iterator")
    if not isinstance(container, Lifted) and not isinstance(item, Lifted):
        return operate(run, operator.contains, container, item)
    return apply(run, operator.contains, container, item)
