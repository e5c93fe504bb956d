"""Compiles the programs of a fit: in the background, cheaply, and only once."""

import gc
import os
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from xxhash import xxh3_128_digest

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


@contextmanager
def tracing() -> Iterator[None]:
    """Pauses the garbage collector, whose walks over all of JAX and pandas can outlast a trace."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Programs:
    """The compiled functions of a model.

    They are remembered under the text of the program that evaluates the model. That holds every
    number which the agents read, so nothing is ever stale, and it holds none of the responses.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        sizes = [var.aval.size for equation in model.jaxpr.eqns for var in equation.outvars]
        self._options = _QUICK if max(sizes, default=0) <= _SMALL_ARRAY else None
        variants = max(member.variants.size for member in model.members)
        values = variants * sum(summary.size for summary in model.summaries) + model.size
        self.batch = int(np.clip(_BATCH_VALUES // values, 1, _LARGEST_BATCH))

        def evaluate(positions: Any, summaries: Any) -> Any:
            return jax.lax.map(lambda position: model.evaluate(position, summaries), positions)

        lowered = _lower(evaluate, np.zeros((self.batch, model.size)), model.summaries)
        # With this flag JAX keeps large constants out of the text.
        hidden = getattr(jax.config, "jax_use_simplified_jaxpr_constants", False)
        self._key = (
            object() if hidden else xxh3_128_digest(f"{model.names}{lowered.as_text()}".encode())
        )
        self._evaluate = self._compiled("evaluate", lambda: lowered)

    def compile(self, name: Hashable, function: Callable[..., Any], *example: Any) -> Future[Any]:
        """`function`, which only the model and `name` determine, for arguments like `example`."""
        return self._compiled(name, lambda: _lower(function, *example))

    def _compiled(self, name: Hashable, lower: Callable[[], Any]) -> Future[Any]:
        program = _programs.pop((self._key, name), None)
        if program is None or (program.done() and program.exception()):
            thread = ThreadPoolExecutor(1)
            program = thread.submit(_compile, lower(), self._options)
            thread.shutdown(wait=False)
        _programs[self._key, name] = program
        while len(_programs) > _KEPT_PROGRAMS:
            _programs.popitem(last=False)
        return program

    def batches(self, positions: np.ndarray, summaries: Any = None) -> Iterator[Evaluation]:
        """The model at each of `positions`, some at a time."""
        for start in range(0, len(positions), self.batch):
            part = positions[start : start + self.batch]
            padded = part[np.arange(self.batch) % len(part)]
            found = self._evaluate.result()(padded, summaries or self.model.summaries)
            yield jax.tree.map(itemgetter(slice(len(part))), jax.tree.map(np.asarray, found))

    def values_at(self, positions: np.ndarray) -> Iterator[dict[str, Any]]:
        """What agents are given at each of `positions`."""
        for batch in self.batches(positions):
            for draw in range(len(batch.log_prior)):
                yield self.model.priors.assemble({n: v[draw] for n, v in batch.parameters.items()})

    def log_density(self, positions: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            density = np.concatenate([batch.log_density() for batch in self.batches(positions)])
        return np.where(np.isfinite(density), density, -np.inf)


def _lower(function: Callable[..., Any], *example: Any) -> Any:
    with tracing():
        return jax.jit(function, keep_unused=True).lower(*example)


def _compile(lowered: Any, options: Any) -> Any:
    with jax.enable_x64(True):  # A new thread does not inherit it.
        return lowered.compile(compiler_options=options)
