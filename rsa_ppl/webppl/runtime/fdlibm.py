"""`Math.log` and `Math.exp` to the last bit.

JavaScript engines use the algorithms of Sun's fdlibm, and the C library here rounds otherwise for
some arguments. Only the order of the operations below gives the same bits.

fdlibm: Copyright (C) 1993, 2004 by Sun Microsystems, Inc. All rights reserved. Permission to use,
copy, modify, and distribute this software is freely granted, provided that this notice is
preserved.
"""

from __future__ import annotations

import functools
import math

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_INVERSE_LN2 = 1.44269504088896338700e00
_LOG_ODD = (
    6.666666666666735130e-01,
    2.857142874366239149e-01,
    1.818357216161805012e-01,
    1.479819860511658591e-01,
)
_LOG_EVEN = (3.999999999940941908e-01, 2.222219843214978396e-01, 1.531383769920937332e-01)
_EXP = (
    1.66666666666666019037e-01,
    -2.77777777770155933842e-03,
    6.61375632143793436117e-05,
    -1.65339022054652515390e-06,
    4.13813679705723846039e-08,
)


def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = coefficient + x * total
    return total


@functools.lru_cache(maxsize=4096)
def log(x: float) -> float:
    """For a finite `x` from zero up."""
    if x == 0:
        return -math.inf
    half, k = math.frexp(x)
    leading = int((2 * half - 1) * 2**20)  # The first 20 bits of the fraction.
    f, k = (half - 1, k) if leading >= 0x6A09C else (2 * half - 1, k - 1)
    high, low = k * _LN2_HIGH, k * _LN2_LOW
    if (leading + 2) % 2**20 < 3:
        return high - ((f * f * (0.5 - 0.33333333333333333 * f) - low) - f)
    s = f / (2 + f)
    z = s * s
    w = z * z
    rest = z * _polynomial(w, _LOG_ODD) + w * _polynomial(w, _LOG_EVEN)
    if 0x6147A <= leading <= 0x6B851:
        square = 0.5 * f * f
        return high - ((square - (s * (square + rest) + low)) - f)
    return high - ((s * (f - rest) - low) - f)


def exp(x: float) -> float:
    """For an `x` up to about zero."""
    if x < -708:
        return math.exp(x)
    k = 0 if abs(x) < float.fromhex("0x1.62e43p-2") else int(_INVERSE_LN2 * x - 0.5)
    if abs(x) < 2**-28:
        return 1 + x
    high, low = x - k * _LN2_HIGH, k * _LN2_LOW
    x = high - low
    c = x - x * x * _polynomial(x * x, _EXP)
    if k == 0:
        return 1 - (x * c / (c - 2) - x)
    return math.ldexp(1 - ((low - x * c / (2 - c)) - high), k)
