"""Reads off a traced density whether it can jump, as it does after `if x > 0` or `round(x)`."""

import os
from enum import IntEnum
from typing import Any

import numpy as np
import numpyro
from jax.extend.core import Literal

from rsa_ppl.core import discrete, foreign, logspace
from rsa_ppl.enumeration.parallel import arrays
from rsa_ppl.enumeration.parallel.language import traced
from rsa_ppl.sampling import distributions


class _Dependence(IntEnum):
    NONE = 0
    CONTINUOUS = 1
    JUMPS = 2


_STEPS = frozenset({"floor", "ceil", "round", "sign", "rem"})
_CONTROL_FLOW = frozenset({"while", "scan", "cond"})
_GUARD_FILES = (
    logspace.__file__,
    discrete.__file__,
    foreign.__file__,
    os.path.dirname(arrays.__file__),
    os.path.dirname(distributions.__file__),
    os.path.join(os.path.dirname(numpyro.__file__), "distributions"),
)
"""Their comparisons only keep arithmetic inside a support. Hitting its edge is a divergence."""


def can_jump(jaxpr: Any) -> bool:
    """Whether the first output may be discontinuous in the inputs."""
    return _follow(jaxpr, [_Dependence.CONTINUOUS] * len(jaxpr.in_avals))[0] is _Dependence.JUMPS


def _follow(jaxpr: Any, inputs: list[_Dependence], outermost: bool = True) -> list[_Dependence]:
    jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
    known = dict(zip(jaxpr.invars, inputs))

    def read(variable: Any) -> _Dependence:
        none = _Dependence.NONE
        return none if isinstance(variable, Literal) else known.get(variable, none)

    for equation in jaxpr.eqns:
        given = [read(variable) for variable in equation.invars]
        worst = max(given, default=_Dependence.NONE)
        results = [worst] * len(equation.outvars)
        if worst is _Dependence.CONTINUOUS:
            if equation.primitive.name == "jit":
                results = _follow(equation.params["jaxpr"], given, outermost=False)
            elif _is_step(equation):
                results = [_Dependence.JUMPS] * len(results)
            # JAX reuses inner programs, with the call stack of whoever first made them.
            if outermost and _Dependence.JUMPS in results and _is_guard(equation):
                results = [worst] * len(results)
        known.update(zip(equation.outvars, results))
    return [read(variable) for variable in jaxpr.outvars]


def _is_step(equation: Any) -> bool:
    name = equation.primitive.name
    if name in _STEPS or name in _CONTROL_FLOW:
        return True
    was_real = any(variable.aval.dtype.kind == "f" for variable in equation.invars)
    if not was_real or all(variable.aval.dtype.kind == "f" for variable in equation.outvars):
        return False
    # Equality holds at single points, and an infinite bound is never crossed.
    bounds = [variable.val for variable in equation.invars if isinstance(variable, Literal)]
    return name not in ("eq", "ne", "is_finite") and not any(np.isinf(b).all() for b in bounds)


def _is_guard(equation: Any) -> bool:
    traceback = equation.source_info.traceback
    frames = traceback.frames if traceback else []
    is_domain_check = equation.primitive.name == "le"  # Of `math.log` and `math.sqrt`.
    return any(
        frame.file_name.startswith(_GUARD_FILES)
        or (is_domain_check and frame.function_name == traced.elementwise.__name__)
        for frame in frames
    )
