"""Compiles the programs of a fit: in the background, cheaply, and only once."""

import os
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.dtypes import prng_key
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal
from xxhash import xxh3_128

from rsa_ppl.core.collector import rare_collections
from rsa_ppl.fitting.model import Evaluation, Model

_KEPT_PROGRAMS = 24
_BATCH_VALUES = 2**21
_LARGEST_BATCH = 256
# LLVM's first level compiles in two thirds of the time, and its code is as quick on small arrays.
_QUICK = {"xla_backend_optimization_level": 1}
_SMALL_ARRAY = 2_000

_programs: OrderedDict[Hashable, Future[Any]] = OrderedDict()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_background(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
    def run() -> Any:
        with jax.enable_x64(True):  # A new thread does not inherit it.
            return function(*args, **kwargs)

    thread = ThreadPoolExecutor(1)
    running = thread.submit(run)
    thread.shutdown(wait=False)
    return running


class Programs:
    """The compiled functions of a model.

    They are remembered under the text and constants of the program that evaluates the model. These
    hold every number which the agents read, so nothing is ever stale, and none of the responses.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        results = [var.aval for equation in model.jaxpr.eqns for var in equation.outvars]
        sizes = [getattr(result, "size", 0) for result in results]
        self._options = _QUICK if max(sizes, default=0) <= _SMALL_ARRAY else None
        variants = max(member.variants.size for member in model.members)
        values = variants * sum(summary.size for summary in model.summaries) + model.size
        self.batch = int(np.clip(_BATCH_VALUES // values, 1, _LARGEST_BATCH))

        def evaluate(positions: Any, summaries: Any) -> Any:
            return jax.lax.map(lambda position: model.evaluate(position, summaries), positions)

        traced = _trace(evaluate, np.zeros((self.batch, model.size)), model.summaries)
        lowered = traced.lower()
        self._key = _digest(f"{model.names}{lowered.as_text()}", traced.jaxpr)
        self._evaluate = self._compiled("evaluate", lambda: lowered)

    def compile(self, name: Hashable, function: Callable[..., Any], *example: Any) -> Future[Any]:
        """`function`, which only the model and `name` determine, for arguments like `example`."""
        with rare_collections():
            return self._compiled(name, lambda: _trace(function, *example).lower())

    def _compiled(self, name: Hashable, lower: Callable[[], Any]) -> Future[Any]:
        program = _programs.pop((self._key, name), None)
        if program is None or (program.done() and program.exception()):
            program = in_background(lower().compile, compiler_options=self._options)
        _programs[self._key, name] = program
        while len(_programs) > _KEPT_PROGRAMS:
            _programs.popitem(last=False)
        return program

    def batches(self, positions: np.ndarray, summaries: Any = None) -> Iterator[Evaluation]:
        """The model at each of `positions`, some at a time."""

        def begin(start: int) -> Any:
            rows = np.arange(start, start + self.batch).clip(max=len(positions) - 1)
            return self._evaluate.result()(positions[rows], summaries or self.model.summaries)

        following = begin(0)
        for start in range(0, len(positions), self.batch):
            found, left = jax.tree.map(np.asarray, following), len(positions) - start
            if left > self.batch:  # JAX computes it while the caller works on this one.
                following = begin(start + self.batch)
            yield jax.tree.map(itemgetter(slice(left)), found)

    def values_at(self, positions: np.ndarray) -> Iterator[dict[str, Any]]:
        """What agents are given at each of `positions`."""
        for batch in self.batches(positions):
            for draw in range(len(batch.log_prior)):
                yield self.model.priors.assemble({n: v[draw] for n, v in batch.parameters.items()})

    def log_density(self, positions: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            density = np.concatenate([batch.log_density() for batch in self.batches(positions)])
        return np.where(np.isfinite(density), density, -np.inf)


def _digest(text: str, jaxpr: Any) -> bytes:
    digest = xxh3_128(text.encode())
    for constant in _constants(jaxpr):  # JAX leaves large ones out of the text.
        is_key = isinstance(constant, jax.Array) and jnp.issubdtype(constant.dtype, prng_key)
        digest.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    return digest.digest()


def _constants(part: Any) -> Iterator[Any]:
    """The numbers in a jaxpr, and in the jaxprs inside it."""
    if isinstance(part, (tuple, list)):
        for each in part:
            yield from _constants(each)
    elif isinstance(part, Literal):
        yield part.val
    elif isinstance(part, (ClosedJaxpr, Jaxpr)):
        yield from getattr(part, "consts", ())
        body = getattr(part, "jaxpr", part)
        yield from _constants([body.outvars, *([*e.invars, *e.params.values()] for e in body.eqns)])


def _trace(function: Callable[..., Any], *example: Any) -> Any:
    return jax.jit(function, keep_unused=True).trace(*example)
