"""Runs NumPyro's NUTS: one compiled program, and a thread for each chain.

On a small model compiling takes longer than sampling, so the program holds only the transition and
the tuning of its step. The mass matrix is estimated here between NumPyro's warm-up windows, from
all chains together, and applied as a change of coordinates.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import NUTS
from numpyro.infer.hmc_util import build_adaptation_schedule, dual_averaging
from numpyro.infer.util import ParamInfo

from rsa_ppl.core.tracing import Array
from rsa_ppl.fitting.compiling import Programs, cores
from rsa_ppl.fitting.randomness import quick_key
from rsa_ppl.fitting.spread import Spread

STATISTICS = ("lp", "energy", "acceptance_rate", "n_steps", "diverging", "step_size")

_CHUNK = 50
"""Transitions in one call, between which the progress bar moves and Ctrl-C is heard."""
_EARLY_DEPTH = 6
"""Long trajectories are wasted while the scales of the parameters are unknown."""
_EARLY_WINDOWS = 2


class Settings(NamedTuple):
    chains: int
    draws: int
    warmup: int
    target_accept: float
    max_tree_depth: int


class _State(NamedTuple):
    """A chain, in standard coordinates."""

    position: Array
    gradient: Array
    potential: Array
    tuning: Any
    """The state of NumPyro's `dual_averaging`."""


class _Phase(NamedTuple):
    spread: Spread
    target_accept: float
    tunes: bool
    past_early: int


class Sampler:
    """Starts to compile as soon as it is made."""

    def __init__(self, programs: Programs, settings: Settings) -> None:
        self._model, self._settings = programs.model, settings
        size = self._model.size
        example = (
            _State(np.zeros(size), np.zeros(size), np.float64(0), _tuning(1.0)),
            np.zeros((_CHUNK, 2), np.uint32),
            0,
            _Phase(Spread.standard(size), 0.8, True, 0),
            self._model.summaries,
        )
        self._program = programs.compile(("nuts", settings.max_tree_depth), self._advance, *example)
        self._stopped = threading.Event()

    def _advance(
        self, state: _State, seeds: Array, count: Array, phase: _Phase, summaries: Any
    ) -> tuple[_State, Array]:
        """Makes `count` transitions, and gives a row for each: `STATISTICS`, then the position."""
        depth = self._settings.max_tree_depth
        kernel = NUTS(
            potential_fn=lambda z: (
                -self._model.evaluate(phase.spread.stretch(z), summaries).log_density()
            ),
            adapt_step_size=False,
            adapt_mass_matrix=False,
            max_tree_depth=(min(_EARLY_DEPTH, depth), depth),
        )
        _, tune = dual_averaging()

        def transition(index: Array, carried: tuple[_State, Array]) -> tuple[_State, Array]:
            state, rows = carried
            key, step = quick_key(seeds[index]), jnp.exp(state.tuning[0])
            old = kernel.init(key, 1, ParamInfo(state.position, state.potential, state.gradient))
            adaptation = old.adapt_state._replace(step_size=step)
            new = kernel.sample(
                old._replace(i=phase.past_early, adapt_state=adaptation, rng_key=key), (), {}
            )
            tuning = tune(phase.target_accept - new.accept_prob, state.tuning)
            tuning = jnp.where(phase.tunes, tuning[0], state.tuning[0]), *tuning[1:]
            numbers = (
                -new.potential_energy,
                new.energy,
                new.accept_prob,
                new.num_steps,
                new.diverging,
            )
            row = jnp.concatenate([jnp.array([*numbers, step], float), new.z])
            rows = jax.lax.dynamic_update_index_in_dim(rows, row, index, 0)
            return _State(new.z, new.z_grad, new.potential_energy, tuning), rows

        rows = jnp.zeros((_CHUNK, len(STATISTICS) + self._model.size))
        return jax.lax.fori_loop(0, count, transition, (state, rows))

    def run(
        self,
        starts: np.ndarray,
        densities: np.ndarray,
        generator: np.random.Generator,
        report: Callable[[int], Any],
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The positions and statistics by chain and draw. `report` hears of finished transitions."""
        settings, size = self._settings, self._model.size
        generators = generator.spawn(settings.chains)
        spread = Spread.standard(size)
        # A gradient of zero spoils half a step of the first transition, and saves a program.
        states = [_State(z, 0 * z, -lp, _tuning(0.1)) for z, lp in zip(starts, densities)]
        windows = build_adaptation_schedule(settings.warmup)

        def run_all(length: int, phase: _Phase) -> tuple[list[_State], np.ndarray, np.ndarray]:
            jobs = [(*chain, length, phase, report) for chain in zip(states, generators)]
            ends, rows = zip(*threads.map(lambda job: self._run_chain(*job), jobs))
            statistics, positions = np.split(np.array(rows), [len(STATISTICS)], axis=-1)
            return list(ends), statistics, phase.spread.stretch(positions)

        with ThreadPoolExecutor(min(settings.chains, cores())) as threads:
            try:
                for number, window in enumerate(windows):
                    past_early = int(number >= min(_EARLY_WINDOWS, len(windows) - 2))
                    phase = _Phase(spread, settings.target_accept, True, past_early)
                    states, _, positions = run_all(window.end + 1 - window.start, phase)
                    if 0 < number < len(windows) - 1:
                        deviations = positions - positions.mean(1, keepdims=True)
                        before, spread = spread, spread.updated(deviations.reshape(-1, size))
                        states = [_rescaled(state, before, spread) for state in states]
                states = [s._replace(tuning=_tuning(math.exp(s.tuning[1]))) for s in states]
                phase = _Phase(spread, settings.target_accept, False, 1)
                _, statistics, positions = run_all(settings.draws, phase)
            finally:
                self._stopped.set()
        named = dict(zip(STATISTICS, np.moveaxis(statistics, -1, 0)))
        steps = named["n_steps"].astype(int)
        whole = {
            "n_steps": steps,
            "tree_depth": np.frexp(steps)[1],
            "diverging": named["diverging"] > 0,
        }
        return positions, named | whole

    def _run_chain(
        self,
        state: _State,
        generator: np.random.Generator,
        length: int,
        phase: _Phase,
        report: Callable[[int], Any],
    ) -> tuple[_State, np.ndarray]:
        advance, parts = self._program.result(), []
        with jax.enable_x64(True):
            for start in range(0, length, _CHUNK):
                if self._stopped.is_set():
                    raise InterruptedError
                count = min(_CHUNK, length - start)
                seeds = generator.integers(2**32, size=(_CHUNK, 2), dtype=np.uint32)
                state, rows = advance(state, seeds, count, phase, self._model.summaries)
                parts.append(np.asarray(rows)[:count])
                report(count)
        return jax.tree.map(np.asarray, state), np.concatenate(parts)


def _tuning(step: float) -> Any:
    """What `dual_averaging` starts from, made without JAX, which would compile each part."""
    start = np.float64(math.log(step))
    return start, start, np.float64(0), np.int64(0), start + math.log(10)


def _rescaled(state: _State, before: Spread, after: Spread) -> _State:
    position = after.standardize(before.stretch(state.position))
    gradient = after.stretch_gradient(state.gradient, before)
    return _State(position, gradient, state.potential, _tuning(math.exp(state.tuning[1])))
