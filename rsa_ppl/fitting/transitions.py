"""The compiled part of sampling: a few transitions of NumPyro's NUTS, and the tuning of its step.

On a small model compiling takes longer than sampling, at about 10 ms for each array operation that
XLA cannot fuse. So all that can be is left to NumPy: the momenta come in as an argument, and the
mass matrix as a change of coordinates.
"""

import math
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import NUTS
from numpyro.infer.hmc_util import dual_averaging
from numpyro.infer.util import ParamInfo

from rsa_ppl.core.tracing import Array
from rsa_ppl.fitting.compiling import Programs
from rsa_ppl.fitting.randomness import quick_key
from rsa_ppl.fitting.spread import Spread

STATISTICS = ("lp", "energy", "acceptance_rate", "n_steps", "diverging", "step_size")
CHUNK = 50
"""Transitions in one call, between which the progress bar moves and Ctrl-C is heard."""

_EARLY_DEPTH = 6
"""Long trajectories are wasted while the scales of the parameters are unknown."""
_MANY_UPDATES = 3_000.0


class Tuning(NamedTuple):
    """The state of NumPyro's `dual_averaging`, but for the average, which the caller takes."""

    log_step: Array
    mean_error: Array
    updates: Array
    centre: Array

    @classmethod
    def start(cls, log_step: float, gently: bool) -> "Tuning":
        """Its swings shrink with the count of updates, so a gentle start claims many."""
        centre = log_step if gently else log_step + math.log(10)
        return cls(*np.array([log_step, 0.0, _MANY_UPDATES * gently, centre]))


class State(NamedTuple):
    """A chain, in standard coordinates."""

    position: Array
    gradient: Array
    potential: Array
    tuning: Tuning


class Phase(NamedTuple):
    spread: Spread
    target_accept: float
    """Zero leaves a gently started step as it is."""
    past_early: int


def randomness(generator: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A seed and a momentum for each transition of a call."""
    seeds = generator.integers(2**32, size=(CHUNK, 2), dtype=np.uint32)
    return seeds, generator.standard_normal((CHUNK, size))


def compile_transitions(programs: Programs, max_tree_depth: int) -> Future[Any]:
    model = programs.model

    def advance(
        state: State, random: Any, count: Array, phase: Phase, summaries: Any
    ) -> tuple[State, Array]:
        """Makes `count` transitions, and gives a row for each: `STATISTICS`, then the position."""

        def potential(standard: Array) -> Array:
            return -model.evaluate(phase.spread.stretch(standard), summaries).log_density()

        kernel = NUTS(
            potential_fn=potential,
            adapt_step_size=False,
            adapt_mass_matrix=False,
            max_tree_depth=(min(_EARLY_DEPTH, max_tree_depth), max_tree_depth),
        )

        def transition(index: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
            state, rows = carried
            seed, momentum = (jax.lax.dynamic_index_in_dim(a, index, 0, False) for a in random)
            key, step = quick_key(seed), jnp.exp(state.tuning.log_step)
            old = kernel.init(key, 1, ParamInfo(state.position, state.potential, state.gradient))
            adaptation = old.adapt_state._replace(step_size=step)
            old = old._replace(i=phase.past_early, r=momentum, adapt_state=adaptation, rng_key=key)
            new = kernel.sample(old, (), {})
            facts = -new.potential_energy, new.energy, new.accept_prob, new.num_steps, new.diverging
            row = jnp.concatenate([jnp.array([*facts, step], float), new.z])
            tuning = _tuned(state.tuning, phase.target_accept, new.accept_prob)
            rows = jax.lax.dynamic_update_index_in_dim(rows, row, index, 0)
            return State(new.z, new.z_grad, new.potential_energy, tuning), rows

        rows = jnp.zeros((CHUNK, len(STATISTICS) + model.size))
        return jax.lax.fori_loop(np.uint32(0), count, transition, (state, rows))

    zeros = np.zeros(model.size)
    return programs.compile(
        ("nuts", max_tree_depth),
        advance,
        State(zeros, zeros, np.float64(0), Tuning.start(0.0, gently=False)),
        randomness(np.random.default_rng(0), model.size),
        np.uint32(0),
        Phase(Spread.standard(model.size), 0.0, 0),
        model.summaries,
    )


def _tuned(tuning: Tuning, target: Array, accepted: Array) -> Tuning:
    error = jnp.where(target > 0, target - accepted, 0.0)
    log_step, _, *rest = dual_averaging()[1](error, (tuning.log_step, 0.0, *tuning[1:]))
    return Tuning(log_step, *rest)
