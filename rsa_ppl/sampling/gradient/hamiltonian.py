"""Runs NumPyro's NUTS or HMC on a model's density."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.util import ParamInfo

from rsa_ppl.core.errors import LimitError
from rsa_ppl.sampling.gradient.density import (
    Density,
    Reading,
    Unsuited,
    continuous_sites,
    modest_limits,
)
from rsa_ppl.sampling.gradient.rerolling import reroll
from rsa_ppl.sampling.gradient.skeletons import fill, nearly_equal
from rsa_ppl.sampling.gradient.smoothness import can_jump
from rsa_ppl.sampling.options import Kernel, Schedule
from rsa_ppl.sampling.sampler import Sampler
from rsa_ppl.sampling.samples import Origin, Samples, Tally
from rsa_ppl.sampling.single_site import SingleSite, State

_EXAMPLES = 20
_EXAMPLE_ATTEMPTS = 5_000
_LEAST_WARMUP = 500
_WARMUP_ROUNDS = 100
_LEAPS = 2
_SPOT_CHECKS = 40
_MOST_OPERATIONS = 5_000
"""XLA takes about a second to compile every 500."""
_MOST_OUTCOMES = 5_000
_TOO_MANY = "its discrete draws are too many to sum out"
_MOST_DIVERGENT = 0.01


def sample_by_gradient(
    sampler: Sampler, pilot: SingleSite, schedule: Schedule, kernel: Kernel
) -> Samples:
    """Raises `Unsuited` if the kernel cannot run or, unless the user named it, should not."""
    density = Density(sampler.model, list(_examples(pilot)))
    potential = _checked_potential(density, strict=kernel.name is None)
    chains = _Chains(potential, density, sampler.generator, schedule, kernel)
    rounds = schedule.chains * (_WARMUP_ROUNDS + schedule.length)
    draws = [draw for _, draw in zip(sampler.counting(rounds, "steps"), chains.run()) if draw]
    if kernel.name is None and chains.divergences > _MOST_DIVERGENT * len(draws):
        raise Unsuited(f"NUTS diverged in {chains.divergences:,} of {len(draws):,} samples")
    if chains.divergences:
        sampler.warn(
            f"{chains.divergences:,} of {len(draws):,} samples ended in a divergence, so narrow "
            "parts of the posterior may be missed. Compare with kernel='MH'."
        )
    tally = _model_values(sampler, density, draws)
    origin = Origin("MCMC", kernel=kernel.name or "NUTS", divergences=chains.divergences)
    return Samples(tally, schedule.chains, origin)


def _model_values(sampler: Sampler, density: Density, draws: list[Reading]) -> Tally:
    """What the model returns in each sample: as JAX computed it, if plain Python agrees."""
    with density.outcomes() as given:

        def run(draw: Reading) -> Any:
            return given(draw.values).random(sampler.generator)

        if draws[0].numbers is not None:
            values = [fill(density.skeleton, draw.numbers or ()) for draw in draws]
            checked = range(0, len(draws), math.ceil(len(draws) / _SPOT_CHECKS))
            if all(nearly_equal(values[index], run(draws[index])) for index in checked):
                return Tally(values)
        return Tally(run(draws[index]) for index in sampler.counting(len(draws), "samples"))


def _examples(pilot: SingleSite) -> Iterator[State]:
    for count in range(_EXAMPLES):
        if count < 2 or pilot.attempts < _EXAMPLE_ATTEMPTS:
            state = pilot.start()
            continuous_sites(state)  # Most models that are unsuited show it in the first world.
            yield state


def _checked_potential(density: Density, strict: bool) -> Any:
    with modest_limits() if strict else nullcontext():
        try:
            with density.outcomes() as given:
                outcomes = len(given(density.example_values).options())
            if strict and outcomes > _MOST_OUTCOMES:
                raise Unsuited(_TOO_MANY)
            traced = _traced(density, with_value=outcomes == 1)
            if strict and can_jump(traced.jaxpr):
                raise Unsuited("its density jumps where a continuous value is compared or rounded")
            potential = jax.jit(reroll(traced))
            if strict and len(potential.trace(density.examples[0]).jaxpr.eqns) > _MOST_OPERATIONS:
                raise Unsuited("compiling it would take longer than sampling")
        except LimitError:
            raise Unsuited(_TOO_MANY) from None
        except Exception as error:  # The model has run on plain numbers, so tracing is at fault.
            raise Unsuited(f"JAX cannot trace it ({error})") from None
    return potential


def _traced(density: Density, with_value: bool) -> Any:
    try:
        return jax.jit(lambda z: density.potential(z, with_value)).trace(density.examples[0])
    except Exception:
        if not with_value:
            raise
    return _traced(density, with_value=False)


class _Chains:
    def __init__(
        self,
        potential: Any,
        density: Density,
        generator: np.random.Generator,
        schedule: Schedule,
        kernel: Kernel,
    ) -> None:
        self._generator, self._schedule, self.divergences = generator, schedule, 0
        self._evaluate = jax.jit(jax.value_and_grad(potential, has_aux=True))
        examples = density.examples
        with density.outcomes() as given:
            self._starts = [position for position in examples if self._is_sound(position, given)]
        if len(self._starts) < (len(examples) if kernel.name is None else 1):
            raise Unsuited("its density or gradient is not finite everywhere")
        self._centre = np.median(examples, 0)
        self._width = np.maximum(np.median(abs(examples - self._centre), 0), 1e-3)
        self._warmup = max(schedule.burn or 0, _LEAST_WARMUP)
        initialize, step = hmc(lambda position: potential(position)[0], algo=kernel.name or "NUTS")
        options: dict[str, Any] = {"num_steps": kernel.steps, "trajectory_length": None}
        if kernel.step_size is not None:
            options |= {"step_size": kernel.step_size, "adapt_step_size": False}
            options |= {"adapt_mass_matrix": False}
        self._initialize = jax.jit(
            lambda start, seed: initialize(
                start, self._warmup, rng_key=jax.random.key(seed), **options
            )
        )
        self._advance = jax.jit(
            lambda state, n: jax.lax.fori_loop(0, n, lambda _, s: step(s), state)
        )

    def _is_sound(self, position: np.ndarray, given: Any) -> bool:
        (energy, reading), gradient = jax.device_get(self._evaluate(position))
        if not np.isfinite([energy, *gradient]).all():
            return False
        # Plain Python can tell a tracer from a float, as with `isinstance`.
        if not np.isclose(reading.log_density, given(reading.values).log_evidence, 1e-6, 1e-6):
            raise Unsuited("it computes something else when JAX traces it")
        return True

    def run(self) -> Iterator[Reading | None]:
        """Each sample, and None for a round of warm-up."""
        generator, schedule = self._generator, self._schedule
        warmup = np.diff(np.linspace(0, self._warmup, _WARMUP_ROUNDS + 1).round().astype(int))
        for chain in range(schedule.chains):
            position = self._starts[chain % len(self._starts)]
            (energy, _), gradient = self._evaluate(position)
            start = ParamInfo(position, energy, gradient)
            state = self._initialize(start, int(generator.integers(2**31)))
            for steps in warmup.tolist():
                state = self._advance(self._leap(state), steps)
                yield None
            for _ in range(schedule.length):
                state = self._advance(self._leap(state), schedule.lag + 1)
                self.divergences += bool(state.diverging)
                (_, reading), _ = self._evaluate(state.z)
                yield jax.tree.map(np.array, reading)

    def _leap(self, state: Any) -> Any:
        """Metropolis-Hastings steps across the whole prior, since gradients stay in one mode."""
        generator = self._generator
        for _ in range(_LEAPS):
            old = np.asarray(state.z)
            moved = np.arange(len(old)) == generator.integers(len(old))
            moved |= generator.random() < 0.3
            new = np.where(
                moved, self._centre + self._width * generator.standard_cauchy(len(old)), old
            )
            (energy, _), gradient = self._evaluate(new)
            log_ratio = float(state.potential_energy) - float(energy)
            log_ratio += self._surprise(new) - self._surprise(old)
            accepted = log_ratio > -generator.standard_exponential()
            if accepted and log_ratio < np.inf and np.isfinite(np.asarray(gradient)).all():
                state = state._replace(z=new, z_grad=gradient, potential_energy=energy)
        return state

    def _surprise(self, position: np.ndarray) -> float:
        """Minus the log density of proposing `position`, but for a constant."""
        return float(np.log1p(((position - self._centre) / self._width) ** 2).sum())
