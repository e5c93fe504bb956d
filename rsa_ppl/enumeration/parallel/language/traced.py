"""Arithmetic on tracers whose gradient stays finite where a world is impossible or ignored."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from rsa_ppl.core.tracing import Array, constant, is_traced, namespace
from rsa_ppl.enumeration.parallel.arrays.estimates import Estimate
from rsa_ppl.enumeration.parallel.arrays.grid import stretch, union
from rsa_ppl.enumeration.parallel.arrays.scores import either
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.values.conversion import KINDS, infinities
from rsa_ppl.enumeration.parallel.values.lifted import Numbers


def _finite_part(x: Array) -> Array:
    return namespace(x).where(namespace(x).isfinite(x), x, 0.0)


@jax.custom_jvp
def _multiply(a: Array, b: Array) -> Array:
    return a * b


def _multiply_jvp(primals: tuple[Array, Array], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    # `alpha * -inf` gets no weight, and zero times its infinite derivative would be NaN.
    pairs = zip(tangents, reversed(primals))
    terms = [t * _finite_part(other) for t, other in pairs if type(t) is not SymbolicZero]
    return _multiply(*primals), sum(terms[1:], terms[0])


_multiply.defjvp(_multiply_jvp, symbolic_zeros=True)


def multiply(a: Array, b: Array) -> Array:
    known = b if is_traced(a) else a
    if not is_traced(known) and np.isfinite(known).all():
        return a * b
    return _multiply(a, b) if a.dtype.kind == b.dtype.kind == "f" else a * b


def flat_at(singular: Array, function: Callable[..., Array], x: Array, *others: Array) -> Array:
    """`function(x, *others)`, with no gradient where `singular` holds."""
    if not is_traced(singular) and not singular.any():
        return function(x, *others)
    regular = function(namespace(singular, x).where(singular, 1, x), *others)
    return jnp.where(singular, jax.lax.stop_gradient(function(x, *others)), regular)


def _where_defined(run: Run, function: Callable[..., Array], *args: Array) -> Array:
    """Both sides of a traced `if` run, and a NaN in the other must not reach a gradient."""
    result = function(*args)
    if run.guard.traced is None:
        return result
    undefined = ~jnp.isfinite(result)
    regular = function(*[jnp.where(undefined, jax.lax.stop_gradient(x), x) for x in args])
    return jnp.where(undefined, jax.lax.stop_gradient(result), regular)


def _divide(a: Array, b: Array) -> Array:
    if not is_traced(b):
        return a / b if b.all() else flat_at(b == 0, lambda b, a: a / b, b, a)
    return multiply(a.astype(float), flat_at(b == 0, lambda b: 1 / b, b))


def _power(a: Array, b: Array) -> Array:
    return flat_at(a == 0, operator.pow, a, b)


_CAREFUL = {operator.mul: multiply, operator.truediv: _divide, operator.pow: _power}
_KEEP_INFINITY = (operator.add, operator.sub, operator.mul)
_LOGICAL = (operator.and_, operator.or_, operator.xor)


def binary(run: Run, operation: Callable[[Any, Any], Any], x: Numbers, y: Numbers) -> Any:
    dims = union(x.dims, y.dims)
    a, b = (constant(_counted(side.on(dims), operation)) for side in (x, y))
    function = _CAREFUL.get(operation, operation)
    data = _where_defined(run, function, a, b) if operation is operator.pow else function(a, b)
    data, void = stretch(data, dims), None
    if operation in _KEEP_INFINITY:
        void = either(infinities(x), infinities(y))
    elif operation is operator.truediv:
        void = infinities(x)
    result = Numbers(dims, data, KINDS[data.dtype.kind], void)
    if operation is operator.mul:
        result.estimate = Estimate.of_product(x, y) or Estimate.of_product(y, x)
    return result.simplified()


def _counted(data: Array, operation: Any) -> Array:
    """In Python a bool is 0 or 1, where JAX would take `+` for `or`."""
    return data.astype(int) if data.dtype.kind == "b" and operation not in _LOGICAL else data


def elementwise(run: Run, function: Callable[..., Array], x: Numbers, *others: Numbers) -> Any:
    """A function of `jax.numpy`."""
    dims = union(x.dims, *[other.dims for other in others])
    data = x.on(dims)
    if function in (jnp.log, jnp.log2, jnp.log10, jnp.sqrt):
        result = flat_at(data <= 0, function, data)
    elif function in (jnp.power, jnp.pow):
        result = _where_defined(run, _power, data.astype(float), others[0].on(dims))
    else:
        result = _where_defined(run, function, data, *[other.on(dims) for other in others])
    void = x.void if function in (jnp.abs, jnp.fabs) else None
    return Numbers(dims, result, KINDS[result.dtype.kind], void).simplified()
