"""Cuts the worlds of an `Infer` that is too large for memory into chunks, by its first draws."""

import gc
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rsa_ppl.core.limits import limits
from rsa_ppl.core.progress import progress_bar
from rsa_ppl.core.values import distinct_values
from rsa_ppl.enumeration.parallel.arrays import scores
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Grid, combine
from rsa_ppl.enumeration.parallel.arrays.grouping import regroup
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import Abandon, StepAside, TooLarge
from rsa_ppl.enumeration.parallel.sites import DrawSite
from rsa_ppl.enumeration.parallel.values.batch import Batch, Flat, from_weights
from rsa_ppl.enumeration.parallel.values.lifted import Table

_WORTH_COLLECTING = 10**6


class _Cut:
    """A draw whose options are taken `step` at a time, from `start`."""

    def __init__(self, site: DrawSite, step: int) -> None:
        self.size, self.place, self.step, self.start = site.full_size, site.place, step, 0


def in_chunks(
    name: str,
    run: Run,
    signal: TooLarge,
    new_run: Callable[[], Run],
    conclude: Callable[[Run], Batch],
) -> Batch:
    """Starts again after a `run` that ended in `signal`, and goes in the order of the draws."""
    cuts: dict[int, _Cut] = {}
    parts: list[Flat] = []
    notes = run.query.notes
    noted_before = set(notes)
    _cut_further(cuts, run, signal)
    with progress_bar(name, None, "chunks") as bar:
        while True:
            bar.total, run = _count(cuts), new_run()
            run.chunk = partial(_options, cuts, run)
            try:
                batch = conclude(run)
            except TooLarge as again:
                _cut_further(cuts, run, again)
                continue
            finally:  # The tables of cached agents are as large as the chunk.
                for key in notes.keys() - noted_before:
                    del notes[key]
            if any(number >= len(run.trace) for number in cuts) or batch.traced:
                raise Abandon("is too large for arrays, and cannot be cut into chunks")
            parts.append(_settled(batch.flat()))
            bar.update()
            del batch, run
            if limits.max_cells > _WORTH_COLLECTING:
                gc.collect()  # A model's scope and its closures refer to one another.
            if not _advance(cuts):
                return _joined(parts)


def _options(cuts: dict[int, _Cut], run: Run, number: int, size: int) -> range | None:
    cut = cuts.get(number)
    if cut is None:
        return None
    if (cut.size, cut.place) != (size, run.place):
        raise Abandon("is too large for arrays, and its draws differ between chunks")
    return range(cut.start, min(cut.start + cut.step, size))


def _count(cuts: dict[int, _Cut]) -> int:
    return math.prod(math.ceil(cut.size / cut.step) for cut in cuts.values())


def _cut_further(cuts: dict[int, _Cut], run: Run, signal: TooLarge) -> None:
    draws = [(n, site) for n, site in enumerate(run.sites) if type(site) is DrawSite]
    excess = signal.cells / limits.max_cells
    open_draws = [(number, site) for number, site in draws if site.size > 1]
    if not open_draws:
        raise StepAside(signal.reason)
    for number, site in open_draws:
        step = max(1, int(site.size / max(excess, 2)))
        cuts.setdefault(number, _Cut(site, step)).step = step
        excess /= site.size / step
        if excess <= 1:
            break
    if _count(cuts) > limits.max_chunks:
        # One at a time, worlds that are ruled out cost nothing. If not, that run says so at once.
        raise Abandon(f"{signal.reason}, or {_count(cuts):,} chunks")


def _advance(cuts: dict[int, _Cut]) -> bool:
    for number in sorted(cuts, reverse=True):
        cut = cuts[number]
        cut.start += cut.step
        if cut.start < cut.size:
            return True
        cut.start = 0
    return False


def _settled(flat: Flat) -> Flat:
    """`flat` with everything computed, so that the chunk's large arrays can go."""
    log_probs, ranks = flat.log_probs(), flat.ranks()
    ranks = Grid(
        ranks.dims,
        ranks.data.argsort(ranks.dims.index(flat.dim)).argsort(ranks.dims.index(flat.dim)),
    )
    return Flat(flat, flat.dim, flat.values, lambda: log_probs, lambda: log_probs, lambda: ranks)


def _joined(parts: list[Flat]) -> Batch:
    values, numbers = distinct_values([v for part in parts for v in part.values], by_content=True)
    dim, total, first, offset = Dim(len(values)), None, None, 0
    beyond = len(numbers)
    for part in parts:
        codes = Grid(part.over, np.array(numbers[offset : offset + part.dim.size]))
        own = scores.add(part.log_probs(), part.log_evidence)
        weights = regroup(own, part.over, codes, dim, "log_sum")
        ranks = regroup(part.ranks(), part.over, codes, dim, "min")
        ranks = combine(lambda w, r, o=offset: np.where(w > -np.inf, r + o, beyond), weights, ranks)
        total = weights if total is None else combine(np.logaddexp, total, weights)
        first = ranks if first is None else combine(np.minimum, first, ranks)
        offset += part.dim.size
    assert total is not None and first is not None
    value = Table(Counting(dim), values)
    return from_weights(Scores(total.dims, total.data), (dim,), value, lambda: first)
