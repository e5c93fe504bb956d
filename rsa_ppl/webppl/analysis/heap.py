"""What variables, arrays, objects and distributions can hold, and who has relied on it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.shapes import Shape

CHANGES_BEFORE_WIDENING = 10
MAX_POSITIONS = 16


@dataclass(eq=False)
class Cell:
    """A shape that only grows. Its readers are analysed again when it does."""

    shape: Shape = s.NOTHING
    readers: dict[Any, None] = field(default_factory=dict)
    changes: int = 0


@dataclass(eq=False)
class ArraySite:
    kind = "array"
    items: Cell = field(default_factory=Cell)
    length: Cell = field(default_factory=Cell)
    positions: list[Cell] = field(default_factory=list)  # Of a short array written out in full.


@dataclass(eq=False)
class ObjectSite:
    kind = "object"
    fields: dict[str, Cell] = field(default_factory=dict)  # An optional one includes undefined.
    keys: Cell = field(default_factory=Cell)
    others: Cell = field(default_factory=Cell)  # Values under keys that are not known.


@dataclass(eq=False)
class DistributionSite:
    kind = "distribution"
    outcomes: Cell = field(default_factory=Cell)
    scores: Cell = field(default_factory=Cell)


Site = TypeVar("Site", ArraySite, ObjectSite, DistributionSite)


def sites_of(shape: Shape, kind: type[Site]) -> list[Site]:
    return [site for site in shape.sites if isinstance(site, kind)]


class Heap:
    def __init__(self) -> None:
        self.reader: Any = None
        self.stale: dict[Any, None] = {}
        self.sites: dict[tuple[Hashable, Any], Any] = {}

    def read(self, cell: Cell) -> Shape:
        cell.readers[self.reader] = None
        return cell.shape

    def write(self, cell: Cell, shape: Shape) -> None:
        old = cell.shape
        new = old | shape
        if new == old:
            return
        if old.numbers and new.numbers and old.numbers != new.numbers:
            cell.changes += 1
            if cell.changes > CHANGES_BEFORE_WIDENING:
                new = new._replace(numbers=old.numbers.widen(new.numbers))
        cell.shape = new
        self.stale.update(cell.readers)

    def site(self, key: Hashable, kind: type[Site]) -> Site:
        if (key, kind) not in self.sites:
            self.sites[key, kind] = kind()
        return self.sites[key, kind]

    def array(self, key: Hashable, items: Shape, length: Shape = s.COUNT) -> Shape:
        if not items and length.as_numbers().low > 0:
            return s.NOTHING  # Its elements have not been worked out yet.
        site = self.site(key, ArraySite)
        self.write(site.items, items)
        self.write(site.length, length)
        return s.made_at(site)

    def listed(self, key: Hashable, items: list[Shape]) -> Shape:
        if not all(items):
            return s.NOTHING
        site = self.site(key, ArraySite)
        if len(items) <= MAX_POSITIONS:
            site.positions = site.positions or [Cell() for _ in items]
            for cell, item in zip(site.positions, items):
                self.write(cell, item)
        return self.array(key, s.union(items), s.constant(len(items)))

    def object(self, key: Hashable, fields: dict[str, Shape], others: Shape = s.NOTHING) -> Shape:
        """An object with these fields. One that an earlier analysis of it had may be missing."""
        if not all(fields.values()):
            return s.NOTHING
        is_new = (key, ObjectSite) not in self.sites
        site = self.site(key, ObjectSite)
        for name in {**site.fields, **fields}:
            if name not in site.fields:
                site.fields[name] = Cell(s.NOTHING if is_new else s.UNDEFINED)
                self.stale.update(site.keys.readers)
            self.write(site.fields[name], fields.get(name, s.UNDEFINED) | others)
        self.write(site.keys, s.STRING if others else s.text(fields) if fields else s.NOTHING)
        self.write(site.others, others)
        return s.made_at(site)

    def distribution(self, key: Hashable, outcomes: Shape, is_finite: bool = True) -> Shape:
        site = self.site(key, DistributionSite)
        self.write(site.outcomes, outcomes)
        # Rounding can lift the score of a certain outcome a little above zero.
        self.write(site.scores, s.number(s.Numbers(high=1 if is_finite else 700)))
        return s.made_at(site)

    def collect(self, shape: Shape, cells: Iterable[Cell]) -> Shape:
        found = s.union(map(self.read, cells))
        return found | s.ANYTHING if shape.opaque else found

    def items(self, shape: Shape) -> Shape:
        """The elements of an array, or the characters of a string."""
        found = self.collect(shape, (site.items for site in sites_of(shape, ArraySite)))
        return found | s.STRING if shape.can_be("string") else found

    def length(self, shape: Shape) -> Shape:
        if shape.opaque:
            return s.COUNT
        found = s.union(self.read(site.length) for site in sites_of(shape, ArraySite))
        if shape.strings is None:
            return found | s.COUNT
        return s.union([found, *(s.constant(len(string)) for string in shape.strings)])

    def keys(self, shape: Shape) -> Shape:
        if not shape.only("object"):
            return s.STRING
        return s.union(self.read(site.keys) for site in sites_of(shape, ObjectSite))

    def values(self, shape: Shape) -> Shape:
        """The values of an object, or the elements of an array."""
        self.keys(shape.without(*(s.KINDS - {"object"})))
        cells = (c for o in sites_of(shape, ObjectSite) for c in (*o.fields.values(), o.others))
        return self.collect(shape, cells) | self.items(shape)

    def outcomes(self, shape: Shape) -> Shape:
        return self.collect(shape, (site.outcomes for site in sites_of(shape, DistributionSite)))

    def field(self, shape: Shape, name: str) -> Shape:
        return self.get(shape, s.constant(name))

    def get(self, shape: Shape, key: Shape) -> Shape:
        """The shape of `shape[key]`."""
        if not shape or not key:
            return s.NOTHING
        names = key.as_strings() if shape.can_be("object") or key.can_be("string") else None
        found = s.ANYTHING if shape.opaque else s.NOTHING
        for site in sites_of(shape, ObjectSite):
            self.read(site.keys)
            cells = [site.fields.get(name) for name in (site.fields if names is None else names)]
            found |= s.union(self.read(cell) for cell in cells if cell)
            if names is None or None in cells:
                found |= self.read(site.others) | s.UNDEFINED
        if shape.can_be("array", "string"):
            found |= self.element(shape.without("object"), key, names)
        if shape.can_be("distribution"):
            found |= s.ANYTHING
        return found | s.UNDEFINED if shape.can_be("number", "boolean", "function") else found

    def element(self, shape: Shape, key: Shape, names: frozenset[str] | None) -> Shape:
        if names == {"length"}:
            return self.length(shape)
        if not self.is_index(shape, key):
            found = self.items(shape) | s.UNDEFINED
            return found if key.only("number") else found | s.COUNT
        indices = key.as_numbers().exactly
        arrays = sites_of(shape, ArraySite)
        if indices and shape.only("array") and all(site.positions for site in arrays):
            return s.union(self.read(site.positions[int(i)]) for site in arrays for i in indices)
        return self.items(shape)

    def is_index(self, shape: Shape, key: Shape) -> bool:
        """Whether `key` is an int that lies within every array or string in `shape`."""
        index = key.as_numbers()
        shortest = self.length(shape).as_numbers().low
        return key.only("number") and index.whole and index.low >= 0 and index.high < shortest

    def is_filled(self, shape: Shape) -> bool:
        return shape.only("array", "string") and self.length(shape).as_numbers().low > 0

    def field_names(self, shape: Shape) -> set[str] | None:
        """All the keys that the objects in `shape` can have, if they are known."""
        keys = self.keys(shape).strings
        return None if keys is None else set(keys)

    def contents(self, site: Any) -> list[Cell]:
        if isinstance(site, ArraySite):
            return [site.items, *site.positions]
        if isinstance(site, ObjectSite):
            self.read(site.keys)
            return [*site.fields.values(), site.others]
        return [site.outcomes] if isinstance(site, DistributionSite) else []

    def forget(self, site: Any) -> None:
        """Allow that an array or an object is changed in place."""
        if isinstance(site, ArraySite):
            self.write(site.length, s.COUNT)
        elif isinstance(site, ObjectSite):
            self.write(site.keys, s.STRING)
        else:
            return
        for cell in self.contents(site):
            self.write(cell, s.ANYTHING)

    def shuffle(self, site: ArraySite) -> None:
        for cell in site.positions:
            self.write(cell, self.read(site.items))
