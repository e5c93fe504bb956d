"""What the parametric distributions share: checks, and arithmetic for floats and tracers alike."""

import math
import numbers
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import special as jax_special
from numpyro.distributions import constraints

from rsa_ppl.core.distribution import Distribution, impossible_score
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.values import outcome_key

TINY = float(np.finfo(float).tiny)
"""Draws stay this far from zero where the density there may be infinite."""


def _xlogy(x: float, y: float) -> float:
    return 0.0 if x == 0 else x * math.log(y) if y > 0 else -math.inf


_PLAIN = SimpleNamespace(log=math.log, log1p=math.log1p, lgamma=math.lgamma, xlogy=_xlogy)
_TRACED = SimpleNamespace(
    log=jnp.log,
    log1p=jnp.log1p,
    lgamma=jax_special.gammaln,
    xlogy=lambda x, y: jax_special.xlogy(x * 1.0, y),
)


def is_number(value: Any) -> bool:
    if isinstance(value, (np.ndarray, jax.Array)):
        return value.ndim == 0
    return isinstance(value, (numbers.Real, np.bool_))


class Parametric(Distribution):
    """A distribution whose attributes are its parameters."""

    is_continuous = True

    def space(self) -> object:
        """Equal for distributions whose densities can be compared."""
        return self.is_continuous, ()

    def constraint(self) -> constraints.Constraint:
        """The support, as NumPyro describes it."""
        return self.to_numpyro().support

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        """A symmetric random step from `value`, of about `size` times the distribution's spread."""
        raise NotImplementedError

    def drift(self, value: Any) -> Distribution | None:
        """The distribution of the next value to propose, if the model names one."""
        return None

    def _number(self, name: str, value: Any, above: float = -math.inf) -> Any:
        """Checks a parameter. A traced one cannot be checked."""
        if type(value) is float and above < value < math.inf:
            return value
        if is_number(value):
            if is_traced(value):
                return value
            if above < value < math.inf:
                return float(value)
        raise self._bad(name, "a positive number" if above == 0 else "a finite number", value)

    def _bad(self, name: str, wanted: str, value: Any) -> ModelError:
        return ModelError(f"{type(self).__name__}'s {name} must be {wanted}, not {show(value)}.")

    def __contents__(self) -> Any:
        return vars(self)

    def __outcome_key__(self) -> Any:
        return type(self), outcome_key(vars(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parametric) and self.__outcome_key__() == other.__outcome_key__()

    def __hash__(self) -> int:
        return hash(self.__outcome_key__())

    def __repr__(self) -> str:
        named = ", ".join(f"{name}={show(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({named})"


class Scalar(Parametric):
    """A distribution over numbers. A subclass writes its density once, in terms of `m`."""

    def _log_density(self, x: Any, m: Any) -> Any:
        raise NotImplementedError

    def _contains(self, x: Any) -> Any:
        return True

    def _typical(self) -> Any:
        """A value inside the support."""
        return self.mean()

    def _spread(self) -> float:
        raise NotImplementedError

    def score(self, value: Any) -> Any:
        """The log density at `value`, or for counts the log probability."""
        if type(value) is not float:
            if not is_number(value):
                raise ModelError(
                    f"{self!r} is a distribution over single numbers, so it cannot give "
                    f"{show(value)}. To observe several values, observe each in a loop."
                )
            if is_traced(value):
                return self._traced_score(value)
            value = float(value)
        if not math.isfinite(value):
            if value != value:
                raise ModelError(f"{self!r} cannot score NaN. Is a value missing from the data?")
            return impossible_score()
        for parameter in vars(self).values():
            if type(parameter) is not float and is_traced(parameter):
                return self._traced_score(value)
        score = self._log_density(value, _PLAIN) if self._contains(value) else -math.inf
        return score if score > -math.inf else impossible_score()

    def _traced_score(self, value: Any) -> Any:
        inside = self._contains(value)
        if not is_traced(inside):
            return self._log_density(value, _TRACED) if inside else impossible_score()
        safe = jnp.where(inside, value, self._typical())  # Keeps the gradient finite outside.
        return jnp.where(inside, self._log_density(safe, _TRACED), -jnp.inf)

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        if self.is_continuous:
            return value + size * self._spread() * generator.standard_normal()
        return value + whole_step(size * self._spread(), generator)


def whole_step(size: float, generator: np.random.Generator) -> int:
    """A whole number other than zero, as likely negative as positive."""
    step = generator.standard_normal()
    return (1 + int(abs(step) * size)) * (1 if step > 0 else -1)
