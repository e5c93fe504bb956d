"""Scores, expectations and observations of distributions that differ between worlds."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.discrete import Categorical
from rsa_ppl.core.evidence import observe
from rsa_ppl.core.foreign import as_distribution
from rsa_ppl.core.records import field_of
from rsa_ppl.core.statistics import expectation, kl_divergence
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.enumeration.parallel.arrays.grid import (
    Counting,
    Grid,
    axes_of,
    combine,
    gather,
    stretch,
    union,
    without,
)
from rsa_ppl.enumeration.parallel.arrays.scores import Scores, masked
from rsa_ppl.enumeration.parallel.language import traced
from rsa_ppl.enumeration.parallel.language.branching import by_cases
from rsa_ppl.enumeration.parallel.language.calls import DECLINED, call, method_rule, rule
from rsa_ppl.enumeration.parallel.language.operators import binary, unary
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.language.tabulation import apply, tabulate
from rsa_ppl.enumeration.parallel.rules.draws import Weighted, weigh
from rsa_ppl.enumeration.parallel.run import UNREACHED, Run, negated
from rsa_ppl.enumeration.parallel.signals import NoWorldHere, StepAside
from rsa_ppl.enumeration.parallel.values import distributions
from rsa_ppl.enumeration.parallel.values.batch import from_weights
from rsa_ppl.enumeration.parallel.values.conversion import as_floats, infinities
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import Cases, Delayed, Lifted, Numbers, Table


def as_dists(value: Any) -> Dists | None:
    if type(value) is Weighted and value.scores and not isinstance(value.options, Lifted):
        outcome = Table(Counting(value.dim), value.options)
        value = distributions.dists(from_weights(value.scores, (value.dim,), outcome))
    found = distributions.as_dists(value)
    return None if found is None or found.batch.flat().has_twins() else found


def _score(dist: Any, value: Any) -> Any:
    return as_distribution(dist).score(value)


def _prob(dist: Any, value: Any) -> Any:
    return as_distribution(dist).prob(value)


def lookup(run: Run, dist: Any, value: Any, log: bool = True) -> Any:
    """The log probability or the probability of `value`."""
    if type(dist) is Cases:
        return by_cases(run, dist, lambda case: lookup(run, case, value, log))
    if not isinstance(dist, Lifted) and not isinstance(value, Lifted):
        return (_score if log else _prob)(dist, value)
    found = as_dists(dist)
    result = found and found.lookup(value, log)
    return tabulate(run, _score if log else _prob, [dist, value], {}) if result is None else result


@method_rule("score", "prob")
def _lookup_method(run: Run, name: str, dist: Any, *args: Any, **kwargs: Any) -> Any:
    found = as_dists(dist) if len(args) == 1 and not kwargs else None
    return DECLINED if found is None else lookup(run, found, args[0], log=name == "score")


@rule(observe, always=True)
def _observe(run: Run, dist: Any, value: Any) -> Any:
    score = lookup(run, dist, value)
    if type(dist) is Dists and type(value) is str and value not in dist.flat().positions:
        run.note_impossible(value, Categorical(vs=dist.flat().values))
    if type(dist) is Dists and type(score) is Numbers:  # Valid already.
        run.add_factor(score)
    else:
        weigh(run, score)
    return value


def _average(run: Run, dist: Any, term: Callable[[Any], Any]) -> Any:
    """The mean of `term(value)`. The values lie on an axis of their own, which is then summed."""
    if type(dist) is Cases:
        return by_cases(run, dist, lambda case: _required(_average(run, case, term)))
    found = as_dists(dist)
    if found is None:
        return DECLINED
    flat, index, dim, scores = found.opened()
    values, sites = Table(Counting(dim), flat.values, distinct=True), len(run.trace)
    values = values.copied() if run.query.may_mutate else values
    impossible = scores.impossible()
    result = run.under(negated(impossible), lambda: term(values)) if impossible else term(values)
    if result is UNREACHED:
        raise NoWorldHere
    terms: Scores | None = as_floats(result)
    if terms is None or len(run.trace) > sites:
        raise StepAside("averages a function that draws, or whose values are not numbers")
    void = infinities(terms)  # type: ignore[arg-type]
    if void and impossible:
        void = combine(lambda v, i: v & ~i, void, impossible)
    if impossible:
        terms = masked(terms, impossible, 0.0)
    probs = gather(flat.probs(), index)
    dims = union(probs.dims, terms.dims)
    p, x = probs.on(dims), terms.on(dims)
    if is_traced(p) or is_traced(x):
        products = traced.multiply(p, x)
        products = (
            namespace(products).where(p > 0, products, 0.0) if void or is_traced(x) else products
        )
    else:
        products = np.where(np.isfinite(x), p * x, x) if void else p * x  # However small p is.
    total = stretch(products, dims).sum(axes_of(dims, (dim,)))
    if void:
        void = Grid(without(void.dims, (dim,)), void.data.any(axes_of(void.dims, (dim,))))
    return Numbers(
        without(dims, (dim,)), total, float, void if is_traced(total) else None
    ).simplified()


def _required(value: Any) -> Any:
    if value is DECLINED:
        raise StepAside("averages over a distribution that cannot be listed")
    return value


@rule(expectation)
def _expectation(run: Run, dist: Any, f: Any = None) -> Any:
    def term(value: Any) -> Any:
        if f is None:
            return value
        return apply(run, field_of, value, f) if is_key else call(run, f, [value], {})

    examples = f.values if type(f) is Table else [f]
    is_key = type(f) not in (Closure, Cases, Delayed) and not any(map(callable, examples))
    sites = len(run.trace)
    try:
        return _average(run, dist, term)
    except StepAside:
        run.forget_sites_after(sites)
        return DECLINED


@method_rule("entropy")
def _entropy(run: Run, name: str, dist: Any) -> Any:
    return _average(run, dist, lambda value: unary(run, operator.neg, lookup(run, dist, value)))


@rule(kl_divergence)
def _kl_divergence(run: Run, p: Any, q: Any) -> Any:
    def log_ratio(value: Any) -> Any:
        return binary(run, operator.sub, lookup(run, p, value), lookup(run, q, value))

    return _average(run, p, log_ratio)
