"""Runs chains of NUTS on all cores: one compiled program, called from several threads.

Warm-up follows NumPyro's windows. Between them the mass matrix is estimated from all chains
together. The chains move in step with one another, so the draws do not depend on the threads.
"""

import functools
import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from numpyro.infer.hmc_util import build_adaptation_schedule

from rsa_ppl.fitting.checks import no_gradient, starting_points
from rsa_ppl.fitting.compiling import Programs, cores
from rsa_ppl.fitting.spread import Spread
from rsa_ppl.fitting.transitions import (
    CHUNK,
    STATISTICS,
    Phase,
    State,
    Tuning,
    compile_transitions,
    randomness,
)

_BOLD, _CAREFUL = 0.8, 0.95
"""The target of acceptance at first, and after a chain has struggled."""
_STRUGGLING = 0.65
_ROUND = 250
"""Draws between two looks at how the chains fare."""
_EARLY_WINDOWS = 2
_FIRST_LOG_STEP = -2.0
_HOPELESS_GAP = 25
_SHORTEST_USEFUL_STEP = 1e-30


class Settings(NamedTuple):
    chains: int
    draws: int
    warmup: int
    target_accept: float | None
    """None takes long steps, and starts again with shorter ones if a chain diverges or sticks."""
    max_tree_depth: int


def run_nuts(
    programs: Programs,
    settings: Settings,
    generator: np.random.Generator,
    report: Callable[[int], Any],
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The positions and statistics by chain and draw. `report` hears of new transitions."""
    with _Chains(programs, settings, generator, report) as chains:
        _warm_up(chains, settings)
        rows = _draw(chains, settings)
    statistics = {name: _statistic(rows, name) for name in STATISTICS}
    steps = statistics["n_steps"].astype(int)
    statistics |= {"n_steps": steps, "tree_depth": np.frexp(steps)[1]}
    return chains.positions(rows), statistics | {"diverging": statistics["diverging"] > 0}


def _statistic(rows: np.ndarray, name: str) -> np.ndarray:
    return rows[..., STATISTICS.index(name)]


def _settling(settings: Settings) -> int:
    """The last transitions of warm-up, which bring the step to its target."""
    return 0 if settings.target_accept else settings.warmup // 10


def _warm_up(chains: "_Chains", settings: Settings) -> None:
    target = settings.target_accept or _BOLD
    windows = build_adaptation_schedule(settings.warmup - _settling(settings))
    for number, window in enumerate(windows):
        early = number < min(_EARLY_WINDOWS, len(windows) - 2)
        rows = chains.tune(window.end + 1 - window.start, target, early=early)
        if 0 < number < len(windows) - 1:
            chains.fit_spread(chains.rescue(rows))
    if _settling(settings):
        # Dual averaging swings so widely that its average step is too short for its target.
        chains.tune(_settling(settings), target, gently=True)


def _draw(chains: "_Chains", settings: Settings) -> np.ndarray:
    if _settling(settings):
        parts = []
        for start in range(0, settings.draws, _ROUND):
            parts.append(chains.draw(min(_ROUND, settings.draws - start)))
            if _struggled(parts[-1]):
                break
        else:
            return np.concatenate(parts, axis=1)
        chains.report(-settings.chains * (sum(p.shape[1] for p in parts) + 4 * _settling(settings)))
        chains.tune(4 * _settling(settings), _CAREFUL)
    return chains.draw(settings.draws)


def _struggled(rows: np.ndarray) -> bool:
    """Whether a chain met a region that is too narrow for its step."""
    accepted = _statistic(rows, "acceptance_rate").mean(1)
    return bool(_statistic(rows, "diverging").any() or accepted.min() < _STRUGGLING)


class _Chains:
    """Each way of moving gives the program's rows, by chain and transition."""

    def __init__(
        self,
        programs: Programs,
        settings: Settings,
        generator: np.random.Generator,
        report: Callable[[int], Any],
    ) -> None:
        self._model, self.report = programs.model, report
        self._program = compile_transitions(programs, settings.max_tree_depth)
        starts = zip(*starting_points(programs, settings.chains, generator))
        tuning = Tuning.start(_FIRST_LOG_STEP, gently=False)
        # A gradient of zero spoils half a step of the first transition, and saves a program.
        self._states = [State(start, 0 * start, -density, tuning) for start, density in starts]
        self._generators = generator.spawn(settings.chains)
        self._spread = Spread.standard(self._model.size)
        self._threads = ThreadPoolExecutor(min(settings.chains, cores()))
        self._stopped = False

    def __enter__(self) -> "_Chains":
        return self

    def __exit__(self, *_: Any) -> None:
        self._stopped = True
        self._threads.shutdown(cancel_futures=True)

    def tune(
        self, length: int, target: float, *, early: bool = False, gently: bool = False
    ) -> np.ndarray:
        rows = self._advance(length, Phase(self._spread, target, int(not early)), gently)
        steps = _statistic(rows, "step_size")[:, length // 3 :]
        if steps.max() < _SHORTEST_USEFUL_STEP:
            raise no_gradient()
        averages = np.log(steps.clip(_SHORTEST_USEFUL_STEP)).mean(1)
        self._states = [
            state._replace(tuning=state.tuning._replace(log_step=average))
            for state, average in zip(self._states, averages)
        ]
        return rows

    def draw(self, length: int) -> np.ndarray:
        return self._advance(length, Phase(self._spread, 0.0, 1), gently=True)

    def _advance(self, length: int, phase: Phase, gently: bool) -> np.ndarray:
        starts = [s._replace(tuning=Tuning.start(s.tuning.log_step, gently)) for s in self._states]
        run = functools.partial(self._advance_one, length, phase)
        states, rows = zip(*self._threads.map(run, starts, self._generators))
        self._states = list(states)
        return np.array(rows)

    def _advance_one(
        self, length: int, phase: Phase, state: State, generator: np.random.Generator
    ) -> tuple[State, np.ndarray]:
        advance, model, parts = self._program.result(), self._model, []
        with jax.enable_x64(True):
            for start in range(0, length, CHUNK):
                if self._stopped:
                    raise InterruptedError
                count, random = min(CHUNK, length - start), randomness(generator, model.size)
                state, rows = advance(state, random, np.uint32(count), phase, model.summaries)
                parts.append(np.asarray(rows)[:count])
                self.report(count)
        return jax.tree.map(np.asarray, state), np.concatenate(parts)

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return self._spread.stretch(rows[..., len(STATISTICS) :])

    def rescue(self, rows: np.ndarray) -> np.ndarray:
        """Moves chains out of modes that hold no mass, and gives the rows of the other chains.

        Such a mode would have to be twenty times wider in every direction to matter.
        """
        level = np.median(_statistic(rows, "lp")[:, rows.shape[1] // 2 :], axis=1)
        lost = level < level.max() - _HOPELESS_GAP - math.log(20) * self._model.size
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
