"""The kinds of lifted value.

A plain Python value never holds a lifted one, and only this package sees lifted values: ordinary
code is given the plain value of one world at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.tracing import Array, Infinite, is_traced
from rsa_ppl.core.values import copy_value, distinct_values
from rsa_ppl.enumeration.parallel.arrays.grid import Counting, Dim, Dims, Grid, cells, gather
from rsa_ppl.enumeration.parallel.arrays.grouping import Codes
from rsa_ppl.enumeration.parallel.arrays.scores import Scores
from rsa_ppl.enumeration.parallel.signals import StepAside

Index = Mapping[Dim, Grid]


class Lifted:
    """A value that differs between worlds. A compound one defines `parts` and `rebuilt`."""

    __slots__ = ()

    def parts(self) -> Sequence[Any]:
        raise StepAside("passes on a value that exists only in parallel form")

    def rebuilt(self, parts: list[Any]) -> Any:
        """The same kind of value with other parts, lifted or plain."""
        raise NotImplementedError

    def codes(self, by_content: bool) -> list[Codes]:
        """Arrays that agree in two worlds only if this value does."""
        return [codes for part in self.parts() for codes in codes_of(part, by_content)]

    def moved(self, index: Index) -> Any:
        """This value with some axes replaced by positions on others."""
        return self.rebuilt([moved(part, index) for part in self.parts()])

    def listed(self, dim: Dim) -> list[Any]:
        """The plain values along `dim`, which is the only axis."""
        columns = [listed(part, dim) for part in self.parts()]
        return [self.rebuilt([column[row] for column in columns]) for row in range(dim.size)]

    def copied(self) -> Any:
        """This value with its own copy of every container in it."""
        return self.rebuilt([copied(part) for part in self.parts()])

    def held(self) -> Any:
        """The plain values in it that could be changed in place."""
        return [held(part) for part in self.parts()]

    def axes(self) -> set[Dim]:
        return set().union(*[part.axes() for part in self.parts() if isinstance(part, Lifted)])

    def contents(self, dims: Sequence[Dim]) -> Any:
        """Plain data that describe this value on the axes `dims`, for a cache key."""
        raise StepAside("passes a function or distribution that differs between worlds to a cache")


def codes_of(value: Any, by_content: bool = False) -> list[Codes]:
    return value.codes(by_content) if isinstance(value, Lifted) else []


def moved(value: Any, index: Index) -> Any:
    return value.moved(index) if isinstance(value, Lifted) else value


def listed(value: Any, dim: Dim) -> list[Any]:
    return value.listed(dim) if isinstance(value, Lifted) else [value] * dim.size


def copied(value: Any) -> Any:
    return value.copied() if isinstance(value, Lifted) else copy_value(value)


def held(value: Any) -> Any:
    return value.held() if isinstance(value, (Lifted, Finite)) else value


def contents_of(value: Any, dims: Sequence[Dim]) -> Any:
    return ("lifted", value.contents(dims)) if isinstance(value, Lifted) else ("plain", value)


def any_lifted(values: Any) -> bool:
    for value in values:  # noqa: SIM110  A generator takes three times as long.
        if isinstance(value, Lifted):
            return True
    return False


def holds(value: Any, kinds: type | tuple[type, ...]) -> bool:
    """Whether `value` is a lifted value of one of these kinds, or has one among its parts."""
    if isinstance(value, kinds):
        return True
    is_compound = isinstance(value, Lifted) and type(value).parts is not Lifted.parts
    return is_compound and any(holds(part, kinds) for part in value.parts())


class Numbers(Scores, Lifted):
    """A number in each world, of the Python or NumPy type `kind`."""

    __slots__ = ("kind", "whole")

    def __init__(
        self,
        dims: Dims,
        data: Array,
        kind: type = float,
        void: Grid | None = None,
        whole: Grid | None = None,
    ) -> None:
        self.dims, self.data, self.kind, self.void = dims, data, kind, void
        self.form, self.estimate, self.spare = None, None, False
        self.whole = whole
        """Where a float stands for an `int`, as after `0 if silent else 0.5`."""

    @staticmethod
    def from_scores(scores: Scores) -> Any:
        if scores.form is not None:
            return Numbers.of(scores.dims, scores.form).simplified()
        numbers = Numbers(scores.dims, scores.data, float, scores.void)
        numbers.estimate = scores.estimate
        return numbers.simplified()

    def simplified(self) -> Any:
        """The plain number, if there is only one."""
        if self.dims:
            return self
        if is_traced(self.data):
            known = self.void is not None and self.void.data
            return Infinite(jax.lax.stop_gradient(self.data)) if known else self.data
        return int(self.data) if self.whole and self.whole.data else self.kind(self.data)

    def codes(self, by_content: bool) -> list[Codes]:
        data, whole = self.data, [Codes(self.whole, 2)] if self.whole else []
        if is_traced(data):
            return [Codes(Counting(*self.dims), cells(self.dims))]
        if data.dtype.kind == "b":
            return [Codes(self, 2)]
        if data.dtype.kind == "i":
            lowest, highest = int(data.min()), int(data.max())
            if highest - lowest < 4 * data.size:
                return [Codes(Grid(self.dims, data - lowest), highest - lowest + 1)]
        # By bit pattern, which tells 0.0 from -0.0.
        found, codes = np.unique(np.ascontiguousarray(data).view(np.int64), return_inverse=True)
        return [Codes(Grid(self.dims, codes.reshape(data.shape)), len(found)), *whole]

    def moved(self, index: Index) -> Any:
        grid, void, whole = (g and gather(g, index) for g in (self, self.void, self.whole))
        return Numbers(grid.dims, grid.data, self.kind, void, whole).simplified()  # type: ignore

    def listed(self, dim: Dim) -> list[Any]:
        if is_traced(self.data):
            void = self.void.filling((dim,)) if self.void else [False] * dim.size
            pairs = zip(self.data, void)
            return [Infinite(jax.lax.stop_gradient(x)) if known else x for x, known in pairs]
        values = list(self.data) if issubclass(self.kind, np.generic) else self.data.tolist()
        if self.whole:
            return [int(x) if whole else x for x, whole in zip(values, self.whole.filling((dim,)))]
        return values

    def copied(self) -> Any:
        return self

    def held(self) -> Any:
        return ()

    def axes(self) -> set[Dim]:
        return set(self.dims)

    def contents(self, dims: Sequence[Dim]) -> Any:
        whole = self.whole and self.whole.filling(self.dims)
        return [dims.index(dim) for dim in self.dims], self.data, self.kind, whole


class Table(Lifted):
    """Any Python value in each world: a position in a list of them."""

    __slots__ = ("distinct", "index", "numbers", "values")

    def __init__(self, index: Grid, values: Sequence[Any], distinct: bool = False) -> None:
        self.index, self.values = index, values
        self.distinct = distinct
        """Whether looking for repeats among the values is not worth while."""
        self.numbers: Numbers | None = None

    def codes(self, by_content: bool) -> list[Codes]:
        if not self.distinct:
            found, numbers = distinct_values(self.values, by_content)
            if len(found) < len(self.values):
                return [
                    Codes(Grid(self.index.dims, np.array(numbers)[self.index.data]), len(found))
                ]
        return [Codes(self.index, len(self.values))]

    def moved(self, index: Index) -> Any:
        own = self.index
        if type(own) is Counting and len(own.dims) == 1:
            return table(index.get(own.dims[0], own), self.values, self.distinct)
        return table(gather(own, index), self.values, self.distinct)

    def listed(self, dim: Dim) -> list[Any]:
        return list(map(self.values.__getitem__, self.index.data.tolist()))

    def copied(self) -> Any:
        return Table(self.index, copy_value(self.values), self.distinct)

    def held(self) -> Any:
        return self.values

    def axes(self) -> set[Dim]:
        return set(self.index.dims)

    def contents(self, dims: Sequence[Dim]) -> Any:
        return [dims.index(dim) for dim in self.index.dims], self.index.data, self.values


def table(index: Grid, values: Sequence[Any], distinct: bool = False) -> Any:
    return Table(index, values, distinct) if index.dims else values[int(index.data)]


class Struct(Lifted):
    """A list, tuple or dict of the same shape in every world, with lifted items."""

    __slots__ = ("items", "keys", "kind")

    def __init__(self, kind: type, items: list[Any], keys: list[Any] | None = None) -> None:
        self.kind, self.items, self.keys = kind, items, keys

    def parts(self) -> list[Any]:
        return self.items

    def rebuilt(self, parts: list[Any]) -> Any:
        return struct(self.kind, parts, self.keys)

    def listed(self, dim: Dim) -> list[Any]:
        rows, keys = zip(*[listed(item, dim) for item in self.items]), self.keys
        return list(map(self.kind, rows)) if keys is None else [dict(zip(keys, r)) for r in rows]

    def contents(self, dims: Sequence[Dim]) -> Any:
        return self.kind, self.keys, [contents_of(item, dims) for item in self.items]

    def as_dict(self) -> dict[Any, Any]:
        return dict(zip(self.keys or (), self.items))


def struct(kind: type, items: list[Any], keys: list[Any] | None = None) -> Any:
    if any_lifted(items):
        return Struct(kind, items, keys)
    return kind(items) if keys is None else dict(zip(keys, items))


def record(entries: dict[Any, Any]) -> Any:
    return struct(dict, list(entries.values()), list(entries))


class Cases(Lifted):
    """One of several lifted values that cannot be merged, by the world's `selector`."""

    __slots__ = ("options", "selector")

    def __init__(self, selector: Grid, options: Sequence[Any]) -> None:
        self.selector, self.options = selector, options

    def parts(self) -> list[Any]:
        return [Numbers(self.selector.dims, self.selector.data, int), *self.options]

    def rebuilt(self, parts: list[Any]) -> Any:
        selector, *options = parts
        return Cases(selector, options) if isinstance(selector, Grid) else options[selector]

    def contents(self, dims: Sequence[Dim]) -> Any:
        return [contents_of(part, dims) for part in self.parts()]


class Delayed(Lifted):
    """What `function(*arguments)` is in each world, for rules that can do without computing it."""

    __slots__ = ("arguments", "function")

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def parts(self) -> Sequence[Any]:
        return self.arguments

    def rebuilt(self, parts: list[Any]) -> Any:
        return Delayed(self.function, *parts) if any_lifted(parts) else self.function(*parts)


class Stream(Lifted):
    """An iterator. It can be read once, into pairs of (the worlds that have the item, the item)."""

    __slots__ = ("_produce", "runs_code")

    def __init__(
        self, produce: Callable[[], list[tuple[Any, Any]]], runs_code: bool = False
    ) -> None:
        self._produce: Callable[[], list[tuple[Any, Any]]] | None = produce
        self.runs_code = runs_code
        """Whether reading it runs the user's code, so that the moment of reading matters."""

    def read(self) -> list[tuple[Any, Any]]:
        produce, self._produce = self._produce, None
        if produce is None:
            raise StepAside("reads an iterator twice")
        return produce()

    def parts(self) -> Sequence[Any]:
        raise StepAside("passes an iterator to ordinary code")
