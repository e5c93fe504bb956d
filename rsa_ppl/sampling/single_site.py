"""Metropolis-Hastings on the draws of any model, whatever its structure.

A step changes one draw and runs the model again. Later draws keep their values where they can and
are drawn afresh where they cannot, after Wingate, Stuhlmüller and Goodman (2011). A fresh draw's
density appears in both the target and the proposal, so only kept and changed draws enter the
acceptance ratio.
"""

import math
import sys
from collections.abc import Hashable
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from rsa_ppl.core.discrete import Binomial
from rsa_ppl.core.foreign import FromNumPyro
from rsa_ppl.core.query import SharedDataError
from rsa_ppl.core.world import Impossible
from rsa_ppl.sampling.distributions.base import Parametric, whole_step
from rsa_ppl.sampling.sampler import Patience, Sampler
from rsa_ppl.sampling.worlds import RandomWorld, is_listed, position_score, random_position

_FROM_PRIOR = 0.3
"""The share of proposals that come from the draw's own distribution rather than a small step."""
_JOINT = 0.2
"""The share of steps that also redraw later draws, to pass conditions that tie draws together."""
_TARGET_ACCEPTANCE = 0.35
_ADDRESS_FRAMES = 4
_FEW_OPTIONS = 8


class Site(NamedTuple):
    """One draw. For a list of options, the value is the position."""

    address: Hashable
    dist: Any
    listed: bool
    value: Any
    score: float


class State(NamedTuple):
    """One possible world."""

    sites: list[Site]
    by_address: dict[Hashable, Site]
    evidence: float
    value: Any


def _score(dist: Any, listed: bool, value: Any) -> float:
    return position_score(dist, value) if listed else float(dist.score(value))


def _random(dist: Any, listed: bool, generator: np.random.Generator) -> Any:
    return random_position(dist, generator) if listed else dist.random(generator)


def space_of(dist: Any) -> object:
    """A value is kept only between distributions whose scores can be compared."""
    if isinstance(dist, Parametric):
        return dist.space()
    if isinstance(dist, FromNumPyro):
        return type(dist.dist), dist.dist.shape(), type(dist.dist.support)
    return "position" if is_listed(dist) else type(dist)


class _Proposal(RandomWorld):
    """Runs the model with the draws of an earlier world, but for one."""

    def prepare(self, old: State | None, changed: Site | None, index: int, redraw: float) -> None:
        self.old, self.changed, self.index, self.redraw = old, changed, index, redraw
        self.sites: list[Site] = []
        self.log_ratio = 0.0
        self._visits: dict[Hashable, int] = {}
        if old is not None:
            # Addresses count visits from the start, so those before the change need no frames.
            self._visits = {s.address[0]: s.address[1] + 1 for s in old.sites[: index + 1]}  # type: ignore[index]

    def answer(self, dist: Any) -> Any:
        depth, listed = len(self.sites), is_listed(dist)
        if self.old is not None and depth <= self.index:
            site: Any = self.changed if depth == self.index else self.old.sites[depth]
            if type(dist) is not type(site.dist) or (listed and site.value >= len(dist.options())):
                self._refuse(_not_repeatable())
        else:
            site = self._later_site(dist, listed)
        self.sites.append(site)
        value = site.value
        if listed:
            return dist.option(value)
        return value.copy() if type(value) is np.ndarray else value

    def _later_site(self, dist: Any, listed: bool) -> Site:
        address = self._address()
        old = None if self.old is None else self.old.by_address.get(address)
        if old is not None and (
            (self.redraw and self.generator.random() < self.redraw)
            or not ((listed and old.listed) or space_of(dist) == space_of(old.dist))
        ):
            old = None
        if old is not None:
            score = _score(dist, listed, old.value)
            if score > -math.inf:
                self.log_ratio += score - old.score
                return Site(address, dist, listed, old.value, score)
        value = _random(dist, listed, self.generator)
        if old is not None and _score(old.dist, listed, value) > -math.inf:
            # The way back would keep this value rather than redraw the old one: no way back.
            self.possible = False
            raise Impossible
        return Site(address, dist, listed, value, _score(dist, listed, value))

    def _address(self) -> Hashable:
        """Names a draw by the lines that called for it. A poor name costs speed, not accuracy."""
        frame: FrameType | None = sys._getframe(5)  # Past this class and `sample`.
        lines: list[int] = []
        while frame is not None and frame.f_code is not _RUN and len(lines) < _ADDRESS_FRAMES:
            lines.append(frame.f_lineno)
            frame = frame.f_back
        place = tuple(lines)
        visit = self._visits.get(place, 0)
        self._visits[place] = visit + 1
        return place, visit


_RUN = _Proposal.run.__code__


def _not_repeatable() -> SharedDataError:
    return SharedDataError(
        "The model made other draws when it was run again with the same values. It depends on "
        "something that changes between worlds: shared data that it mutates, or Python's or "
        "NumPy's random numbers (use flip, gaussian, ...)."
    )


class SingleSite:
    """A Markov chain over the worlds of a model."""

    def __init__(self, sampler: Sampler, max_attempts: Any) -> None:
        self._sampler, self._generator = sampler, sampler.generator
        self._world, self._patience = _Proposal(sampler.generator), Patience(max_attempts)
        self._step_sizes: dict[Hashable, tuple[float, int]] = {}
        self.attempts = 0
        """How many worlds `start` has tried, over all its calls."""

    def start(self) -> State:
        """A possible world, drawn from the prior."""
        for _ in self._patience.attempts(self._sampler.model, "possible"):
            self.attempts += 1
            if state := self._run(None, None, 0, 0.0):
                break
        assert state is not None
        return state

    def _run(self, old: State | None, site: Site | None, index: int, redraw: float) -> State | None:
        world = self._world
        world.prepare(old, site, index, redraw)
        value = self._sampler.run(world)
        if not world.possible:
            return None
        if old is not None and len(world.sites) <= index:
            raise _not_repeatable()
        return State(world.sites, {s.address: s for s in world.sites}, world.score, value)

    def step(self, state: State, tune: bool = False, power: float = 1.0) -> State:
        """The next world, with the evidence raised to `power`. Tuning is for burn-in only."""
        if not state.sites:
            return state
        random = self._generator.random
        index = int(random() * len(state.sites))
        site = state.sites[index]
        redraw = min(1.0, 2 * random()) if random() < _JOINT else 0.0
        from_prior = random() < _FROM_PRIOR
        changed, log_ratio = self._propose(site, from_prior)
        if site.listed and changed.value == site.value and not redraw:
            return state
        new = self._run(state, changed, index, redraw) if log_ratio > -math.inf else None
        chance = 0.0
        if new is not None:
            log_ratio += self._world.log_ratio + power * (new.evidence - state.evidence)
            chance = math.exp(min(log_ratio, 700.0)) * len(state.sites) / len(new.sites)
        if tune and not from_prior and not redraw:
            size, count = self._step_sizes.get(site.address, _UNTUNED)
            size += 2 * (min(1.0, chance) - _TARGET_ACCEPTANCE) / math.sqrt(1 + count)
            self._step_sizes[site.address] = min(size, 10.0), count + 1
        return new if new is not None and random() < chance else state

    def _propose(self, site: Site, from_prior: bool) -> tuple[Site, float]:
        """The site with another value, and its part of the log acceptance ratio."""
        address, dist, listed, old, old_score = site
        forth = dist.drift(old) if isinstance(dist, Parametric) else None
        if forth is not None and not from_prior:
            value = forth.random(self._generator)
            score = _score(dist, listed, value)
            if score == -math.inf:
                return site, score
            log_ratio = score - old_score + dist.drift(value).score(old) - forth.score(value)
        elif from_prior or (value := self._nearby(site)) is None:
            value = _random(dist, listed, self._generator)
            score, log_ratio = _score(dist, listed, value), 0.0
        else:
            score = _score(dist, listed, value)
            log_ratio = score - old_score
        return Site(address, dist, listed, value, score), log_ratio

    def _nearby(self, site: Site) -> Any:
        """A value that is as easily reached from the site's as the other way round, or None."""
        dist, value, generator = site.dist, site.value, self._generator
        if site.listed and (count := len(dist.options())) <= _FEW_OPTIONS:
            return (value + 1 + int(generator.random() * (count - 1))) % count
        log_size, tunings = self._step_sizes.get(site.address, _UNTUNED)
        # Sizes vary widely until tuning has found the scale of the posterior.
        size = math.exp(log_size + (0.5 if tunings > 20 else 1.5) * generator.standard_normal())
        if site.listed:
            return value + whole_step(size * count / 3, generator)
        if isinstance(dist, Parametric):
            return dist.nudge(value, size, generator)
        if isinstance(dist, Binomial):
            moved = value + whole_step(size * math.sqrt(dist.n) / 2, generator)
            return moved if 0 <= moved <= dist.n else value
        if isinstance(dist, FromNumPyro) and not dist.dist.support.is_discrete:
            if dist.dist.event_shape and not _is_elementwise(dist.dist.support):
                return None  # A step would leave a simplex or a set of matrices.
            return value + size * generator.standard_normal(np.shape(value) or None)
        return None


_UNTUNED = -1.0, 0


def _is_elementwise(support: Any) -> bool:
    return getattr(support, "base_constraint", support).event_dim == 0
