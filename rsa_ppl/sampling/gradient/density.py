"""A model as a density over its continuous draws, with the discrete ones summed out.

An exact `Infer` does the summing. It gets the continuous values through `Query.continuous`, and
its evidence is the density.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.distributions import biject_to

from rsa_ppl.core.distribution import Distribution, Finite
from rsa_ppl.core.draws import sample
from rsa_ppl.core.errors import LimitError
from rsa_ppl.core.query import Query, nested_call, running
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.enumeration.sequential import enumerate_sequentially
from rsa_ppl.inference import Infer
from rsa_ppl.sampling.distributions.base import Parametric
from rsa_ppl.sampling.distributions.mixture import Mixture, is_continuous
from rsa_ppl.sampling.gradient.skeletons import Opaque, hollow
from rsa_ppl.sampling.options import lowered_limits
from rsa_ppl.sampling.sampler import forget_newer_notes
from rsa_ppl.sampling.single_site import Site, State, space_of

_FARTHEST = 30.0
"""Where a prior draw on the very edge of its support lies, once the support is unbounded."""
_FEW_WORLDS = 16
_CHANGING = "its continuous draws differ from world to world"


class Unsuited(BaseException):
    """Says why a model has no smooth density. It passes through the model's own `except`."""


class Reading(NamedTuple):
    """What the model sees and gives at one position."""

    values: list[Any]
    """The values of the continuous draws."""
    log_density: Any
    numbers: list[Any] | None
    """What fills `Density.skeleton`, if the continuous draws alone decide the model's value."""


class _End(Distribution):
    """A last draw, whose number tells how many continuous draws a world has made."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def score(self, value: Any) -> float:
        return 0.0


def continuous_sites(state: State) -> list[Site]:
    sites = [site for site in state.sites if not _is_summed_out(site.dist)]
    for site in sites:
        if not is_continuous(site.dist) or isinstance(site.dist, Mixture):
            raise Unsuited(f"it draws from {site.dist!r}")
    if not sites:
        raise Unsuited("it makes no continuous draw")
    return sites


def _is_summed_out(dist: Distribution) -> bool:
    if isinstance(dist, Finite):
        return True
    try:
        with modest_limits():
            return dist.finite() is not None
    except LimitError:
        return False


def _count_worlds(state: State) -> int:
    """How many worlds share this one's continuous values, if all make the same draws."""
    finite = [site.dist.finite() for site in state.sites]
    return math.prod(len(dist.options()) for dist in finite if dist is not None)


def _support(dist: Any) -> Any:
    return dist.constraint() if isinstance(dist, Parametric) else dist.to_numpyro().support


class Density:
    """Positions are vectors of unbounded numbers, which NumPyro's transforms map to the draws."""

    def __init__(self, model: Callable[[], Any], examples: Sequence[State]) -> None:
        self._model = model
        worlds = [continuous_sites(state) for state in examples]
        self._few_worlds = all(_count_worlds(state) <= _FEW_WORLDS for state in examples)
        self._spaces = [space_of(site.dist) for site in worlds[0]]
        if any([space_of(site.dist) for site in sites] != self._spaces for sites in worlds):
            raise Unsuited(_CHANGING)
        parts = [[_unbounded(site) for site in sites] for sites in worlds]
        self._shapes = [part.shape for part in parts[0]]
        self._starts = np.cumsum([0, *(part.size for part in parts[0])]).tolist()
        self.examples = np.array([np.concatenate([p.ravel() for p in each]) for each in parts])
        """Positions drawn from the prior."""
        self.skeleton: Any = None
        self.example_values = [site.value for site in worlds[0]]

    def potential(self, position: jax.Array, with_value: bool) -> tuple[jax.Array, Reading]:
        """Minus the log density at a traced position, and what the model sees there.

        Asking for its value keeps apart the worlds that differ in it, so ask only if none should.
        """
        model, count = self._model, len(self._spaces)
        made: dict[int, tuple[Any, jax.Array, jax.Array]] = {}
        returned: dict[Any, Any] = {}

        def supply(dist: Any, number: int) -> Any:
            if type(dist) is _End and number == count:
                returned[outcome_key(dist.value)] = dist.value
                return 0.0
            if number >= count or space_of(dist) != self._spaces[number]:
                raise Unsuited(_CHANGING)
            support = _support(dist)
            bounds, kind = jax.tree.flatten(support)
            key = kind, outcome_key(bounds)
            if number not in made:
                start, stop = self._starts[number : number + 2]
                free = position[start:stop].reshape(self._shapes[number])
                transform = biject_to(support)
                value = transform(free)
                made[number] = key, value, jnp.sum(transform.log_abs_det_jacobian(free, value))
            if made[number][0] != key:
                raise Unsuited("the bounds of a continuous draw differ from world to world")
            return made[number][1]

        def evidence_only() -> None:
            value = model()
            sample(_End(value if with_value else None))

        with _own_query(model) as query:
            query.continuous = supply
            log_density = Infer(evidence_only).log_evidence
        _, values, stretches = zip(*(made[number] for number in range(count)))
        numbers = None
        if with_value and len(returned) == 1:
            with suppress(Opaque):
                self.skeleton, numbers = hollow(*returned.values())
        return -(log_density + sum(stretches)), Reading(list(values), log_density, numbers)

    @contextmanager
    def outcomes(self) -> Iterator[Callable[[Sequence[Any]], Finite]]:
        """A function from the continuous values to the distribution of the model's value."""
        current: list[Any] = []

        def given(values: Sequence[Any]) -> Finite:
            current[:] = [np.asarray(v) if np.ndim(v) else float(v) for v in values]
            forget_newer_notes(query, 0)
            if self._few_worlds:  # Then plain Python beats the parallel enumerator's interpreter.
                return enumerate_sequentially(self._model, query, supply)
            query.continuous = supply
            return Infer(self._model)

        def supply(_: Any, number: int) -> Any:
            if number >= len(current):
                raise Unsuited(_CHANGING)
            return copy_value(current[number])

        with _own_query(self._model) as query:
            yield given


def _unbounded(site: Site) -> np.ndarray:
    free = np.asarray(biject_to(_support(site.dist)).inv(np.asarray(site.value)))
    return np.nan_to_num(free, posinf=_FARTHEST, neginf=-_FARTHEST)


@contextmanager
def _own_query(model: Callable[[], Any]) -> Iterator[Query]:
    """Starts a query of its own, since a query belongs to one JAX trace."""
    outer, running.query = running.query, None
    try:
        with nested_call(model) as query:
            yield query
    finally:
        running.query = outer


def modest_limits() -> AbstractContextManager[None]:
    """Refuses sums over discrete draws that would cost more than single-site steps do."""
    return lowered_limits(max_worlds=2_000, max_cells=2_000_000, max_chunks=1)
