"""Draws and evidence, for all worlds at once."""

import math
from typing import Any

import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.discrete import Bernoulli, Categorical, Discrete, RandomInteger
from rsa_ppl.core.distribution import Finite, Marginal
from rsa_ppl.core.draws import categorical, discrete, flip, random_integer, sample, uniform_draw
from rsa_ppl.core.evidence import condition, factor, holds
from rsa_ppl.core.limits import limits
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.core.values import copy_value
from rsa_ppl.enumeration.parallel.arrays.forms import Linear, Sparse
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Grid, gather
from rsa_ppl.enumeration.parallel.arrays.normalising import normalise
from rsa_ppl.enumeration.parallel.arrays.scores import Scores, filled, masked
from rsa_ppl.enumeration.parallel.language import containers
from rsa_ppl.enumeration.parallel.language.branching import by_cases, truth
from rsa_ppl.enumeration.parallel.language.calls import DECLINED, Rule, call, rule
from rsa_ppl.enumeration.parallel.language.tabulation import apply, tabulate
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import Abandon
from rsa_ppl.enumeration.parallel.values.conversion import as_floats, merge, pick
from rsa_ppl.enumeration.parallel.values.distributions import Dists, as_dists
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Delayed,
    Lifted,
    Numbers,
    Struct,
    Table,
    any_lifted,
    table,
)


class Weighted(Delayed):
    """A primitive distribution with lifted parameters: its options and their scores."""

    __slots__ = ("dim", "options", "scores")

    dim: Dim
    options: Any
    scores: Scores | None

    @staticmethod
    def of(recipe: tuple[Any, ...], dim: Dim, options: Any, scores: Scores | None) -> "Weighted":
        dist = Weighted(*recipe)
        dist.dim, dist.options, dist.scores = dim, options, scores
        return dist


@rule(Bernoulli)
def _bernoulli(run: Run, p: Any = 0.5) -> Any:
    chance = as_floats(p) if isinstance(p, Lifted) else None
    if chance is None:
        return DECLINED
    data, dim = chance.data, Dim(2)
    if is_traced(data):
        sides = logspace.log(data), logspace.log(1 - data)
    else:
        if not (data.min() >= 0 and data.max() <= 1):
            invalid = ~((data >= 0) & (data <= 1))
            run.fail(Grid(chance.dims, invalid), "has an invalid probability")
            data = np.where(invalid, 0.5, data)
        sides = np.log(data), np.log1p(-data)
    scores = pick(Counting(dim), [Grid(chance.dims, side) for side in sides])
    return Weighted.of((Bernoulli, p), dim, (True, False), Scores(scores.dims, scores.data))


@rule(Categorical)
def _categorical(run: Run, ps: Any = None, vs: Any = None) -> Any:
    if not any_lifted((ps, vs)) or vs is None:
        return DECLINED
    options = vs if isinstance(vs, Lifted) else Categorical(None, vs).vs
    if isinstance(vs, Lifted) and (type(vs) is not Struct or vs.keys is not None):
        return DECLINED
    dim = Dim(containers.length(run, options))
    scores = None if ps is None else _normalised(run, ps, dim)
    return (
        DECLINED if scores is DECLINED else Weighted.of((Categorical, ps, vs), dim, options, scores)
    )


@rule(Discrete)
def _discrete(run: Run, ps: Any) -> Any:
    size = containers.length(run, ps) if isinstance(ps, Lifted) else None
    if type(size) is not int or not size:
        return DECLINED
    dim = Dim(size)
    scores = _normalised(run, ps, dim)
    return DECLINED if scores is DECLINED else Weighted.of((Discrete, ps), dim, range(size), scores)


def _normalised(run: Run, ps: Any, dim: Dim) -> Any:
    if type(ps) is Table:
        is_sequence = all(type(each) in (list, tuple, np.ndarray) for each in ps.values)
    else:
        is_sequence = type(ps) in (Delayed, list, tuple) or (type(ps) is Struct and not ps.keys)
    if not is_sequence or containers.length(run, ps) != dim.size:
        return DECLINED
    weights = as_floats(containers.subscript(run, ps, Table(Counting(dim), range(dim.size))))
    if weights is None:
        return DECLINED
    scores = filled(Scores(weights.dims, logspace.log(weights.data)), (dim,))
    if not is_traced(scores.data):
        axis = scores.dims.index(dim)
        invalid = ~np.isfinite(scores.data.max(axis))  # A negative weight has made a NaN.
        if invalid.any():
            rows = Grid(scores.dims[:axis] + scores.dims[axis + 1 :], invalid)
            run.fail(rows, "has invalid weights")
            scores = masked(scores, rows, 0.0)
    return normalise(scores, (dim,)).log_probs()


@rule(sample, always=True)
def _sample(run: Run, dist: Any) -> Any:
    if isinstance(dist, Finite):
        return _draw_plain(run, dist)
    if type(dist) is Cases:
        return by_cases(run, dist, lambda case: call(run, sample, [case], {}))
    if type(dist) is Weighted:
        dim = Dim(dist.dim.size)
        positions = run.choose(dim, dist.scores and dist.scores.at({dist.dim: Counting(dim)}))
        if type(dist.options) is Struct:
            return merge(positions, dist.options.items)
        return table(positions, dist.options, distinct=True)
    if type(dist) is Table and all(isinstance(each, Marginal) for each in dist.values):
        dist = as_dists(dist) or dist
    if type(dist) is not Dists:
        return DECLINED
    flat, index, dim, scores = dist.opened()
    rank = flat.rank
    positions = run.choose(dim, scores, rank and (lambda: gather(rank(), index)))
    return table(positions, _own_copy(run, flat.values), distinct=True)


def _draw_plain(run: Run, dist: Finite) -> Any:
    options, scores = dist.options(), None
    if len(options) > limits.max_cells:
        raise Abandon("makes a draw with too many values")
    if not isinstance(dist, Categorical) or dist.ps is not None:
        scores, kept = dist.option_scores(), dist.possible_options()
        if len(kept) < len(options):
            options, scores = [options[at] for at in kept.tolist()], scores[kept]
    dim = Dim.along(options)
    positions = run.choose(dim, None if scores is None else Scores((dim,), scores))
    if isinstance(dist, Marginal):
        options = _own_copy(run, options)
    return table(positions, options, distinct=True)


def _own_copy(run: Run, values: Any) -> Any:
    return copy_value(list(values)) if run.query.may_mutate else values


def _draw_rule(function: Any, distribution: Any, *fixed: Any) -> None:
    @rule(function, always=True)
    def draw(run: Run, *args: Any, **kwargs: Any) -> Any:
        if fixed:
            if kwargs.keys() - {"values"}:
                return DECLINED
            args, kwargs = (*fixed, *args, *kwargs.values()), {}
        if not any_lifted(args) and not any_lifted(kwargs.values()):
            return _draw_plain(run, distribution(*args, **kwargs))
        build = _LIFTED.get(distribution)
        dist = build(run, *args, **kwargs) if build else DECLINED
        return DECLINED if dist is DECLINED else _sample(run, dist)


_LIFTED: dict[type, Rule] = {Bernoulli: _bernoulli, Categorical: _categorical, Discrete: _discrete}
_draw_rule(flip, Bernoulli)
_draw_rule(categorical, Categorical)
_draw_rule(uniform_draw, Categorical, None)
_draw_rule(discrete, Discrete)
_draw_rule(random_integer, RandomInteger)


@rule(factor, always=True)
def weigh(run: Run, score: Any) -> None:
    scores: Scores | None = as_floats(score)
    if scores is None:
        return tabulate(run, factor, [score], {})
    form = scores.form
    if type(form) is Sparse and (
        scores.traced or (form.fill < 0 and np.isfinite(form.values).all())
    ):
        scores = Scores.of(scores.dims, Sparse(form.pattern, form.axes, form.values))
    elif type(form) is Linear:
        pass
    elif is_traced(scores.data):
        if scores.void:
            estimate, scores = scores.estimate, masked(scores, scores.void, -math.inf)
            scores.estimate = estimate
    elif not scores.data.max() < math.inf:
        invalid = Grid(scores.dims, ~(scores.data < math.inf))
        run.fail(invalid, "has a factor that is NaN or +inf")
        scores = masked(scores, invalid, 0.0)
    return run.add_factor(scores)


@rule(condition, always=True)
def _condition(run: Run, ok: Any) -> None:
    is_number = type(ok) in (Numbers, bool) or is_traced(ok)
    is_number = is_number or (type(ok) is Table and as_floats(ok) is not None)
    test = truth(run, ok if is_number else apply(run, holds, ok))
    if test is False:
        run.add_factor(Scores((), np.float64(-math.inf)))
    elif test is not True:
        run.add_factor(Scores(test.dims, namespace(test.data).where(test.data, 0.0, -math.inf)))
