"""One parallel run of a model: NumPyro's `enum` handler, with positions kept in NumPy."""

from collections import OrderedDict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import numpyro
from numpyro.contrib.funsor import enum

from rsa_ppl.core.errors import LimitError
from rsa_ppl.core.query import Query, SharedDataError
from rsa_ppl.core.sites import NO_VALUE
from rsa_ppl.core.tracing import is_traced, namespace
from rsa_ppl.core.world import World
from rsa_ppl.enumeration.parallel.arrays.elimination import satisfiable
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Grid, combine, gather
from rsa_ppl.enumeration.parallel.arrays.scores import Scores, masked
from rsa_ppl.enumeration.parallel.liveness import Liveness
from rsa_ppl.enumeration.parallel.signals import Abandon, NoWorldHere, StepAside
from rsa_ppl.enumeration.parallel.sites import DrawSite, FactorSite
from rsa_ppl.enumeration.report import Report

UNREACHED: Any = object()
"""The value of a branch that no possible world takes."""

FINAL_ERRORS = (LimitError, SharedDataError)
"""Errors that a sequential run would only repeat, or would be too late to see."""


class Guard(NamedTuple):
    """The worlds that reach the current line. None stands for all of them."""

    known: Grid | None = None
    traced: Grid | None = None

    def narrowed(self, mask: Grid) -> "Guard":
        if is_traced(mask.data):
            return Guard(self.known, _both(self.traced, mask))
        return Guard(_both(self.known, mask), self.traced)

    def widened(self, other: "Guard") -> "Guard":
        known = _either(self.known, other.known)
        if self.traced is other.traced:
            return Guard(known, self.traced)
        return Guard(known, _either(self.mask(), other.mask()))

    def mask(self) -> Grid | None:
        return _both(self.known, self.traced)


def _both(first: Grid | None, second: Grid | None) -> Grid | None:
    return combine(lambda a, b: a & b, first, second) if first and second else first or second


def _either(first: Grid | None, second: Grid | None) -> Grid | None:
    return combine(lambda a, b: a | b, first, second) if first and second else None


def negated(mask: Grid) -> Grid:
    return Grid(mask.dims, namespace(mask.data).logical_not(mask.data))


class Run(World, enum):
    """Collects the sites of all worlds at once, and knows which worlds are still possible."""

    def __init__(
        self, query: Query, report: Report | None, parent: "Run | None" = None, infers: bool = True
    ) -> None:
        enum.__init__(self)
        World.__init__(self)
        self.query, self.report = query, report
        self.parent = parent
        """The run whose draws this model closes over."""
        self.infers = infers
        """False for the body of an agent, which only computes."""
        self.in_infer: bool = infers or (isinstance(self.outer, Run) and self.outer.in_infer)
        self.trace: OrderedDict[str, dict[str, Any]] = OrderedDict()
        self.sites: list[Any] = []
        """The distribution of each site in the trace."""
        self._liveness: Liveness | None = None
        self.guard = Guard()
        self.calls: list[tuple[Any, Guard]] = []
        self.place: tuple[str, int] = ("", 0)
        self.chunk: Callable[[int, int], range | None] | None = None
        """Which options of the n-th site this run covers, when the worlds come in chunks."""
        self.continuous: Callable[[Any, int], Any] | None = None
        self.continuous_draws = 0
        self.cells_of_totals = 0
        self.interrupted = False

    # Ordinary code that runs under this handler by accident, as a property does, may not draw.

    def draw(self, dist: Any) -> Any:
        self.interrupted = True
        raise StepAside("draws inside a property or an operator")

    def weigh(self, score: Any) -> None:
        self.draw(score)

    def memory(self) -> dict[Any, Any]:
        self.interrupted = True
        raise Abandon("uses mem")

    def process_site(self, message: dict[str, Any]) -> None:
        site = message["fn"]
        if type(site) is DrawSite:
            message["value"], message["done"] = site.enumerate_support(expand=False), True
        elif type(site) is not FactorSite:
            self.draw(site)
        self.trace[message["name"]] = message
        self.sites.append(site)

    def forget_sites_after(self, count: int) -> None:
        while len(self.trace) > count:
            self.trace.popitem()
            self.sites.pop()
            self._liveness = None

    def choose(
        self, dim: Dim, scores: Scores | None, rank: Callable[[], Grid] | None = None
    ) -> Grid:
        """Draws a position on `dim`, by normalised `scores` or else uniformly.

        Worlds that do not reach the draw make it too: it sums to one, and they ignore it.
        """
        if not self.infers:
            raise StepAside("draws outside any Infer")
        site = DrawSite(dim, scores, rank, self.place)
        positions: Grid = Counting(dim)
        part = self.chunk and self.chunk(len(self.trace), dim.size)
        if part:
            site, positions = site.restricted(part)
        numpyro.sample(f"draw_{len(self.trace)}", site, infer={"enumerate": "parallel"})
        return positions if site.dim.size > 1 else gather(positions, site.only_position())

    def add_factor(self, scores: Scores) -> None:
        """Weighs the worlds that reach this line."""
        if not self.infers:
            raise StepAside("weighs evidence outside any Infer")
        for mask in self.guard:
            if mask is not None:
                scores = masked(scores, negated(mask), 0.0)
        numpyro.sample(f"factor_{len(self.trace)}", FactorSite(scores), obs=NO_VALUE)

    def _caught_up(self) -> Liveness:
        if self._liveness is None:
            parent, inherited = self.parent, []
            if parent is not None:
                inherited = [*parent._caught_up().masks, *filter(None, [parent.guard.known])]
            self._liveness = Liveness(inherited)
        self._liveness.catch_up(self.sites)
        return self._liveness

    def live(self, dims: Collection[Dim], also: Grid | None = None) -> Grid | None:
        """Which positions on `dims` some possible world has here; None if all of them."""
        masks, liveness = [mask for mask in (also, self.guard.known) if mask], self._caught_up()
        if liveness.masks:
            masks.append(liveness.on({*dims, *(dim for mask in masks for dim in mask.dims)}))
        if not masks:
            return None
        live = satisfiable(masks, dims)
        if not np.any(live.data):
            raise NoWorldHere
        return None if np.all(live.data) else live

    def is_reached(self, where: Grid | None = None) -> bool:
        try:
            self.live((), where)
        except NoWorldHere:
            return False
        return True

    def fail(self, where: Grid, reason: str) -> None:
        """An error in the worlds `where`, which matters only if one of them is possible."""
        if np.any(where.data) and self.is_reached(where):
            raise Abandon(f"{reason} in a possible world")

    def under(self, mask: Grid, compute: Callable[[], Any]) -> Any:
        """`compute()` for the worlds in `mask`."""
        outer = self.guard
        self.guard = outer.narrowed(mask)
        try:
            return self.if_reached(compute)
        finally:
            self.guard = outer

    def if_reached(self, compute: Callable[[], Any]) -> Any:
        if self.guard.known is not None and not self.guard.known.data.any():
            return UNREACHED
        try:
            return compute()
        except Exception as error:
            if type(error) is NoWorldHere and self.guard.traced is not None:
                return UNREACHED
            if isinstance(error, FINAL_ERRORS) or self.is_reached():
                raise
            return UNREACHED
