"""`Infer`, `marginalize` and `maximize` when they are called for many worlds at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsa_ppl.core.distribution import TIE, Finite
from rsa_ppl.core.draws import sample
from rsa_ppl.core.errors import name_of
from rsa_ppl.core.evidence import factor
from rsa_ppl.core.tracing import namespace
from rsa_ppl.core.values import distinct_values, union_of
from rsa_ppl.enumeration.parallel.arrays.grid import Counting
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.conclusion import check_outcome
from rsa_ppl.enumeration.parallel.inference import run_to_batch
from rsa_ppl.enumeration.parallel.language.branching import by_cases
from rsa_ppl.enumeration.parallel.language.calls import DECLINED, call, interpret, rule
from rsa_ppl.enumeration.parallel.language.containers import attribute
from rsa_ppl.enumeration.parallel.language.scopes import Closure
from rsa_ppl.enumeration.parallel.run import Guard, Run, negated
from rsa_ppl.enumeration.parallel.signals import Abandon, StepAside
from rsa_ppl.enumeration.parallel.values.batch import Batch, from_weights
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.distributions import Dists, Result, dists
from rsa_ppl.enumeration.parallel.values.lifted import (
    Cases,
    Lifted,
    Struct,
    Table,
    any_lifted,
    copied,
)
from rsa_ppl.enumeration.report import open_report


def register(infer: Any, marginalize: Any, maximize: Any, is_parallel: Callable[..., bool]) -> None:
    """Gives rules to the three public functions, which are defined above this package."""

    @rule(infer)
    def infer_rule(run: Run, model: Any, *args: Any, **options: Any) -> Any:
        if not isinstance(model, Lifted) or any_lifted([*args, *options.values()]):
            return DECLINED
        if run.query.sequential or not is_parallel(*args, **options):
            return DECLINED
        try:
            return _infer_within(run, model)
        except StepAside:  # For one list of arguments at a time, it may yet run in parallel.
            return DECLINED

    @rule(maximize)
    def maximize_rule(run: Run, model: Any) -> Any:
        dist = infer_rule(run, model)
        return DECLINED if dist is DECLINED else _best_of(dist)

    @rule(marginalize)
    def marginalize_rule(run: Run, dist: Any, key_or_function: Any) -> Any:
        key = key_or_function
        if type(dist) is Cases:
            return by_cases(run, dist, lambda case: call(run, marginalize, [case, key], {}))
        if type(key) is Table and type(dist) is Dists:
            return by_cases(run, key, lambda case: call(run, marginalize, [dist, case], {}))
        return _marginal(run, dist, key)


def _marginal(run: Run, dist: Any, key: Any) -> Any:
    if type(dist) is not Dists and (type(key) is not Closure or type(dist) is not Result):
        return DECLINED
    if not callable(key) and type(key) is not Closure:
        try:
            return Dists(dist.batch.project(key), dist.index)
        except Exception:  # Perhaps only impossible values lack the field.
            return DECLINED
    if type(dist) is Dists and (result := _mapped_in_place(run, dist, key)):
        return result

    def mapped(inner: Run) -> Any:
        call(inner, factor, [attribute(inner, dist, "log_evidence")], {})
        return call(inner, key, [call(inner, sample, [dist], {})], {})

    return _checked(run, run_to_batch(run.query, run, None, name_of(key), mapped))


def _infer_within(parent: Run, model: Any) -> Any:
    """The distribution of `model()` in each world of `parent`."""
    report = open_report(model)
    try:
        batch = run_to_batch(
            parent.query, parent, report, name_of(model), lambda run: interpret(run, model, (), {})
        )
    except BaseException:
        if report is not None:
            report.completed = False
        raise
    return _checked(parent, batch)


def _checked(parent: Run, batch: Batch) -> Any:
    if impossible := batch.log_evidence.impossible():
        parent.fail(impossible, "has an inner Infer without a possible world")
    return dists(batch)


def _mapped_in_place(run: Run, dists: Dists, function: Any) -> Dists | None:
    """The distributions of `function(value)` on the batch's own weights, if it only computes."""
    batch, inner = dists.batch, Run(run.query, None, infers=False)
    if run.query.may_mutate or _has_twins(batch.value):
        return None
    try:
        if isinstance(function, Lifted) and function.axes():
            return None
        if impossible := batch.log_probs().impossible():
            inner.guard = Guard(negated(impossible))
        with inner:
            value = interpret(inner, function, [batch.value], {})
        check_outcome(value)
    except (Exception, StepAside, Abandon):  # The general route will tell whether that matters.
        return None
    return Dists(batch.with_value(copied(value)), dists.index)


def _has_twins(value: Any) -> bool:
    """Whether a function might tell apart two values that are one outcome, as 1 and 1.0 are."""
    if type(value) is Struct:
        return any(map(_has_twins, value.items))
    values = distinct_values(as_table(value).values, by_content=True)[0]
    return len(union_of([values])) < len(values)


def _best_of(value: Dists | Finite) -> Any:
    """The uniform distribution over the most probable values, in each world."""
    if isinstance(value, Finite):
        return value.best()
    flat = value.flat()
    if flat.has_traced_values:
        raise StepAside("maximises over outcomes that hold a traced number")
    scores = flat.log_probs()
    tied = scores.data >= scores.data.max(scores.dims.index(flat.dim), keepdims=True) - TIE
    weights = Scores(scores.dims, namespace(tied).where(tied, 0.0, -np.inf), scores.void)
    batch = from_weights(weights, flat.over, Table(Counting(flat.dim), flat.values), flat.rank)
    batch.log_evidence = flat.log_evidence
    return Dists(batch, value.index)
