"""WebPPL's distributions, for calls whose form is known only at run time, and its own view of them.

That view lists impossible values in a primitive's support, and files outcomes in a JavaScript
object, where whole numbers come first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

import rsa_ppl
from rsa_ppl import sampling
from rsa_ppl.core import discrete
from rsa_ppl.core.distribution import Distribution, Finite, Marginal, merge_equal
from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.core.values import copy_value, outcome_key
from rsa_ppl.webppl.runtime.coercion import (
    ARRAY,
    keys,
    null,
    number,
    parse_json,
    serialize,
    type_of,
    weighted_support,
)
from rsa_ppl.webppl.runtime.order import in_order

PARAMETERS = {
    "Bernoulli": ("p",),
    "Beta": ("a", "b"),
    "Binomial": ("p", "n"),
    "Categorical": ("ps", "vs"),
    "Cauchy": ("location", "scale"),
    "Delta": ("v",),
    "DiagCovGaussian": ("mu", "sigma"),
    "Dirichlet": ("alpha",),
    "Discrete": ("ps",),
    "Exponential": ("a",),
    "Gamma": ("shape", "scale"),
    "Gaussian": ("mu", "sigma"),
    "Laplace": ("location", "scale"),
    "LogNormal": ("mu", "sigma"),
    "LogitNormal": ("mu", "sigma", "a", "b"),
    "Mixture": ("dists", "ps"),
    "Multinomial": ("ps", "n"),
    "MultivariateGaussian": ("mu", "cov"),
    "Poisson": ("mu",),
    "RandomInteger": ("n",),
    "Uniform": ("a", "b"),
}


def filing_key(value: Any) -> Hashable:
    """WebPPL files an outcome under its JSON, which has no NaN and no undefined."""
    return outcome_key(_as_json(value))


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(value[key]) for key in keys(value) if value[key] is not None}
    if isinstance(value, ARRAY):
        return [null if item is None else _as_json(item) for item in value]
    return null if isinstance(value, float) and math.isnan(value) else value


def is_filed_first(value: Any) -> bool:
    return type_of(value) == "number" and 0 <= value < 2**32 - 1 and value % 1 == 0


def filing_order(outcomes: Sequence[Any]) -> list[int]:
    """The positions of `outcomes` in the order of a WebPPL support."""

    def rank(position: int) -> float:
        return outcomes[position] if is_filed_first(outcomes[position]) else math.inf

    return sorted(range(len(outcomes)), key=rank)


class FiledCategorical(discrete.Categorical):
    """A `Categorical` that lists each value once, in WebPPL's order."""

    def __init__(self, ps: Any = None, vs: Any = None) -> None:
        super().__init__(ps, vs)
        self.given_ps, self.given_vs = [1] * len(self.vs) if self.ps is None else self.ps, self.vs
        places: dict[Hashable, list[int]] = {}
        for position, value in enumerate(self.vs):
            places.setdefault(filing_key(value), []).append(position)
        met = list(places.values())
        self.groups = [met[at] for at in filing_order([self.vs[group[0]] for group in met])]
        """Where each value stands in `given_vs`."""
        self.ps = [sum(self.given_ps[at] for at in group) for group in self.groups]
        self.vs = [self.given_vs[group[0]] for group in self.groups]


class _Multinomial(sampling.Multinomial):
    """Its counts are an array, not a tensor."""

    def random(self, generator: np.random.Generator) -> Any:
        return super().random(generator).tolist()

    def nudge(self, value: Any, size: float, generator: np.random.Generator) -> Any:
        return super().nudge(np.array(value), size, generator).tolist()

    def finite(self) -> Finite:
        counts, scores, _ = super().finite().outcomes()
        return Marginal(merge_equal([row.tolist() for row in reversed(counts)], scores[::-1]))


_OWN: dict[str, Any] = {"Categorical": FiledCategorical, "Multinomial": _Multinomial}


def constructor(name: str) -> Callable[..., Distribution]:
    """WebPPL's `Gaussian` and its like, which take one object."""
    make = _OWN.get(name) or getattr(discrete, name, None) or getattr(sampling, name)
    names = PARAMETERS[name]
    required = [key for key in names if (name, key) != ("Categorical", "ps")]

    def construct(parameters: Any = None, *_: Any) -> Distribution:
        if not isinstance(parameters, dict) or not all(key in parameters for key in required):
            wanted = ", ".join(f"{key}: ..." for key in names)
            raise ModelError(f"{name} takes {{{wanted}}}, not {show(parameters)}.")
        return make(**{key: parameters.get(key) for key in names})

    return construct


def draw(name: str) -> Callable[..., Any]:
    """WebPPL's `gaussian` and its like, which take one object or the parameters in order."""
    construct, names = constructor(name), PARAMETERS[name]

    def draw_one(first: Any = None, *rest: Any) -> Any:
        given = first if isinstance(first, dict) else dict(zip(names, (first, *rest)))
        return rsa_ppl.sample(construct(given))

    return draw_one


def flip(p: Any = None, *_: Any) -> Any:
    return rsa_ppl.flip(0.5 if p is None else p)


def uniform_draw(values: Any, *_: Any) -> Any:
    """Undefined if there is nothing to draw."""
    options = values["vs"] if isinstance(values, dict) else values
    return rsa_ppl.uniform_draw(options) if len(options) > 0 else None


def uniform_drift(parameters: Any) -> Any:
    return sampling.uniform_drift(**parameters)


def gaussian_drift(parameters: Any) -> Any:
    return sampling.gaussian_drift(**parameters)


def dirichlet_drift(parameters: Any) -> Any:
    return sampling.dirichlet_drift(**parameters)


def support(dist: Any) -> list[Any]:
    return copy_value(list(in_order(dist).options()))


def score(dist: Any, value: Any) -> Any:
    """Finds NaN under null, and `{a: undefined}` under `{}`. A density reads text as a number."""
    if not isinstance(dist, Distribution):
        raise ModelError(f"{show(dist)} is not a distribution.")
    if not isinstance(dist, Marginal | discrete.Categorical):
        return dist.score(number(value) if isinstance(value, str) and not dist.finite() else value)
    key = filing_key(value)
    matches = [other for other in as_finite(dist).outcomes().values if filing_key(other) == key]
    if len(matches) > 1:
        return math.log(sum(dist.prob(other) for other in matches))
    return dist.score(matches[0] if matches else value)


def entropy(dist: Any) -> Any:
    return as_finite(dist).entropy()


def MAP(dist: Any) -> dict[str, Any]:
    """The likeliest value and its score."""
    mode = as_finite(dist).mode()
    return {"val": mode, "score": dist.score(mode)}


def get_dist(dist: Any) -> dict[str, Any]:
    return {serialize(value): {"val": value, "prob": p} for value, p in weighted_support(dist)}


def field_of_distribution(dist: Any, name: str) -> Any:
    if name == "samples" and isinstance(dist, sampling.Samples):
        return [{"value": value} for chain in dist.chains for value in chain]
    if name == "normalizationConstant" and isinstance(dist, sampling.Samples):
        return dist.log_evidence
    if name == "params" and isinstance(dist, Marginal):
        return {"dist": get_dist(dist)}
    if name == "params" and type(dist) is discrete.Categorical:
        dist = FiledCategorical(dist.ps, dist.vs)
    if name == "params" and isinstance(dist, FiledCategorical):
        return {"ps": _as_array(dist.given_ps), "vs": _as_array(dist.given_vs)}
    if name == "params" and type(dist).__name__ in PARAMETERS:
        return {key: _as_array(getattr(dist, key)) for key in PARAMETERS[type(dist).__name__]}
    if name == "supp" and isinstance(dist, Marginal):
        return support(dist)
    if name in ("meta", "params", "score", "support", "sample", "isContinuous", "marginal"):
        raise ModelError(f"Reading {name} from a distribution is not supported.")
    return None


def _as_array(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def deserialize_dist(text: Any) -> Distribution:
    fields = parse_json(text)
    return FiledCategorical(fields["probs"], fields["support"])
