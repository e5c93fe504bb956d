"""Arrays whose axes are draws. An array has only the axes that it depends on."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

import numpy as np

from rsa_ppl.core.limits import limits
from rsa_ppl.core.tracing import Array, namespace, take
from rsa_ppl.enumeration.parallel.signals import TooLarge

_serials = itertools.count()

size_allowance: ContextVar[int] = ContextVar("size_allowance", default=0)
"""Raises the limit on an array, for work that comes too late to be cut into chunks."""


class Dim:
    """The axis of one draw, or of an agent's argument."""

    __slots__ = ("label", "order", "serial", "size")

    def __init__(self, size: int, label: str = "") -> None:
        self.size, self.label, self.serial = size, label, next(_serials)
        # Long axes go last, where NumPy and XLA run their inner loops. Among equally long ones,
        # the label gives a speaker and a listener the same layout, which spares a transpose.
        self.order = size, label, self.serial

    @staticmethod
    def along(values: Sequence[Any]) -> "Dim":
        first = values[0]
        return Dim(len(values), first if type(first) is str else type(first).__name__)


Dims = tuple[Dim, ...]
"""Always sorted by `Dim.order`, so lining two arrays up is a reshape."""

_order = attrgetter("order")


def in_order(dims: Iterable[Dim]) -> Dims:
    return tuple(sorted(dims, key=_order))


def shape_of(dims: Iterable[Dim]) -> tuple[int, ...]:
    return tuple([dim.size for dim in dims])


def cells(dims: Iterable[Dim]) -> int:
    count = 1
    for dim in dims:
        count *= dim.size
    return count


def check_size(dims: Iterable[Dim]) -> None:
    count = cells(dims)
    if count > limits.max_cells and count > size_allowance.get():
        raise TooLarge(count)


def union(*groups: Dims) -> Dims:
    """The axes of an array that combines arrays on `groups`, which must fit the limit."""
    found: Dims = ()
    for group in groups:
        if not found:
            found = group
        elif group and group != found:
            found = in_order(set().union(*groups))
            check_size(found)
            break
    return found


class Grid:
    __slots__ = ("data", "dims")

    def __init__(self, dims: Dims, data: Array) -> None:
        self.dims, self.data = dims, data

    def on(self, dims: Dims) -> Array:
        """The data, ready to broadcast against an array on `dims`."""
        own = self.dims
        if not own or own == dims[len(dims) - len(own) :]:
            return self.data
        return self.data.reshape([dim.size if dim in own else 1 for dim in dims])

    def filling(self, dims: Dims) -> Array:
        """The data, broadcast to all of `dims`."""
        return self.data if self.dims == dims else stretch(self.on(dims), dims)


class Counting(Grid):
    """The numbers 0, 1, 2, ... laid over the axes. Indexing with it is a reshape, not a gather."""

    __slots__ = ()

    def __init__(self, *dims: Dim) -> None:
        self.dims, self.data = dims, np.arange(cells(dims)).reshape(shape_of(dims))


def stretch(data: Array, dims: Dims) -> Array:
    shape = shape_of(dims)
    if getattr(data, "shape", None) == shape:
        return data
    return namespace(data).broadcast_to(data, shape)


def combine(operation: Callable[..., Array], *grids: Grid) -> Grid:
    dims = union(*[grid.dims for grid in grids])
    return Grid(dims, operation(*[grid.on(dims) for grid in grids]))


def axes_of(dims: Dims, chosen: Any) -> tuple[int, ...]:
    return tuple([axis for axis, dim in enumerate(dims) if dim in chosen])


def without(dims: Dims, dropped: Any) -> Dims:
    return tuple([dim for dim in dims if dim not in dropped])


def arranged(data: Array, dims: Iterable[Dim]) -> Grid:
    """A grid from an array whose axes are in any order."""
    given = tuple(dims)
    ordered = in_order(given) if len(given) > 1 else given
    return Grid(ordered, data if ordered == given else data.transpose(*map(given.index, ordered)))


def laid_out(grid: Grid, dims: Iterable[Dim]) -> Array:
    """The reverse of `arranged`: the data on exactly these axes, in this order."""
    wanted = tuple(dims)
    ordered = in_order(wanted)
    data = grid.filling(ordered)
    return data if ordered == wanted else data.transpose(*map(ordered.index, wanted))


def counts(positions: Grid, dim: Dim) -> bool:
    """Whether `positions` lists every position on `dim` once, in order."""
    if cells(positions.dims) != dim.size:
        return False
    if type(positions) is Counting:
        return True
    flat = positions.data.reshape(-1) if len(positions.dims) == 1 else None
    return flat is not None and flat[0] == 0 and bool((flat == np.arange(dim.size)).all())


def gather(grid: Grid, index: Mapping[Dim, Grid]) -> Grid:
    """Replaces each axis in `index` by the positions given for it."""
    data = grid.data
    renamed = []
    for dim in grid.dims:  # The commonest cases first: other names for the axes, and a vector.
        at = index.get(dim)
        if at is None:
            renamed.append(dim)
        elif type(at) is Counting and len(at.dims) == 1 and at.dims[0].size == dim.size:
            renamed.append(at.dims[0])
        elif len(grid.dims) == 1 and at.dims and not counts(at, dim):
            return Grid(at.dims, take(data, at.data))
    if tuple(renamed) == grid.dims:
        return grid
    if len(set(renamed)) == len(grid.dims):
        return arranged(data, renamed)
    axes: list[tuple[Dim, Grid | None]] = []
    for dim in grid.dims:
        positions = index.get(dim)
        if positions is not None and not positions.dims:
            data = data[(slice(None),) * len(axes) + (positions.data,)]
        else:
            axes.append((dim, positions))
    targets = [(dim,) if positions is None else positions.dims for dim, positions in axes]
    every = [dim for target in targets for dim in target]
    shared = {dim for dim in every if every.count(dim) > 1} if len(axes) > 1 else set()
    check_size(set(every))
    picked = {
        axis: positions or Counting(dim)
        for axis, (dim, positions) in enumerate(axes)
        if not shared.isdisjoint(targets[axis]) or (positions and not counts(positions, dim))
    }
    if len(picked) == 1:
        [(axis, positions)] = picked.items()
        data = take(data, positions.data, axis)
    elif picked:
        rest = [axis for axis in range(len(axes)) if axis not in picked]
        joint = union(*[positions.dims for positions in picked.values()])
        where = tuple(positions.on(joint) for positions in picked.values())
        data = data.transpose(*picked, *rest)[where]
        every = [*joint, *(dim for axis in rest for dim in targets[axis])]
    if data.shape != shape_of(every):
        data = data.reshape(shape_of(every))
    return arranged(data, every)
