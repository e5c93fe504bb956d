"""`sweep`: an agent over a grid of parameter values, here or on an executor's workers."""

import inspect
import itertools
import math
import pickle
from collections.abc import Generator, Iterable, Iterator, Mapping, Set
from concurrent.futures import Executor, as_completed
from contextlib import closing
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import xarray as xr

from rsa_ppl.core.blame import in_model_terms
from rsa_ppl.core.errors import LimitError, ModelError, name_of, show, unknown
from rsa_ppl.core.limits import limits
from rsa_ppl.core.progress import progress_bar
from rsa_ppl.core.query import nested_call, running
from rsa_ppl.core.tracing import current_trace
from rsa_ppl.core.values import outcome_key, union_of
from rsa_ppl.fitting import sweeps_shipping as shipping
from rsa_ppl.report.fields import listed
from rsa_ppl.report.labels import distinct
from rsa_ppl.report.tables import OUTCOME, argument_names, axis_coordinate, outcomes_in_order
from rsa_ppl.sampling.options import lowered_limits, whole_number
from rsa_ppl.tables import Agent, probs, whole_table

_CHUNK_SIZE = 500
_CACHE_BYTES = 64 * 2**20
_TASKS = 32
"""An executor gets about this many chunks or more, to keep its workers evenly busy."""

Chunk = tuple[slice, ...]
Part = tuple[list[Any], np.ndarray]
"""The outcomes in one chunk, and their probabilities."""


class _Job(NamedTuple):
    agent: Agent
    axes: list[list[Any]]
    grid: dict[str, list[Any]]
    fixed: dict[str, Any]
    outcomes: list[Any] | None


def sweep(
    agent: Agent,
    /,
    *axes: Iterable[Any],
    outcomes: Iterable[Any] | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    **parameters: Any,
) -> xr.DataArray:
    """`table` at every combination of the keyword parameters that are given as lists.

    The dimensions are those parameters, the agent's arguments (`axes`), and `outcome`. A parameter
    given as one value is fixed. The grid is computed in chunks of at most `chunk_size`
    combinations, here or by `executor`: any `concurrent.futures.Executor`, or a Dask client.
    """
    if not callable(agent):
        raise ModelError(
            "sweep takes an agent and lists of values, as in sweep(listener, words, "
            f"alpha=[1, 2, 3]), not {show(agent)}."
        )
    if current_trace() is not None:
        raise ModelError("A sweep cannot run under jit, grad or vmap. Use probs instead.")
    grid = {name: _grid_axis(name, v) for name, v in parameters.items() if _is_swept(v)}
    fixed = {name: value for name, value in parameters.items() if name not in grid}
    outcomes = None if outcomes is None else listed(outcomes, "outcomes")
    job = _Job(
        agent, [listed(axis, "Each axis of a sweep") for axis in axes], grid, fixed, outcomes
    )
    _check_arguments(job)
    _check_size(job, len(outcomes or [None]))

    shape = tuple(map(len, grid.values()))
    if chunk_size is None:
        tasks = 1 if executor is None else _TASKS
        chunk_size = min(_CHUNK_SIZE, math.ceil(math.prod(shape) / tasks))
    chunks = list(_chunks(shape, whole_number("chunk_size", chunk_size, least=1)))
    finished = _run_here(job, chunks) if executor is None else _run_on(executor, job, chunks)
    parts: dict[int, Part] = {}
    with progress_bar(f"sweep({name_of(agent)})", len(chunks), "chunks") as bar, closing(finished):
        for index, part in finished:
            _check_size(job, len(part[0]))
            parts[index] = part
            bar.update()
    return _assemble(job, [(chunk, parts[index]) for index, chunk in enumerate(chunks)])


def _is_swept(value: Any) -> bool:
    is_single = isinstance(value, (str, bytes, Mapping)) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_single


def _grid_axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, Set):  # Its own order changes from run to run.
        values = outcomes_in_order(sorted(values, key=repr))
    values = listed(np.asarray(values) if hasattr(values, "__array__") else values, name)
    if not values:
        raise ModelError(f"There is nothing to sweep: the list of values for {name} is empty.")
    return values


def _check_arguments(job: _Job) -> None:
    signature = inspect.signature(job.agent)
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    for name in job.grid | job.fixed:
        if name not in signature.parameters and inspect.Parameter.VAR_KEYWORD not in kinds:
            raise unknown(f"parameter of {name_of(job.agent)}", name, signature.parameters)
    try:
        signature.bind(*job.axes, **job.grid, **job.fixed)
    except TypeError as error:
        raise ModelError(f"sweep cannot call {name_of(job.agent)}: {error}.") from None


def _check_size(job: _Job, outcomes: int) -> None:
    cells = math.prod(map(len, [*job.grid.values(), *job.axes])) * outcomes
    if cells > limits.max_cells:
        raise LimitError(
            f"This sweep has at least {cells:,} probabilities, and rsa_ppl.limits.max_cells is "
            f"{limits.max_cells:,}. Use a coarser grid, list fewer outcomes, or raise the limit."
        )


def _chunks(shape: tuple[int, ...], size: int) -> Iterator[Chunk]:
    """Blocks that cover the grid in order. Within a block, work is shared along every axis."""
    lengths: list[int] = []
    for length in reversed(shape):
        lengths.insert(0, min(length, size))
        size = max(1, size // length)
    cuts = [[slice(i, i + n) for i in range(0, whole, n)] for whole, n in zip(shape, lengths)]
    return itertools.product(*cuts)


def _compute(job: _Job, chunk: Chunk) -> Part:
    agent, names, fixed = job.agent, list(job.grid), job.fixed
    axes = [values[cut] for values, cut in zip(job.grid.values(), chunk)] + job.axes

    def at_point(*values: Any) -> Any:
        return agent(*values[len(names) :], **dict(zip(names, values)), **fixed)

    # No chunk comes twice, so its tables would only fill the caches.
    with nested_call(at_point, axes), lowered_limits(cache_bytes=_CACHE_BYTES):
        if job.outcomes is None:
            return whole_table(at_point, *axes)
        return job.outcomes, probs(at_point, *axes, outcomes=job.outcomes)


def _run_here(job: _Job, chunks: list[Chunk]) -> Generator[tuple[int, Part], None, None]:
    return ((index, _compute(job, chunk)) for index, chunk in enumerate(chunks))


def _run_on(
    executor: Any, job: _Job, chunks: list[Chunk]
) -> Generator[tuple[int, Part], None, None]:
    if hasattr(executor, "get_executor"):  # A Dask client.
        executor = executor.get_executor()
    if not isinstance(executor, Executor):
        raise ModelError(
            f"executor must be a concurrent.futures Executor or Dask client, not {show(executor)}."
        )
    if running.query is not None:
        raise ModelError("A sweep inside Infer or a cached function cannot use an executor.")
    package, pending = shipping.pack(job), {}
    try:
        for index, chunk in enumerate(chunks):
            pending[executor.submit(_sweep_chunk, package, chunk)] = index
        for future in as_completed(pending):
            pickled, values = future.result()
            yield (
                pending[future],
                (_received(pickled) if job.outcomes is None else job.outcomes, values),
            )
    finally:
        for future in pending:
            future.cancel()


def _sweep_chunk(package: bytes, chunk: Chunk) -> tuple[bytes, np.ndarray]:
    """Runs on a worker."""
    try:
        outcomes, values = _compute(shipping.unpack(package), chunk)
        return cloudpickle.dumps(outcomes), values
    except Exception as error:
        failure = in_model_terms(error)
    # Its message says where it arose, and the frames of nested agents can be too many to pickle.
    failure.__context__ = failure.__cause__ = None
    raise failure.with_traceback(None)


def _received(pickled: bytes) -> list[Any]:
    outcomes = pickle.loads(pickled)
    for outcome, again in zip(outcomes, pickle.loads(pickled)):
        if outcome_key(outcome) != outcome_key(again):
            raise ModelError(
                f"The outcome {show(outcome)} is equal only to itself, so the copies from "
                "workers do not match. List the outcomes, as in sweep(..., outcomes=[...])."
            )
    return outcomes


def _assemble(job: _Job, parts: list[tuple[Chunk, Part]]) -> xr.DataArray:
    outcomes = job.outcomes
    if outcomes is None:
        outcomes = outcomes_in_order(union_of(own for _, (own, _) in parts))
        _check_size(job, len(outcomes))
    columns = {outcome_key(outcome): column for column, outcome in enumerate(outcomes)}
    axes = [*job.grid.values(), *job.axes, outcomes]
    result = np.zeros([len(axis) for axis in axes])
    for chunk, (own, values) in parts:
        places = [columns[outcome_key(v)] for v in own] if job.outcomes is None else slice(None)
        result[chunk][..., places] = values
    names = [*job.grid, *argument_names(job.agent, len(job.axes))]
    dims = [*distinct(names, [OUTCOME]), OUTCOME]
    coords = {dim: axis_coordinate(axis) for dim, axis in zip(dims, axes)}
    return xr.DataArray(result, coords, dims, name="probability")
