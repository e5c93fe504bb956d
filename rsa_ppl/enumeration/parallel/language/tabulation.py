"""Runs ordinary Python on lifted values: once for each distinct list of arguments."""

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from types import FrameType
from typing import Any

import numpy as np

from rsa_ppl.core.fingerprint import SEES_IDENTITY, Reader
from rsa_ppl.core.query import SharedData, SharedDataError
from rsa_ppl.core.tracing import Infinite, namespace
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Grid, cells, gather, union
from rsa_ppl.enumeration.parallel.arrays.grouping import Rows, distinct_rows
from rsa_ppl.enumeration.parallel.arrays.normalising import normalise
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.language.hooks import has_hooks
from rsa_ppl.enumeration.parallel.run import Run
from rsa_ppl.enumeration.parallel.signals import Abandon, StepAside
from rsa_ppl.enumeration.parallel.values.batch import stacked
from rsa_ppl.enumeration.parallel.values.conversion import as_table, from_results
from rsa_ppl.enumeration.parallel.values.lifted import (
    Lifted,
    Stream,
    Struct,
    Table,
    codes_of,
    holds,
    listed,
    moved,
    record,
    table,
)
from rsa_ppl.enumeration.replay import Replay
from rsa_ppl.enumeration.search import every_world

_FINITE_ITERATORS = (
    *(itertools.product, itertools.combinations, itertools.combinations_with_replacement),
    *(itertools.permutations, itertools.pairwise, itertools.chain),
)
_FAILED = object()


def live_rows(run: Run, values: Sequence[Any]) -> tuple[Rows, list[list[Any]]]:
    """The distinct combinations of `values` in possible worlds, as a plain column for each."""
    return _rows(values, run.live)


def _rows(values: Sequence[Any], live: Callable[..., Grid | None]) -> tuple[Rows, list[list[Any]]]:
    codes = [column for value in values for column in codes_of(value)]
    rows = distinct_rows(codes, live(union(*[column.grid.dims for column in codes])))
    return rows, [listed(moved(value, rows.examples), rows.dim) for value in values]


def apply(run: Run, function: Callable[..., Any], *args: Any, only_live: bool = False) -> Any:
    """A function without effects. It also runs in impossible worlds, unless `only_live`."""
    attribute = args[1] if function is getattr and type(args[1]) is str else None
    hooked = [arg for arg in args if has_hooks(arg, attribute)]
    shared = hooked and SharedData(run.query, [as_table(arg).values for arg in hooked])
    index, columns = _combinations(run, args, only_live or bool(hooked))
    try:
        results = list(map(function, *columns))
    except Exception:
        results = _skipping_errors(run, function, index, columns)
    if run.interrupted:
        raise Abandon("draws inside a property or an operator")
    if shared:
        _check(shared.check)
    return checked(index, results)


def operate(run: Run, operation: Callable[..., Any], *args: Any) -> Any:
    """An operator or a built-in on plain values."""
    return apply(run, operation, *args) if any(map(has_hooks, args)) else operation(*args)


def _combinations(run: Run, args: Sequence[Any], only_live: bool) -> tuple[Grid, list[Any]]:
    lifted: list[Any] = [arg for arg in args if isinstance(arg, Lifted)]
    if not only_live and lifted and all(type(arg) is Table for arg in lifted):
        dims, index, count = union(*[arg.index.dims for arg in lifted]), lifted[0].index, 1
        for arg in lifted:
            count *= len(arg.values)
        if count <= max(cells(dims), 16) or len(lifted) == 1:  # Finding the rest would cost more.
            for arg in lifted[1:]:
                index = Grid(dims, index.on(dims) * len(arg.values) + arg.index.on(dims))
            return index, _product([arg.values if type(arg) is Table else [arg] for arg in args])
    rows, columns = _rows(args, run.live if only_live else lambda _: None)
    return rows.index, columns


def _product(lists: list[Sequence[Any]]) -> list[list[Any]]:
    """The columns of `itertools.product(*lists)`."""
    columns, before, after = [], 1, math.prod(map(len, lists))
    for values in lists:
        after //= len(values)
        runs = values if after == 1 else itertools.chain(*[[v] * after for v in values])
        columns.append(list(runs) * before)
        before *= len(values)
    return columns


def _skipping_errors(
    run: Run, function: Callable[..., Any], index: Grid, columns: list[Any]
) -> list[Any]:
    results, error = [], None
    for row in zip(*columns):
        try:
            results.append(function(*row))
        except Exception as caught:
            results.append(_FAILED)
            error = caught
    failed = np.array([result is _FAILED for result in results])
    if error is not None and failed.all():
        raise error
    run.fail(Grid(index.dims, failed[index.data]), f"raises {type(error).__name__}")
    stand_in = results[int(failed.argmin())]
    return [stand_in if result is _FAILED else result for result in results]


def checked(index: Grid, results: list[Any]) -> Any:
    """The results of ordinary code as one value. An iterator's state cannot be shared by worlds."""
    kinds = set(map(type, results)) - ATOMS
    if any(issubclass(kind, Iterator) for kind in kinds):
        if len(results) > 1 or not isinstance(results[0], _FINITE_ITERATORS):
            raise StepAside("makes an iterator")
        return Stream(lambda: [(None, item) for item in results[0]])
    return from_results(index, results)


class _RowWorld(Replay):
    """A world of one call. What it fixed with `mem` would be lost to the rest of the model."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run
        self.continuous = run.continuous
        self.earlier_continuous_draws = run.continuous_draws

    def memory(self) -> dict[Any, Any]:
        return self._run.memory()

    def draw(self, dist: Any) -> Any:
        if len(self.drawn) == len(self.path) and _is_inside_cached_property():
            self._run.interrupted = True  # The next world would find the value already there.
            raise Abandon("draws inside a cached property")
        return super().draw(dist)


def _is_inside_cached_property() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not Replay.run.__code__:
        if frame.f_code is cached_property.__get__.__code__:
            return True
        frame = frame.f_back
    return False


def tabulate(run: Run, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Any function. If it draws or weighs evidence, all its worlds become one draw and a factor."""
    rows, (functions, keywords, *columns) = live_rows(run, [function, record(kwargs), *args])
    if run.query.trace is not None:
        columns = [[Infinite(x) if _is_minus_infinity(x) else x for x in c] for c in columns]
    if any(isinstance(column[0], Iterator) for column in columns):
        raise StepAside("passes an iterator to ordinary code")
    if run.query.fingerprint.flags & SEES_IDENTITY:
        # Ordinary code gets copies of such containers, and may hand them on in its results.
        if any(holds(value, Struct) for value in (function, *args, *kwargs.values())):
            run.query.notes[Struct] = "copied"
        if (
            Struct in run.query.notes
            and Reader(run.query.reader).read(functions).flags & SEES_IDENTITY
        ):
            raise Abandon("passes a container of draws to a function that compares with `is`")
    every = itertools.chain(functions, keywords, *columns) if run.query.may_mutate else ()
    shared = SharedData(run.query, list({id(v): v for v in every if type(v) not in ATOMS}.values()))
    outcomes, draws, weighs, continuous = [], False, False, set()
    for each, named, *positional in zip(functions, keywords, *columns):
        world, values, scores = _RowWorld(run), [], []
        for value in every_world(partial(each, *positional, **named), world):
            _check(shared.check_sometimes)
            draws, weighs = draws or bool(world.path), weighs or world.weights > 0
            if world.possible:
                continuous.add(world.continuous_draws)
                values.append(value)
                scores.append(world.score)
        outcomes.append((values, scores))
    _check(shared.check)
    if run.interrupted:
        raise Abandon("uses mem")
    if any(continuous):
        if len(continuous) > 1 or run.guard.mask() is not None:
            raise Abandon("makes a continuous draw in some worlds only")
        run.continuous_draws += continuous.pop()
    if draws or weighs:
        return _as_sites(run, rows, outcomes, weighs)
    return checked(rows.index, [values[0] for values, _ in outcomes])


def _is_minus_infinity(value: Any) -> bool:
    return type(value) is float and value == -math.inf


def _check(check: Callable[[], None]) -> None:
    try:
        check()
    except SharedDataError:  # Perhaps the world's own data: the sequential run will tell.
        raise Abandon("calls a function that changes its arguments") from None


def _as_sites(run: Run, rows: Rows, outcomes: list[tuple[list[Any], Any]], weighs: bool) -> Any:
    if not any(values for values, _ in outcomes):
        run.add_factor(Scores((), np.float64(-np.inf)))
        return None
    parts = [
        (values, namespace(*scores).asarray(scores, dtype=float)) for values, scores in outcomes
    ]
    weights, dim, values, rank = stacked((rows.dim,), parts)
    checked(Counting(Dim(2)), [*values, None])
    normalised, index = normalise(weights, (dim,)), {rows.dim: rows.index}
    order = None if rows.dim.size == 1 else lambda: gather(rank(), index)
    positions = run.choose(dim, normalised.log_probs().at(index), order)
    if weighs:
        run.add_factor(normalised.log_total.at(index))
    return table(positions, values, distinct=True)
