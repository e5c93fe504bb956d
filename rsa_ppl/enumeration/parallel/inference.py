"""The parallel `Infer`: by itself, or inside another run with whose draws it shares axes."""

import functools
import gc
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from rsa_ppl.core.blame import add_world, no_possible_world
from rsa_ppl.core.discrete import RandomInteger
from rsa_ppl.core.distribution import TIE, Finite
from rsa_ppl.core.errors import name_of
from rsa_ppl.core.evidence import factor
from rsa_ppl.core.query import Query, SharedData, running
from rsa_ppl.core.tracing import namespace
from rsa_ppl.core.values import distinct_values, union_of
from rsa_ppl.enumeration.parallel.arrays.grid import Counting
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.chunks import in_chunks
from rsa_ppl.enumeration.parallel.conclusion import check_outcome, conclude
from rsa_ppl.enumeration.parallel.language.calls import explanation, interpret
from rsa_ppl.enumeration.parallel.run import FINAL_ERRORS, UNREACHED, Guard, Run, negated
from rsa_ppl.enumeration.parallel.signals import Abandon, GiveUp, NoWorldHere, StepAside, TooLarge
from rsa_ppl.enumeration.parallel.sites import DrawSite, annotated
from rsa_ppl.enumeration.parallel.values.batch import Batch, from_weights
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.distributions import Dists, dists
from rsa_ppl.enumeration.parallel.values.lifted import Lifted, Struct, Table, copied
from rsa_ppl.enumeration.report import Report, open_report

T = TypeVar("T")

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class NoPossibleWorld(Exception):
    """A sequential run would take far longer to find the same."""


class GaveUp(Exception):
    """The work must be done sequentially, for the reason in the message."""


@contextmanager
def _array_work() -> Iterator[None]:
    """Silences NumPy, whose errors we check ourselves, and makes garbage collection rarer.

    With JAX imported, one full collection takes ten times as long as a small query.
    """
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        gc.set_threshold(*thresholds)


def or_give_up(query: Query, function: Any, compute: Callable[[], T], *inputs: Any) -> T:
    """The way in from ordinary Python. Raises `GaveUp` rather than any error of the model."""
    key = "gave up", getattr(function, "__code__", None) or id(function)
    if key in query.notes:
        raise GaveUp(query.notes[key][0])
    shared = SharedData(query, function, *inputs)
    try:
        with _array_work():
            result = compute()
    except (*FINAL_ERRORS, NoPossibleWorld):
        shared.check()
        raise
    except GiveUp as signal:
        reason = explanation(signal)
    except Exception as error:
        reason = f"it raises {type(error).__name__} in a possible world"
        if isinstance(error, NoWorldHere):
            reason = "it has no possible world"
    else:
        shared.check()
        return result
    shared.check()
    query.notes[key] = reason, function
    raise GaveUp(reason)


def enumerate_in_parallel(
    model: Callable[[], Any],
    query: Query,
    report: Report | None,
    continuous: Callable[[Any, int], Any] | None,
) -> Finite:
    def body(run: Run) -> Any:
        run.continuous = continuous
        return interpret(run, model, (), {})

    def compute() -> Finite:
        batch = _batch(query, None, report, name_of(model), body)
        if batch.log_evidence.impossible():
            raise NoWorldHere
        return dists(batch)

    try:
        return or_give_up(query, model, compute)
    except NoPossibleWorld as impossible:
        error = no_possible_world(model, impossible.args[0])
    add_world(error, model, None)
    raise error


def as_one_world(model: Callable[[], Any], query: Query) -> Callable[[], Any]:
    """`model` for a sequential run under JAX, where only we can give `math.exp` a tracer."""

    def in_one_world() -> Any:
        world, spread = running.world, 0.0
        assert world is not None

        def one_option(_: int, size: int) -> range:
            nonlocal spread
            with world:
                position = world.draw(RandomInteger(size))
            spread += math.log(size)  # The site keeps the option's own weight.
            return range(position, position + 1)

        try:
            with Run(query, None) as run, np.errstate(all="ignore"):
                run.chunk = one_option
                value = run.if_reached(lambda: interpret(run, model, (), {}))
        except GiveUp:
            return model()
        evidence = conclude(run.sites, None).log_evidence
        factor(-math.inf if evidence.impossible() or value is UNREACHED else evidence.data + spread)
        return as_table(value).values[0]

    return functools.wraps(model)(in_one_world)


def infer_within(parent: Run, model: Any, body: Callable[[Run], Any] | None = None) -> Any:
    """The distribution of `model()` or, if given, of `body`, in each world of `parent`."""
    query = parent.query
    report = parent.report if body else open_report(model)
    try:
        run_model = body or (lambda run: interpret(run, model, (), {}))
        batch = _batch(query, parent, None if body else report, name_of(model), run_model)
    except BaseException:
        if report is not None and not body:
            report.completed = False
        raise
    if impossible := batch.log_evidence.impossible():
        parent.fail(impossible, "has an inner Infer without a possible world")
    return dists(batch)


def _batch(
    query: Query, parent: Run | None, report: Report | None, name: str, body: Callable[[Run], Any]
) -> Batch:
    def finish(run: Run) -> Batch:
        with run:
            value = body(run)
        if run.interrupted:
            raise Abandon("draws inside a property or an operator")
        sites = [message["fn"] for message in run.trace.values()]
        batch = conclude(sites, value)
        if parent is None and not run.chunk and batch.log_evidence.impossible():
            raise NoPossibleWorld(run.missed)
        if report is not None:
            report.trace = annotated(run.trace)
            report.draws = [site.size for site in sites if type(site) is DrawSite]
            report.rows = [dim.size for dim in batch.given]
            report.chunks += 1
        return batch

    run = Run(query, report, parent)
    try:
        return finish(run)
    except TooLarge as signal:
        if isinstance(run.outer, Run) and run.outer.in_infer:
            raise  # The outermost Infer has the draws that made these arrays large.
        too_large = signal.with_traceback(None)
    return in_chunks(name, run, too_large, lambda: Run(query, report, parent), finish)


def mapped_in_place(run: Run, dists: Dists, function: Any) -> Dists | None:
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


def best_of(value: Dists | Finite) -> Any:
    """The uniform distribution over the most probable values, in each world."""
    if isinstance(value, Finite):
        return value.best()
    flat = value.flat()
    scores = flat.log_probs()
    tied = scores.data >= scores.data.max(scores.dims.index(flat.dim), keepdims=True) - TIE
    weights = Scores(scores.dims, namespace(tied).where(tied, 0.0, -np.inf), scores.void)
    batch = from_weights(weights, flat.over, Table(Counting(flat.dim), flat.values), flat.rank)
    batch.log_evidence = flat.log_evidence
    return Dists(batch, value.index)
