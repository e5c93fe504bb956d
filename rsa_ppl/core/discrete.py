"""The primitive distributions with finitely many values, under WebPPL's names."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from scipy import special

from rsa_ppl.core import logspace
from rsa_ppl.core.distribution import Finite, Outcomes
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.query import running
from rsa_ppl.core.tracing import Array, is_traced, namespace

_REAL = (int, float, numbers.Real, np.bool_)


def _is_real(value: Any) -> bool:
    if isinstance(value, _REAL):
        return True
    return isinstance(value, (np.ndarray, jax.Array)) and value.ndim == 0


def _probability(p: Any) -> Any:
    if is_traced(p) and p.ndim == 0:
        return p
    if not _is_real(p) or not 0 <= p <= 1:
        raise ModelError(f"A probability must be a number from 0 to 1, not {show(p)}.")
    return float(p)


def _count(n: Any, least: int) -> int:
    if isinstance(n, bool) or not _is_real(n) or not least <= n < math.inf or n != int(n):
        raise ModelError(f"n must be a whole number of at least {least}, not {show(n)}.")
    return int(n)


def _listed(values: Any, what: str) -> Sequence[Any]:
    if isinstance(values, (set, frozenset)):  # Their own order changes from run to run.
        values = sorted(values, key=lambda v: (0, v, "") if _is_real(v) else (1, 0, repr(v)))
    elif isinstance(values, (np.ndarray, jax.Array)) and values.ndim == 1:
        values = list(values) if is_traced(values) else values.tolist()
    elif not isinstance(values, (tuple, range, str)):
        if not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
            raise ModelError(f"The {what} must be a list, not {show(values)}.")
        values = list(values)
    if not len(values):
        raise ModelError(f"There is nothing to draw from: the list of {what} is empty.")
    return values


def _weights(ps: Any) -> Any:
    """Checks weights, which need not sum to 1. Traced ones cannot be checked."""
    if is_traced(ps) and ps.ndim == 1:
        return ps
    if isinstance(ps, Mapping):
        raise ModelError("The weights must be a list. For a dict, pass its values and its keys.")
    weights = known = _listed(ps, "weights")
    if not {float, int}.issuperset(map(type, weights)):
        if not all(map(_is_real, weights)):
            raise ModelError(
                f"Weights must be numbers, not {show(ps)}. The weights come first, then the values."
            )
        known = [1.0 if is_traced(weight) else float(weight) for weight in weights]
    highest = max(known)
    if min(known) < 0 or highest == math.inf or math.isnan(sum(known)):
        raise ModelError(f"Weights must be finite and not negative, unlike {show(ps)}.")
    if highest == 0:
        raise ModelError(f"There is nothing to draw from: all of the weights {show(ps)} are zero.")
    return weights


class Categorical(Finite):
    """The values `vs`, in proportion to the weights `ps` or else uniformly."""

    def __init__(self, ps: Any = None, vs: Any = None) -> None:
        if vs is None:
            raise ModelError(
                "categorical needs values, as in categorical(ps, vs) or categorical(vs=vs). "
                "To draw a position, use discrete(ps)."
            )
        self.vs = _listed(vs, "values")
        self.ps = None if ps is None else _weights(ps)
        if self.ps is not None and len(self.ps) != len(self.vs):
            raise ModelError(
                f"There are {len(self.ps)} weights for {len(self.vs)} values: "
                f"{show(self.ps)} and {show(self.vs)}."
            )

    def options(self) -> Sequence[Any]:
        return self.vs

    def option_scores(self) -> Array:
        if self.ps is None:
            return np.full(len(self.vs), -math.log(len(self.vs)))
        if is_traced(self.ps):
            weights = self.ps
        else:
            xp = np if {float, int}.issuperset(map(type, self.ps)) else namespace(*self.ps)
            weights = xp.asarray(self.ps, dtype=float)
        return logspace.normalize(logspace.log(weights))[0]

    def possible_options(self) -> np.ndarray:
        if self.ps is None or is_traced(self.ps):
            return np.arange(len(self.vs))
        if {float, int}.issuperset(map(type, self.ps)):
            return np.flatnonzero(self.ps)
        return np.array([i for i, p in enumerate(self.ps) if is_traced(p) or p > 0])

    _query_notes: object = None

    def outcomes(self) -> Outcomes:
        # The values are the user's own objects, which may be edited between queries.
        notes = running.query and running.query.notes
        if notes is None or notes is not self._query_notes:
            self._outcomes, self._query_notes = None, notes
        return super().outcomes()

    def __contents__(self) -> Any:
        return self.vs, self.ps

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        return f"Categorical(ps={show(self.ps)}, vs={show(self.vs)})"


class Discrete(Categorical):
    """A position from 0, in proportion to the weights `ps`."""

    def __init__(self, ps: Any) -> None:
        self.ps = _weights(ps)
        self.vs = range(len(self.ps))

    def __repr__(self) -> str:
        return f"Discrete(ps={show(self.ps)})"


class RandomInteger(Categorical):
    """A whole number from 0 to `n - 1`, uniformly."""

    def __init__(self, n: Any) -> None:
        self.n = _count(n, least=1)
        self.ps, self.vs = None, range(self.n)

    def __repr__(self) -> str:
        return f"RandomInteger(n={self.n})"


class Delta(Categorical):
    """Always `v`."""

    def __init__(self, v: Any) -> None:
        self.v, self.ps, self.vs = v, None, (v,)

    def __repr__(self) -> str:
        return f"Delta(v={show(self.v)})"


class Bernoulli(Categorical):
    """True with probability `p`."""

    def __init__(self, p: Any = 0.5) -> None:
        self.p = _probability(p)
        self.ps, self.vs = (self.p, 1 - self.p), (True, False)

    def option_scores(self) -> Array:
        if is_traced(self.p):
            return logspace.log(namespace(self.p).stack(self.ps))
        yes = math.log(self.p) if self.p else -math.inf
        return np.array([yes, math.log1p(-self.p) if self.p < 1 else -math.inf])

    def __repr__(self) -> str:
        return f"Bernoulli(p={show(self.p)})"


class Binomial(Finite):
    """The number of successes in `n` trials. Keywords only: NumPyro takes `n` first."""

    def __init__(self, *, p: Any, n: Any) -> None:
        self.p, self.n = _probability(p), _count(n, least=0)

    def options(self) -> Sequence[int]:
        return range(self.n + 1)

    def option_scores(self) -> Array:
        return self._score(np.arange(self.n + 1.0))

    def score(self, value: Any) -> Any:
        if type(value) is not int or not 0 <= value <= self.n:
            return super().score(value)
        score = self._score(float(value))  # Without listing all the others.
        if is_traced(score):
            return score
        return float(score) if score > -math.inf else super().score(value)

    def _score(self, k: Array) -> Array:
        ways = -math.log(self.n + 1) - special.betaln(k + 1, self.n - k + 1)
        if not is_traced(self.p):
            return ways + special.xlogy(k, self.p) + special.xlog1py(self.n - k, -self.p)
        sides = (k, logspace.log(self.p)), (self.n - k, logspace.log(1 - self.p))
        return ways + sum(namespace(log).where(count > 0, count * log, 0.0) for count, log in sides)

    def random(self, generator: np.random.Generator) -> int:
        return int(generator.binomial(self.n, self.p))

    def __contents__(self) -> Any:
        return self.p, self.n

    def __repr__(self) -> str:
        return f"Binomial(p={show(self.p)}, n={self.n})"
