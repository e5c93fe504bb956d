"""WebPPL's tensors, as NumPy arrays: what models need around `dirichlet` and its like."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.webppl.runtime.coercion import ARRAY
from rsa_ppl.webppl.runtime.coercion import dims as dims
from rsa_ppl.webppl.runtime.methods import checked_length


def _shape(dims: Any) -> list[int]:
    sizes = [int(size) for size in dims]
    checked_length(np.prod(sizes, dtype=float))
    return sizes[:1] if sizes[1:] == [1] else sizes


def reshape(tensor: Any, dims: Any) -> Any:
    return tensor.reshape(_shape(dims))


def Vector(numbers: Any) -> Any:
    return namespace(*numbers).asarray(numbers, dtype=float)


def Tensor(dims: Any, numbers: Any) -> Any:
    return reshape(Vector(numbers), dims)


def Matrix(rows: Any) -> Any:
    return Tensor([len(rows), len(rows[0])], [number for row in rows for number in row])


def zeros(dims: Any) -> Any:
    return np.zeros(_shape(dims))


def ones(dims: Any) -> Any:
    return np.ones(_shape(dims))


def id_matrix(size: Any) -> Any:
    return diagonal(ones([size, 1]))


def one_hot(index: Any, size: Any) -> Any:
    return Vector([position == index for position in builtins.range(checked_length(size))])


def to_scalars(tensor: Any) -> list[Any]:
    return list(tensor.ravel()) if is_traced(tensor) else tensor.ravel().tolist()


def _listed(arguments: tuple[Any, ...]) -> Any:
    """WebPPL takes one array, or its items one by one."""
    return arguments[0] if len(arguments) == 1 and isinstance(arguments[0], ARRAY) else arguments


def from_scalars(*numbers: Any) -> Any:
    return Vector(_listed(numbers))


def concat(*tensors: Any) -> Any:
    return Vector([number for tensor in _listed(tensors) for number in to_scalars(tensor)])


def range(tensor: Any, start: Any, end: Any) -> Any:
    if not 0 <= start <= end <= tensor.size:
        raise ModelError(f"A tensor of {tensor.size} numbers has no range from {start} to {end}.")
    return tensor.ravel()[int(start) : int(end)]


def get(tensor: Any, index: Any) -> Any:
    return to_scalars(tensor)[int(index)] if 0 <= index < tensor.size else None


def sumreduce(tensor: Any) -> Any:
    return to_scalars(tensor.sum())[0]


def dot(left: Any, right: Any) -> Any:
    product = left.reshape(dims(left)) @ right.reshape(dims(right))
    return reshape(product, product.shape)


def transpose(tensor: Any) -> Any:
    return reshape(tensor.reshape(dims(tensor)).T, dims(tensor)[::-1])


def diagonal(vector: Any) -> Any:
    checked_length(vector.size**2)
    return namespace(vector).diag(vector)


def inverse(matrix: Any) -> Any:
    return namespace(matrix).linalg.inv(matrix)


def determinant(matrix: Any) -> Any:
    return to_scalars(namespace(matrix).linalg.det(matrix))[0]


def cholesky(matrix: Any) -> Any:
    return namespace(matrix).linalg.cholesky(matrix)


def _elementwise(name: str) -> Callable[..., Any]:
    def operation(tensor: Any, *others: Any) -> Any:
        # WebPPL pairs entries by position, and never broadcasts.
        rest = [x.reshape(tensor.shape) if getattr(x, "ndim", 0) else x for x in others]
        with np.errstate(all="ignore"):
            return getattr(namespace(tensor, *others), name)(tensor, *rest)

    return operation


add, sub, mul, div, pow = map(_elementwise, ("add", "subtract", "multiply", "divide", "power"))
neg, exp, log, sqrt, abs, tanh = map(
    _elementwise, ("negative", "exp", "log", "sqrt", "abs", "tanh")
)
floor, ceil, sin, cos = map(_elementwise, ("floor", "ceil", "sin", "cos"))
min, max = map(_elementwise, ("minimum", "maximum"))


def sigmoid(tensor: Any) -> Any:
    return 1 / (1 + exp(-tensor))


def softmax(tensor: Any) -> Any:
    weights = exp(tensor - tensor.max())
    return weights / weights.sum()
