"""An agent's whole table, in one pass."""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rsa_ppl.core.blame import in_model_terms
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import as_distribution, as_finite
from rsa_ppl.core.query import nested_call
from rsa_ppl.core.tracing import Array, Infinite, namespace
from rsa_ppl.core.values import union_of
from rsa_ppl.core.world import Deterministic
from rsa_ppl.enumeration.parallel.inference import GaveUp
from rsa_ppl.enumeration.parallel.tables import read_in_parallel

Agent = Callable[..., Any]


def probs(
    agent: Agent, /, *axes: Iterable[Any], outcomes: Iterable[Any], **parameters: Any
) -> Array:
    """The probability that `agent` gives each outcome, for every combination of the axes.

    The array has an axis for each argument, and the outcomes last. Other keywords go to the agent.
    """
    listed = _listed(outcomes)
    return _read(agent, axes, parameters, lambda results: results.probabilities(listed, log=False))


def log_probs(
    agent: Agent, /, *axes: Iterable[Any], outcomes: Iterable[Any], **parameters: Any
) -> Array:
    """The logarithm of `probs`, without underflow and with finite gradients."""
    listed = _listed(outcomes)
    return _read(agent, axes, parameters, lambda results: results.probabilities(listed, log=True))


def whole_table(
    agent: Agent, /, *axes: Iterable[Any], log: bool = False, **parameters: Any
) -> tuple[list[Any], Array]:
    """Every outcome that `agent` gives for some combination, and `probs` or `log_probs` on them."""

    def read(results: Any) -> tuple[list[Any], Array]:
        outcomes = results.outcomes()
        return outcomes, results.probabilities(outcomes, log)

    return _read(agent, axes, parameters, read)


def numbers(function: Agent, /, *axes: Iterable[Any], **parameters: Any) -> Array:
    """The number that `function` returns, for every combination of the axes."""
    return _read(function, axes, parameters, lambda results: results.numbers())


def _listed(values: Any) -> list[Any]:
    if not isinstance(values, Iterable):
        raise ModelError(f"Each axis, and the outcomes, must be a list, not {show(values)}.")
    return values.tolist() if isinstance(values, np.ndarray) and values.ndim == 1 else list(values)


def _read(
    agent: Agent, axes: Iterable[Any], parameters: dict[str, Any], read: Callable[[Any], Any]
) -> Any:
    if not callable(agent):
        raise ModelError(f"A table needs an agent, a function, not {show(agent)}.")
    lists = [_listed(axis) for axis in axes]
    with nested_call(agent, lists, parameters) as query:
        if not query.sequential:
            with contextlib.suppress(GaveUp):
                return read_in_parallel(query, agent, lists, parameters, read)
        try:
            with Deterministic("The agent of a table", "Return Infer(...) from it."):
                values = [agent(*args, **parameters) for args in itertools.product(*lists)]
                return read(_OneByOne(values, tuple(map(len, lists))))
        except Exception as error:
            raise in_model_terms(error) from None


class _OneByOne:
    """The sequential twin of the parallel enumerator's `Results`."""

    def __init__(self, values: list[Any], shape: tuple[int, ...]) -> None:
        self._values, self._shape = values, shape

    def numbers(self) -> Array:
        return _array(self._values, self._shape)

    def probabilities(self, outcomes: list[Any], log: bool) -> Array:
        dists = map(as_distribution, self._values)
        found = [dist.score(v) if log else dist.prob(v) for dist in dists for v in outcomes]
        return _array(found, (*self._shape, len(outcomes)))

    def outcomes(self) -> list[Any]:
        return union_of(as_finite(dist).support() for dist in self._values)


def _array(values: list[Any], shape: tuple[int, ...]) -> Array:
    values = [value.value if isinstance(value, Infinite) else value for value in values]
    return namespace(*values).asarray(values, float).reshape(shape)
