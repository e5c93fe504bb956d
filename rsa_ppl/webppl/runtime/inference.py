"""WebPPL's calls of inference and evidence, where the public ones would not do the same."""

from __future__ import annotations

import math
import sys
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

import rsa_ppl
from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.errors import LimitError, ModelError, NotEnumerableError, name_of, unknown
from rsa_ppl.core.query import running
from rsa_ppl.core.world import memory
from rsa_ppl.sampling import Samples, estimate_log_evidence
from rsa_ppl.webppl.runtime import rounding
from rsa_ppl.webppl.runtime.coercion import number, string, truthy
from rsa_ppl.webppl.runtime.distributions import score
from rsa_ppl.webppl.runtime.operators import get
from rsa_ppl.webppl.runtime.order import Unsorted, in_order
from rsa_ppl.webppl.runtime.worlds import Model, Search, filed, sorted_as_met

_EXACT = {"maxExecutions": "max_executions", "strategy": "strategy"}
_CHAIN = {"samples": "samples", "burn": "burn", "lag": "lag"}
METHODS: dict[str | None, tuple[str | None, dict[str, str]]] = {
    None: (None, _EXACT),
    "enumerate": (None, _EXACT),
    "forward": ("forward", {"samples": "samples"}),
    "rejection": ("rejection", {"samples": "samples", "maxScore": "max_score"}),
    "MCMC": ("MCMC", _CHAIN),
    "incrementalMH": ("MCMC", _CHAIN),
}
"""For each of WebPPL's methods, ours and the options that matter to it."""

STRATEGIES = {
    "likelyFirst": "likely_first",
    "depthFirst": "depth_first",
    "breadthFirst": "breadth_first",
}
REFUSED_OPTIONS = {
    "onlyMAP": "Call MAP on the result.",
    "guide": "Use method: 'MCMC'.",
    "callbacks": "Read .samples from the result.",
    "stream": "Read .samples from the result.",
}
SAMPLES_WITHOUT_METHOD = 10_000
FEW_WORLDS = 40
"""Up to here, one world at a time is as quick as the parallel enumerator."""


def infer_options(options: Any) -> dict[str, Any]:
    """WebPPL's options as keywords of `Infer`."""
    given = options if isinstance(options, dict) else {}
    name = given.get("method") or None
    if name not in METHODS:
        raise unknown("method", name, filter(None, METHODS))
    for option, advice in REFUSED_OPTIONS.items():
        if truthy(given.get(option)):
            raise ModelError(f"The option {option} is not supported. {advice}")
    method, names = METHODS[name]
    keywords = {ours: given[key] for key, ours in names.items() if given.get(key) is not None}
    if (strategy := STRATEGIES.get(keywords.pop("strategy", None))) is not None:
        keywords["strategy"] = strategy
    return {"method": method, **keywords} if method else keywords


def Infer(options: Any, model: Any = None) -> Finite:
    """Every form of the call: `Infer(model)`, `Infer({model})` and `Infer(options, model)`."""
    function = (model or options.get("model")) if isinstance(options, dict) else options
    if not callable(function):
        raise ModelError("Infer was not given a model.")
    infer = infer_stepwise if get(options, "method") else infer_or_sample
    return infer(function, **infer_options(options))


def _with_method(method: str) -> Callable[..., Finite]:
    return lambda model, options=None: Infer({**(options or {}), "method": method}, model)


Enumerate, MCMC = _with_method("enumerate"), _with_method("MCMC")
Rejection, ForwardSample = _with_method("rejection"), _with_method("forward")


def MH(model: Model, samples: Any = None, burn: Any = None) -> Finite:
    return MCMC(model, {"samples": samples, "burn": burn})


def AIS(model: Model, options: Any = None) -> float:
    given = options or {}
    return estimate_log_evidence(model, **{k: given[k] for k in ("steps", "samples") if k in given})


def infer_or_sample(model: Model, **limit: Any) -> Finite:
    """`Infer` without a method. As in WebPPL, a continuous draw makes it turn to sampling.

    WebPPL ignores `maxExecutions` here. We heed it only if the whole model is out of reach.
    """
    try:
        try:
            return infer_stepwise(model)
        except (LimitError, RecursionError):
            if "max_executions" not in limit:
                raise
        return infer_stepwise(model, **limit)
    except NotEnumerableError:
        pass
    notice = (
        f"{name_of(model)} cannot be enumerated: using {SAMPLES_WITHOUT_METHOD:,} MCMC samples."
    )
    print(notice, file=sys.stderr)
    return rsa_ppl.Infer(model, method="MCMC", samples=SAMPLES_WITHOUT_METHOD)


def infer_stepwise(model: Model, method: str | None = None, **options: Any) -> Finite:
    """`Infer`, one world at a time in WebPPL's order. Printing and `maxExecutions` show that."""
    if method:
        return rsa_ppl.Infer(model, method=method, **options)
    count = options.get("max_executions", math.inf)
    strategy = options.get("strategy", "depth_first" if count == math.inf else "likely_first")
    return filed(Search(count, strategy).worlds(model))


def infer_in_order(model: Model) -> Finite:
    """`Infer`, with the values in WebPPL's order. `support()` and ties in `MAP` show that."""
    small = _if_small(model)
    return _sorting_later(rsa_ppl.Infer(model), model) if small is None else small


def _if_small(model: Model) -> Finite | None:
    search = Search(widest=FEW_WORLDS)
    worlds = search.worlds(model)
    return None if search.is_too_wide else filed(worlds)


def _sorting_later(dist: Finite, model: Model) -> Finite:
    if dist.is_traced():  # A tracer must not outlive its trace.
        return infer_stepwise(model)
    return Unsorted(dist, lambda: sorted_as_met(dist, model))


def _projected(outcome: Any, project: Any) -> Any:
    return get(outcome, project) if isinstance(project, str) else project(outcome)


def marginalize(dist: Any, project: Any) -> Finite:
    """A missing field is undefined."""
    return rsa_ppl.marginalize(dist, lambda outcome: _projected(outcome, project))


def marginalize_in_order(dist: Any, project: Any) -> Finite:
    return _marginalize_by(infer_in_order, dist, project)


def marginalize_stepwise(dist: Any, project: Any) -> Finite:
    return _marginalize_by(infer_stepwise, dist, project)


def _marginalize_by(infer: Callable[[Model], Finite], dist: Any, project: Any) -> Finite:
    if isinstance(dist, Samples):
        return marginalize(dist, project)
    return infer(lambda: _projected(rsa_ppl.sample(dist), project))


def expectation(dist: Any, function: Any = None) -> Any:
    """Converts each term to a number first, as JavaScript's `*` does."""
    return rsa_ppl.expectation(dist, lambda value: number(function(value) if function else value))


def condition(ok: Any = None) -> None:
    rsa_ppl.condition(truthy(ok))


def observe(dist: Any, value: Any = None) -> Any:
    """Without a value, this draws one."""
    return rsa_ppl.sample(dist) if value is None else rsa_ppl.observe(dist, value)


def observe_loosely(dist: Any, value: Any = None) -> Any:
    """`observe`, finding the value as `score` does."""
    if value is None:
        return rsa_ppl.sample(dist)
    rsa_ppl.factor(score(dist, value))
    return value


def sample(dist: Any) -> Any:
    return rsa_ppl.sample(dist)


def sample_with_factor(dist: Any, weigh: Callable[[Any], Any]) -> Any:
    """Weighs each value before drawing, so a partial search ranks paths by both."""
    world = running.world
    if not isinstance(world, Search):
        value = rsa_ppl.sample(dist)
        rsa_ppl.factor(weigh(value))
        return value
    finite = in_order(dist)
    options = list(finite.options())
    weights = np.array([weigh(value) for value in options], dtype=float)
    # The options take over the path's score, so that the three terms add up in WebPPL's order.
    scores, world.score = world.score + rounding.scores_of(finite) + weights, 0.0
    return rsa_ppl.sample(_Unnormalized(options, scores))


class _Unnormalized(Finite):
    def __init__(self, options: list[Any], scores: Any) -> None:
        self._options, self._scores = options, scores

    def options(self) -> list[Any]:
        return self._options

    def option_scores(self) -> Any:
        return self._scores


def cache(function: Any, _size: Any = None) -> Any:
    return rsa_ppl.cache(function)


class GlobalStore:
    """`globalStore`: fields that each world has its own copy of."""

    def __init__(self) -> None:
        self._token = uuid.uuid4().int

    def get(self, key: Any) -> Any:
        return memory().get((self._token, string(key)))

    def set(self, key: Any, value: Any) -> Any:
        memory()[self._token, string(key)] = value
        return value

    def fields(self) -> dict[str, Any]:
        return {key[1]: value for key, value in memory().items() if key[0] == self._token}


def _counting_process(counts: list[Any], draw: Callable[[list[Any]], Any], index: Any) -> Model:
    store = GlobalStore()

    def next_value(*_: Any) -> Any:
        seen = store.get("counts") or counts
        value = draw(seen)
        store.set("counts", [count + (i == index(value)) for i, count in enumerate(seen)])
        return value

    return next_value


def make_beta_bernoulli(counts: list[Any]) -> Model:
    return _counting_process(
        counts, lambda seen: rsa_ppl.flip(seen[0] / sum(seen)), lambda v: 1 - v
    )


def make_dirichlet_discrete(counts: list[Any]) -> Model:
    return _counting_process(counts, rsa_ppl.discrete, int)
