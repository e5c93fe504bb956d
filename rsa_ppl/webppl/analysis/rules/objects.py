"""Rules for what makes or takes apart an object."""

from __future__ import annotations

from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import ArraySite, ObjectSite, sites_of
from rsa_ppl.webppl.analysis.rules.registry import (
    Application,
    partners,
    rule,
)
from rsa_ppl.webppl.analysis.shapes import Shape


def _size(call: Application) -> Shape:
    """How many keys the first argument has."""
    sizes = []
    for site in sites_of(call[0], ObjectSite):
        found = [call.flow.read(cell) for cell in site.fields.values()]
        if call.flow.read(site.others) or any(shape.can_be("undefined") for shape in found):
            return s.COUNT
        sizes.append(s.constant(len(found)))
    return s.union(sizes) if call[0].only("object") else s.COUNT


rule("_.keys Object.keys")(lambda call: call.array(call.flow.keys(call[0]), _size(call)))


@rule("_.values _.toArray Object.values")
def _values(call: Application) -> Shape:
    return call.array(_inside(call, 0), _size(call))


def _inside(call: Application, index: int) -> Shape:
    if call[index].can_be("distribution"):
        return call.flow.unknown([call[index]])
    return call.flow.values(call[index])


@rule("_.toPairs _.entries Object.entries")
def _pairs(call: Application) -> Shape:
    pair = call.flow.listed(call.site("pair"), [call.flow.keys(call[0]), _inside(call, 0)])
    return call.array(pair, _size(call))


def _keyed(call: Application, keys: Shape, values: Shape, certain: set[str]) -> Shape:
    """An object whose keys are among `keys`, and include those in `certain`."""
    names = keys.as_strings()
    if names is None:
        return call.flow.object(call.site(), {}, values)
    fields = {name: values if name in certain else values | s.UNDEFINED for name in sorted(names)}
    return call.flow.object(call.site(), fields)


@rule("mapObject")
def _map_object(call: Application) -> Shape:
    keys = call.flow.keys(call[1])
    certain = {k for k in keys.strings or () if not call.flow.field(call[1], k).can_be("undefined")}
    return _keyed(call, keys, call.apply(0, keys, _inside(call, 1)), certain)


@rule("_.zipObject")
def _zip_object(call: Application) -> Shape:
    sites = sites_of(call[0], ArraySite)
    spelled = [call.flow.read(cell).as_strings() for site in sites for cell in site.positions]
    certain = {name for names in spelled if names and len(names) == 1 for name in names}
    is_one_array = len(sites) == 1 and call[0].only("array")
    return _keyed(call, call.items(0), partners(call, 0, 1), certain if is_one_array else set())


@rule("_.fromPairs")
def _from_pairs(call: Application) -> Shape:
    keys, values = (call.flow.get(call.items(0), s.constant(index)) for index in (0, 1))
    return _keyed(call, keys, values, set())


@rule("extend")
def _extend(call: Application) -> Shape:
    if not all(shape.only("object") for shape in call.arguments):
        return call.flow.unknown(call.arguments)
    everything = s.union(call.arguments)
    names = call.flow.field_names(everything) if everything else set()
    if names is None:
        return call.flow.object(call.site(), {}, call.flow.values(everything))
    fields = {}
    for name in sorted(names):
        found = s.UNDEFINED
        for shape in call.arguments:
            value = call.flow.field(shape, name)
            sites = sites_of(shape, ObjectSite)
            if any(name in site.fields for site in sites):
                found = found | value if value.can_be("undefined") else value
        fields[name] = found
    return call.flow.object(call.site(), fields)
