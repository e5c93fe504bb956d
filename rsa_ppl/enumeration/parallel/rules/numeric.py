"""`math`, and the element-wise functions of NumPy and JAX."""

import math
import operator
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.scipy import special as jax_special
from scipy import special

from rsa_ppl.core.tracing import is_traced
from rsa_ppl.enumeration.parallel.arrays.grid import cells, combine, union
from rsa_ppl.enumeration.parallel.language import traced
from rsa_ppl.enumeration.parallel.language.calls import DECLINED, Rule, rule
from rsa_ppl.enumeration.parallel.language.operators import FEW_CELLS, binary, unary
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.values.conversion import as_floats, as_numbers
from rsa_ppl.enumeration.parallel.values.lifted import Numbers, any_lifted

_UNARY = (
    *("exp", "exp2", "expm1", "log", "log1p", "log2", "log10", "sqrt", "cbrt", "fabs"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "atanh"),
    *("isfinite", "isinf", "isnan", "erf", "erfc", "gamma", "lgamma", "expit", "logit", "ndtr"),
    *("gammaln", "abs", "square", "sign", "floor", "ceil", "trunc"),
)
_BINARY = ("pow", "power", "atan2", "hypot", "copysign", "maximum", "minimum", "logaddexp")
_GIVES_AN_INT = ("floor", "ceil", "trunc")


def _on_arrays(name: str, *modules: Any) -> Any:
    name = {"lgamma": "gammaln"}.get(name, name)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def _elementwise(name: str, arity: int, module: Any) -> Rule:
    def compute(run: Run, *args: Any, **options: Any) -> Any:
        if module is math and name == "log" and len(args) == 2 and run.query.trace is not None:
            logs = [compute(run, arg) for arg in args]
            if any(log is not DECLINED for log in logs):
                pair = [math.log(a) if log is DECLINED else log for a, log in zip(args, logs)]
                return binary(run, operator.truediv, pair[0], pair[1])
        numbers: list[Any] = [(as_floats if module is math else as_numbers)(arg) for arg in args]
        if options or len(args) != arity or None in numbers:
            return DECLINED
        if any(is_traced(x.data) for x in numbers):
            return traced.elementwise(run, _on_arrays(name, jnp, jax_special), *numbers)
        if not any_lifted(args) or name in _GIVES_AN_INT:
            return DECLINED
        if module is math:
            return _like_math(run, _on_arrays(name, np, special), numbers)
        if any(x.whole or x.data.dtype == bool for x in numbers):
            return DECLINED
        result = combine(_on_arrays(name, np, special), *numbers)
        return Numbers(result.dims, result.data, result.data.dtype.type)

    return compute


def _like_math(run: Run, function: Callable[..., Any], numbers: list[Numbers]) -> Any:
    if cells(union(*[x.dims for x in numbers])) <= FEW_CELLS and function.__name__[:2] != "is":
        return DECLINED
    result = combine(function, *numbers)
    if result.data.dtype == bool:
        return Numbers(result.dims, result.data, bool)
    if not np.isfinite(result.data).all():
        # `math` raises where a function makes an infinity or a NaN of its own.
        was_finite = combine(lambda *xs: np.isfinite(xs[0]) & np.isfinite(xs[-1]), *numbers)
        had_nan = combine(lambda *xs: np.isnan(xs[0]) | np.isnan(xs[-1]), *numbers)
        run.fail(
            combine(
                lambda y, finite, nan: (np.isinf(y) & finite) | (np.isnan(y) & ~nan),
                *(result, was_finite, had_nan),
            ),
            "leaves the domain of a math function",
        )
    return Numbers(result.dims, result.data)


for _name in (*_UNARY, *_BINARY):
    for _module in (math, np, special, jnp, jax_special):
        if hasattr(_module, _name):
            _arity = 1 if _name in _UNARY else 2
            rule(getattr(_module, _name))(_elementwise(_name, _arity, _module))

rule(abs)(lambda run, value: unary(run, abs, value))
rule(pow)(lambda run, *args: binary(run, operator.pow, *args) if len(args) == 2 else DECLINED)
for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    rule(_operation)(lambda run, a, b, operation=_operation: binary(run, operation, a, b))


@rule(float)
def _float(run: Run, value: Any = 0.0) -> Any:
    numbers = as_floats(value)
    return DECLINED if numbers is None else numbers.simplified()


@rule(int)
def _int(run: Run, value: Any = 0, *base: Any, **named: Any) -> Any:
    numbers = as_numbers(value)
    if base or named or numbers is None or numbers.kind not in (bool, int):
        return DECLINED
    return Numbers(numbers.dims, numbers.data.astype(int), int).simplified()
