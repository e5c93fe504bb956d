"""The parallel `Infer`: runs a model to a batch of distributions, or gives up."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rsa_ppl.core.blame import add_caller, add_world, no_possible_world
from rsa_ppl.core.discrete import RandomInteger
from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.errors import LimitError, context_of, name_of
from rsa_ppl.core.evidence import factor
from rsa_ppl.core.query import Query, SharedData, running
from rsa_ppl.enumeration.parallel.chunks import in_chunks
from rsa_ppl.enumeration.parallel.conclusion import conclude
from rsa_ppl.enumeration.parallel.language.calls import explanation, interpret
from rsa_ppl.enumeration.parallel.run import FINAL_ERRORS, UNREACHED, Run
from rsa_ppl.enumeration.parallel.signals import Abandon, GiveUp, NoWorldHere, TooLarge
from rsa_ppl.enumeration.parallel.sites import DrawSite, annotated
from rsa_ppl.enumeration.parallel.values.batch import Batch
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.distributions import dists
from rsa_ppl.enumeration.report import Report

T = TypeVar("T")


class NoPossibleWorld(Exception):
    """A sequential run would take far longer to find the same."""


class GaveUp(Exception):
    """The work must be done sequentially, for the reason in the message."""


def or_give_up(query: Query, function: Any, compute: Callable[[], T], *inputs: Any) -> T:
    """The way in from ordinary Python. Raises `GaveUp` rather than any error of the model."""
    key = "gave up", getattr(function, "__code__", None) or id(function)
    if key in query.notes:
        raise GaveUp(query.notes[key][0])
    shared = SharedData(query, function, *inputs)
    try:
        with np.errstate(all="ignore"):  # We check for errors ourselves.
            result = compute()
    except (*FINAL_ERRORS, NoPossibleWorld) as error:
        shared.check()
        if isinstance(error, LimitError) and not context_of(error):
            add_caller(error)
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
        batch = run_to_batch(query, None, report, name_of(model), body)
        if batch.log_evidence.impossible():
            raise NoWorldHere
        if not batch.traced and batch.log_evidence.data == math.inf:
            raise Abandon("has factors that overflow")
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


def run_to_batch(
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
