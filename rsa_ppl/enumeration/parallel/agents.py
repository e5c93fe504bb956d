"""Calls of a cached function with lifted arguments.

The function runs once, on axes of its own for the distinct arguments, and the caller indexes the
result. So nesting costs one table for each level, and axes do not pile up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsa_ppl.core.memo import MISSING, Memo
from rsa_ppl.core.query import Query, nested_call
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.arrays.elimination import any_all
from rsa_ppl.enumeration.parallel.arrays.grid import Dim, Grid, union
from rsa_ppl.enumeration.parallel.arrays.grouping import Codes, Rows, distinct_rows
from rsa_ppl.enumeration.parallel.inference import or_give_up
from rsa_ppl.enumeration.parallel.language.calls import interpret
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import StepAside
from rsa_ppl.enumeration.parallel.values.conversion import as_table
from rsa_ppl.enumeration.parallel.values.distributions import Dists
from rsa_ppl.enumeration.parallel.values.lifted import (
    codes_of,
    contents_of,
    copied,
    held,
    moved,
)


class _Tabulated:
    """What a cache keeps for a call with lifted arguments."""

    def __init__(self, dims: list[Dim], value: Any, traced: bool) -> None:
        self.dims, self.value, self._traced = dims, value, traced

    def is_traced(self) -> bool:
        return self.value.batch.traced if type(self.value) is Dists else self._traced

    def held(self) -> Any:
        return held(self.value)

    def nbytes(self) -> int:
        if type(self.value) is Dists:
            return 1000 + self.value.batch.nbytes()
        return 1000 + 64 * int(np.prod([dim.size for dim in self.dims]))


def call_cached(memo: Memo, run: Run, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    query, values = run.query, [*args, *kwargs.values()]
    groups = _grouped(run, values)
    examples = {old: at for rows in groups for old, at in rows.examples.items()}
    dims = [rows.dim for rows in groups]
    values = [moved(value, examples) for value in values]
    active = "under way", memo, *[value for value in values if type(value) in ATOMS]
    if active in query.notes:  # Single values share more of their work than sets of them.
        raise StepAside("recurses on an argument that differs between worlds")
    with nested_call():
        parts = [contents_of(value, dims) for value in values]
        slot = memo.slot(query, "table", *kwargs, *[part for pair in parts for part in pair])
        result = slot.get()
        if result is MISSING:
            query.notes[active] = True
            try:
                with slot, Run(query, run.report, infers=False) as inner:
                    named = dict(zip(kwargs, values[len(args) :]))
                    value = copied(interpret(inner, memo.function, values[: len(args)], named))
            except StepAside as signal:
                signal.until = None
                raise
            finally:
                del query.notes[active]
            result = _Tabulated(dims, value, query.trace is not None)
            slot.put(result)
    value = moved(result.value, {dim: rows.index for dim, rows in zip(result.dims, groups)})
    return copied(value) if query.may_mutate else value


def _grouped(run: Run, values: list[Any]) -> list[Rows]:
    """An axis for each argument; one for several, if not all their combinations are possible."""
    groups: list[tuple[set[Dim], list[Codes]]] = []
    for value in values:
        if codes := codes_of(value, by_content=True):
            groups = _joined(groups, {dim for column in codes for dim in column.grid.dims}, codes)
    live = run.live(union(*[(dim,) for dims, _ in groups for dim in dims]))
    if live is None:
        return [_rows(codes, None) for _, codes in groups]
    shares = [any_all([live], set(live.dims) - dims) for dims, _ in groups]
    if not np.array_equal(any_all(shares, set()).filling(live.dims), live.data):
        groups = _joined(groups, set(live.dims), [])
        shares = [any_all([live], set(live.dims) - dims) for dims, _ in groups]
    return [
        _rows(codes, share if share.dims else None) for (_, codes), share in zip(groups, shares)
    ]


def _joined(
    groups: list[tuple[set[Dim], list[Codes]]], dims: set[Dim], codes: list[Codes]
) -> list[tuple[set[Dim], list[Codes]]]:
    """`groups` with a new one, which takes in those that share an axis with it."""
    apart = [group for group in groups if dims.isdisjoint(group[0])]
    for others, more in groups:
        if not dims.isdisjoint(others):
            dims, codes = dims | others, more + codes
    return [*apart, (dims, codes)]


def _rows(codes: list[Codes], live: Grid | None) -> Rows:
    rows = distinct_rows(codes, live)
    if rows.dim.size == 1:  # The argument is the same in all possible worlds, so it is plain.
        rows.examples = {dim: Grid((), at.data[0]) for dim, at in rows.examples.items()}
    return rows


def call_traced(query: Query, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A cached function's body under a JAX trace, where `math.exp(alpha)` needs our help."""

    def compute() -> Any:
        with Run(query, None, infers=False) as run:
            return as_table(interpret(run, function, args, kwargs)).values[0]

    return or_give_up(query, function, compute, args, kwargs)
