"""Numbers under a caller's `jax.jit`, `grad` or `vmap`."""

import operator
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.extend.core import take_current_trace
from xxhash import xxh3_128

Array = Any
"""A NumPy array or scalar until a tracer touches it, and a JAX tracer from then on."""

TRACER_ERRORS = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)

_EMBEDDED_BYTES = 1024
_constants: WeakValueDictionary[Any, np.ndarray] = WeakValueDictionary()


def current_trace() -> object | None:
    """The innermost JAX transformation that is running, if any."""
    with take_current_trace() as trace:
        return None if type(trace).__name__ == "EvalTrace" else trace


def is_double_precision() -> bool:
    return jax.dtypes.canonicalize_dtype(float) == np.float64


def is_traced(value: Any) -> bool:
    return isinstance(value, Tracer)


def namespace(*arrays: Array) -> Any:
    """`jax.numpy` if any of the arrays is traced, else NumPy, which never waits for XLA."""
    for array in arrays:
        if isinstance(array, Tracer):
            return jnp
    return np


def constant(array: Array) -> Array:
    """The one object that stands for all NumPy arrays with these contents, while a trace holds it.

    JAX passes each large constant as an argument of its own, which hides from XLA that two
    queries in one `jit` share most of their work.
    """
    if type(array) is not np.ndarray:
        return array
    # Always a copy: JAX remembers an array by its address, at the first precision it was used in.
    own = np.array(array, order="C")
    if own.nbytes <= _EMBEDDED_BYTES:
        return own
    key = own.shape, own.dtype, is_double_precision(), xxh3_128(own.data).digest()
    return _constants.setdefault(key, own)


def positions(array: np.ndarray) -> np.ndarray:
    return constant(array.astype(np.int32))


def take(array: Array, places: np.ndarray, axis: int = 0) -> Array:
    """`numpy.take` for places that are in bounds and not negative."""
    if not is_traced(array):
        return array.take(places, axis, mode="clip")
    where = array.at[(slice(None),) * axis + (positions(places),)]
    return where.get(mode="promise_in_bounds", wrap_negative_indices=False)


def _infinite(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "Infinite", other: Any) -> "Infinite":
        other = other.value if isinstance(other, Infinite) else other
        if is_traced(other):
            other = jax.lax.stop_gradient(other)
        return Infinite(operation(other, self.value) if reflected else operation(self.value, other))

    return method


def _forwarded(operation: Callable[..., Any]) -> Any:
    return lambda self, *others: operation(self.value, *others)


class Infinite:
    """The score of an impossible value, as ordinary Python sees it under a trace.

    `alpha * -inf` has a NaN gradient even in a world of no weight. JAX defers to this class where
    it would not to a float, so the product can leave the gradient out.
    """

    __slots__ = ("value",)
    __array_priority__ = 1000

    def __init__(self, value: Any) -> None:
        self.value = value

    __add__ = __radd__ = _infinite(operator.add)
    __mul__ = __rmul__ = _infinite(operator.mul)
    __sub__, __rsub__ = _infinite(operator.sub), _infinite(operator.sub, reflected=True)
    __truediv__ = _infinite(operator.truediv)
    __lt__, __le__ = _forwarded(operator.lt), _forwarded(operator.le)
    __gt__, __ge__ = _forwarded(operator.gt), _forwarded(operator.ge)
    __eq__, __hash__ = _forwarded(operator.eq), _forwarded(hash)
    __float__, __repr__, __format__ = _forwarded(float), _forwarded(repr), _forwarded(format)

    def __neg__(self) -> "Infinite":
        return Infinite(-self.value)

    def __abs__(self) -> "Infinite":
        return Infinite(abs(self.value))

    def __rtruediv__(self, other: Any) -> float:
        return 0.0

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype)
