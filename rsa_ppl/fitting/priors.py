"""The priors of a fit, and the parameters that a point of the sampler's space stands for."""

import inspect
import math
import numbers
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as numpyro_dist
from numpyro.distributions import constraints, transforms

from rsa_ppl.core.distribution import Distribution, Finite
from rsa_ppl.core.errors import ModelError, show, unknown
from rsa_ppl.core.foreign import as_distribution
from rsa_ppl.core.tracing import Array, is_traced

_DISTRIBUTIONS = (Distribution, numpyro_dist.Distribution)

Coordinates = Callable[[numpyro_dist.Distribution, transforms.Transform, tuple[int, ...]], Array]
"""Supplies the unbounded coordinates of a parameter, given its prior, transform and shape."""


class per(NamedTuple):
    """A parameter with a value of its own for each label in `column`, such as each participant."""

    column: Hashable
    prior: Any


@dataclass
class Point:
    """The parameters at one point."""

    values: dict[str, Any] = field(default_factory=dict)
    """What agents are given. Under `per`, the first axis runs over the labels."""
    recorded: dict[str, Array] = field(default_factory=dict)
    """What is not fixed, under its name in the result."""
    discrete: dict[str, Finite] = field(default_factory=dict)
    """The priors of the parameters that are summed out."""
    log_prior: Array = 0.0
    log_jacobian: Array = 0.0
    proper: bool = True


class Priors:
    """Named priors. Each is a distribution, a fixed number, a dict of these, `per(...)`, or a
    function of earlier parameters that returns one of them."""

    def __init__(self, priors: Mapping[str, Any]) -> None:
        self.specs: dict[str, Any] = {}
        self.columns: dict[str, Hashable] = {}
        """The column of each parameter under `per`."""
        self.hyperparameters: set[str] = set()
        self.proper = True
        self._template: dict[str, Any] = {}
        for name, spec in priors.items():
            if isinstance(spec, per):
                self.columns[name], spec = spec
            for parent in _parents(spec):
                if parent not in self.specs:
                    error = unknown("parameter", parent, self.specs)
                    raise ModelError(f"The prior of {name} can use only those before it. {error}")
                self.hyperparameters.add(parent)
            self.specs[name] = spec

    def at(self, position: Array, levels: Mapping[Hashable, int]) -> Point:
        """The parameters at `position`. `levels` counts the labels of each `per` column."""
        used = 0

        def following(_: Any, transform: transforms.Transform, shape: tuple[int, ...]) -> Array:
            nonlocal used
            shape = transform.inverse_shape(shape)
            start, used = used, used + math.prod(shape)
            return position[start:used].reshape(shape)

        return self._walk(following, levels)

    def remember(self, point: Point) -> None:
        """Notes what all points share, and none of this one's tracers."""
        names = {id(value): _Recorded(name) for name, value in point.recorded.items()}
        self._template = _map_entries(lambda value: names.get(id(value), value), point.values)
        self.proper = point.proper

    def assemble(self, recorded: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The continuous and fixed parameters as agents take them, from those of one draw."""

        def filled(entry: Any) -> Any:
            if not isinstance(entry, _Recorded):
                return entry
            value = recorded[entry]
            return np.array(value) if value.ndim else value.item()

        return _map_entries(filled, self._template)

    def size(self, levels: Mapping[Hashable, int]) -> int:
        """The number of coordinates of a position."""
        sizes = []

        def zeros(_: Any, transform: transforms.Transform, shape: tuple[int, ...]) -> Array:
            sizes.append(math.prod(transform.inverse_shape(shape)))
            return jnp.zeros(transform.inverse_shape(shape))

        jax.eval_shape(lambda: self._walk(zeros, levels).log_prior)
        return sum(sizes)

    def random_position(self, key: Array, levels: Mapping[Hashable, int]) -> Array:
        """The position of a draw from the priors."""
        parts = [jnp.zeros(0)]

        def drawn(prior: Any, transform: transforms.Transform, shape: tuple[int, ...]) -> Array:
            copies = shape[: len(shape) - len(prior.shape())]
            coordinates = transform.inv(prior.sample(jax.random.fold_in(key, len(parts)), copies))
            parts.append(coordinates.ravel())
            return coordinates

        self._walk(drawn, levels)
        return jnp.concatenate(parts)

    def _walk(self, coordinates: Coordinates, levels: Mapping[Hashable, int]) -> Point:
        point = Point()
        for name, spec in self.specs.items():
            column, parents = self.columns.get(name), _parents(spec)
            copies = () if column is None else (levels[column],)
            if _is_function(spec):
                if summed := [parent for parent in parents if parent in point.discrete]:
                    raise ModelError(
                        f"The prior of {name} cannot depend on {summed[0]}, which is discrete. "
                        "Choose between parameters in the agent instead."
                    )
                spec = spec(**{parent: point.values[parent] for parent in parents})
            finite = as_distribution(spec).finite() if isinstance(spec, _DISTRIBUTIONS) else None
            if finite is not None:
                point.discrete[name] = finite
                continue
            if copies and any(self.columns.get(parent) == column for parent in parents):
                copies = ()  # Its parents already have an axis for the labels.
            elif copies and not isinstance(spec, _DISTRIBUTIONS):
                raise ModelError(f"per takes a column and a distribution, not {show(spec)}.")
            point.values[name] = _value(name, spec, copies, coordinates, point)
        return point


class _Recorded(str):
    """Stands for the parameter of this name."""


def _map_entries(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _map_entries(function, part) for key, part in value.items()}
    return function(value)


def _is_function(spec: Any) -> bool:
    return callable(spec) and not isinstance(spec, (*_DISTRIBUTIONS, type))


def _parents(spec: Any) -> list[str]:
    if not _is_function(spec):
        return []
    parameters = inspect.signature(spec).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


def _value(
    name: str, spec: Any, copies: tuple[int, ...], coordinates: Coordinates, point: Point
) -> Any:
    if isinstance(spec, Mapping):
        return {
            key: _value(f"{name}.{key}", part, copies, coordinates, point)
            for key, part in spec.items()
        }
    if is_traced(spec):  # Computed from other parameters.
        point.recorded[name] = spec
        return spec
    is_entry = "." in name
    if isinstance(spec, numbers.Real) or (is_entry and _is_numbers(spec)):
        return spec
    prior = _continuous(name, spec)
    point.proper &= not isinstance(prior, numpyro_dist.ImproperUniform)
    transform = _transform(prior)
    unbounded = coordinates(prior, transform, copies + prior.shape())
    value = point.recorded[name] = transform(unbounded)
    point.log_prior += prior.log_prob(value).sum()
    point.log_jacobian += transform.log_abs_det_jacobian(unbounded, value).sum()
    return value


def _is_numbers(spec: Any) -> bool:
    return isinstance(spec, (list, tuple, np.ndarray)) and np.asarray(spec).dtype.kind in "biuf"


def _continuous(name: str, spec: Any) -> numpyro_dist.Distribution:
    if not isinstance(spec, _DISTRIBUTIONS):
        raise ModelError(
            f"The prior of {name} must be a distribution, such as numpyro.distributions."
            f"Uniform(0, 10), not {show(spec)}. For a grid write rsa_ppl.Categorical(vs=[...]), "
            "and to fix an argument use functools.partial."
        )
    dist = as_distribution(spec)
    if dist.finite() is not None:
        raise ModelError(f"{name} is discrete, so it must be a parameter of its own, not an entry.")
    prior = dist.to_numpyro()
    if prior.support.is_discrete:
        raise ModelError(
            f"The prior of {name} has infinitely many whole values, which cannot be summed out. "
            "List the plausible ones, as in rsa_ppl.Categorical(vs=range(5))."
        )
    return prior


class _Sigmoid(transforms.SigmoidTransform):
    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        """The same number as NumPyro's, in a quarter of the operations to compile."""
        return 2 * jnp.log(jax.nn.sigmoid(x)) - x


def _transform(prior: numpyro_dist.Distribution) -> transforms.Transform:
    """From unbounded coordinates to the prior's support. Normal ones are not centred, which
    spares hierarchical models the funnel in which NUTS diverges."""
    plain = prior
    while isinstance(plain, (numpyro_dist.ExpandedDistribution, numpyro_dist.Independent)):
        plain = plain.base_dist
    if isinstance(prior.support, constraints.interval):
        low, high = prior.support.lower_bound, prior.support.upper_bound
        stretch = transforms.AffineTransform(low, high - low, constraints.unit_interval)
        return transforms.ComposeTransform([_Sigmoid(), stretch])
    if type(plain) not in (numpyro_dist.Normal, numpyro_dist.LogNormal):
        return transforms.biject_to(prior.support)
    parts = transforms.AffineTransform(plain.loc, plain.scale), transforms.biject_to(plain.support)
    return transforms.ComposeTransform(list(parts))
