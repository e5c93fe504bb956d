"""Runs NumPyro's NUTS: one compiled program, and a thread for each chain.

On a small model compiling takes longer than sampling, so the program holds only the transition and
the tuning of its step. The mass matrix is estimated here between NumPyro's warm-up windows, from
all chains together, and applied as a change of coordinates.
"""

import functools
import itertools
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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
_BOLD, _CAREFUL = 0.8, 0.95
"""The target of acceptance at first, and after a divergence."""
_ROUND = 200
"""Draws between two looks for a divergence."""
_MANY_UPDATES = 3_000
_HOPELESS = 25


class Settings(NamedTuple):
    chains: int
    draws: int
    warmup: int
    target_accept: float | None
    """None takes long steps, and starts again with shorter ones if any draw diverges."""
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
        """The positions and statistics by chain and draw. `report` hears of new transitions."""
        with _Chains(
            self._program, self._model.summaries, starts, densities, generator, report
        ) as chains:
            rows = _warm_up_and_draw(chains, self._settings)
        statistics = dict(zip(STATISTICS, np.moveaxis(rows, -1, 0)))
        steps = statistics["n_steps"].astype(int)
        statistics |= {"n_steps": steps, "tree_depth": np.frexp(steps)[1]}
        return chains.positions(rows), statistics | {"diverging": statistics["diverging"] > 0}


class _Chains:
    """The chains move in step with one another, so the draws do not depend on the threads."""

    def __init__(
        self,
        program: Future[Any],
        summaries: Any,
        starts: np.ndarray,
        densities: np.ndarray,
        generator: np.random.Generator,
        report: Callable[[int], Any],
    ) -> None:
        self._program, self._summaries, self._report = program, summaries, report
        self._generators = generator.spawn(len(starts))
        self._spread = Spread.standard(starts.shape[1])
        # A gradient of zero spoils half a step of the first transition, and saves a program.
        self._states = [_State(z, 0 * z, -lp, _tuning(-2.0)) for z, lp in zip(starts, densities)]
        self._threads = ThreadPoolExecutor(min(len(starts), cores()))
        self._stopped = False

    def __enter__(self) -> "_Chains":
        return self

    def __exit__(self, *_: Any) -> None:
        self._stopped = True
        self._threads.shutdown(cancel_futures=True)

    def advance(self, length: int, target_accept: float | None, early: bool = False) -> np.ndarray:
        """The program's rows by chain and transition. Without a target the step is not tuned."""
        phase = _Phase(
            self._spread, target_accept or 0.0, target_accept is not None, int(not early)
        )
        run = functools.partial(self._advance_one, length, phase)
        states, rows = zip(*self._threads.map(run, self._states, self._generators))
        self._states = list(states)
        return np.array(rows)

    def _advance_one(
        self, length: int, phase: _Phase, state: _State, generator: np.random.Generator
    ) -> tuple[_State, np.ndarray]:
        advance, parts, tuning = self._program.result(), [], state.tuning
        with jax.enable_x64(True):
            for start in range(0, length, _CHUNK):
                if self._stopped:
                    raise InterruptedError
                count = min(_CHUNK, length - start)
                seeds = generator.integers(2**32, size=(_CHUNK, 2), dtype=np.uint32)
                state, rows = advance(state, seeds, count, phase, self._summaries)
                parts.append(np.asarray(rows)[:count])
                self._report(count)
        state = jax.tree.map(np.asarray, state)
        return state if phase.tunes else state._replace(tuning=tuning), np.concatenate(parts)

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return self._spread.stretch(rows[..., len(STATISTICS) :])

    def rescue(self, rows: np.ndarray) -> np.ndarray:
        """Moves chains out of modes that hold no mass, and gives the rows of the other chains.

        Such a mode would have to be twenty times wider in every direction to matter.
        """
        level = np.median(rows[:, rows.shape[1] // 2 :, STATISTICS.index("lp")], axis=1)
        lost = level < level.max() - _HOPELESS - math.log(20) * len(self._spread.root)
        found = itertools.cycle(np.flatnonzero(~lost))
        self._states = [self._states[next(found) if lost[i] else i] for i in range(len(lost))]
        return rows[~lost]

    def fit_spread(self, rows: np.ndarray) -> None:
        positions = self.positions(rows)
        deviations = np.concatenate(positions - positions.mean(1, keepdims=True))
        before, self._spread = self._spread, self._spread.updated(deviations)
        self._states = [
            state._replace(
                position=self._spread.standardize(before.stretch(state.position)),
                gradient=self._spread.stretch_gradient(state.gradient, before),
            )
            for state in self._states
        ]

    def set_steps(self, log_steps: Any = None, gently: bool = False) -> None:
        """Starts tuning afresh: from these steps, or from the average that it has reached."""
        if log_steps is None:
            log_steps = [state.tuning[1] for state in self._states]
        pairs = zip(self._states, log_steps)
        self._states = [state._replace(tuning=_tuning(step, gently)) for state, step in pairs]


def _warm_up_and_draw(chains: _Chains, settings: Settings) -> np.ndarray:
    target = settings.target_accept or _BOLD
    settling = 0 if settings.target_accept else settings.warmup // 10
    windows = build_adaptation_schedule(settings.warmup - settling)
    for number, window in enumerate(windows):
        early = number < min(_EARLY_WINDOWS, len(windows) - 2)
        rows = chains.advance(window.end + 1 - window.start, target, early)
        if 0 < number < len(windows) - 1:
            chains.fit_spread(chains.rescue(rows))
        if number or len(windows) == 1:
            chains.set_steps()
    if settling:
        # Dual averaging swings so widely that its average step is too short for its target.
        chains.set_steps(gently=True)
        steps = chains.advance(settling, target)[:, settling // 3 :, STATISTICS.index("step_size")]
        chains.set_steps(np.log(steps).mean(1))
        if (rows := _draw_unless_diverging(chains, settings.draws)) is not None:
            return rows
        chains.advance(4 * settling, _CAREFUL)
        chains.set_steps()
    return chains.advance(settings.draws, None)


def _draw_unless_diverging(chains: _Chains, draws: int) -> Any:
    parts = []
    for start in range(0, draws, _ROUND):
        parts.append(chains.advance(min(_ROUND, draws - start), None))
        if parts[-1][..., STATISTICS.index("diverging")].any():
            return None
    return np.concatenate(parts, axis=1)


def _tuning(log_step: float, gently: bool = False) -> Any:
    """What `dual_averaging` starts from, made without JAX, which would compile each part.

    Its swings shrink with its count of updates, so a gentle start claims that there were many.
    """
    start = np.float64(log_step)
    centre = start if gently else start + math.log(10)
    return start, start, np.float64(0), np.int64(_MANY_UPDATES * gently), centre
