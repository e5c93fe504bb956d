"""Rules for what makes or takes apart an array."""

from __future__ import annotations

import math

from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import ArraySite, sites_of
from rsa_ppl.webppl.analysis.rules.registry import (
    Application,
    anything_in,
    as_count,
    below,
    elements,
    partners,
    rule,
)
from rsa_ppl.webppl.analysis.shapes import Numbers, Shape


@rule("map")
def _map(call: Application) -> Shape:
    return call.array(call.apply(0, elements(call, 1)), call.length(1))


@rule("map2")
def _map2(call: Application) -> Shape:
    return call.array(call.apply(0, elements(call, 1), partners(call, 1, 2)), call.length(1))


@rule("zip")
def _zip(call: Application) -> Shape:
    pair = call.flow.listed(call.site("pair"), [elements(call, 0), partners(call, 0, 1)])
    return call.array(pair, call.length(0))


@rule("mapIndexed")
def _map_indexed(call: Application) -> Shape:
    return call.array(call.apply(0, below(call.length(1)), elements(call, 1)), call.length(1))


@rule("mapN")
def _map_n(call: Application) -> Shape:
    return call.array(call.apply(0, below(call[1])), as_count(call[1]))


@rule("repeat")
def _repeat(call: Application) -> Shape:
    return call.array(call.apply(1), as_count(call[0]))


@rule("mapData")
def _map_data(call: Application) -> Shape:
    data = call.flow.field(call[0], "data")
    length = call.flow.length(data)
    return call.array(call.apply(1, call.flow.items(data), below(length)), length)


@rule("filter")
def _filter(call: Application) -> Shape:
    call.apply(0, elements(call, 1))
    return call.array(elements(call, 1))


@rule("find")
def _find(call: Application) -> Shape:
    call.apply(0, elements(call, 1))
    return elements(call, 1) | s.UNDEFINED


@rule("all any")
def _quantify(call: Application) -> Shape:
    return call.apply(0, elements(call, 1)) | s.BOOLEAN


@rule("reduce")
def _reduce(call: Application) -> Shape:
    accumulator = call.flow.site(call.site("accumulator"), ArraySite).items
    call.flow.write(accumulator, call[1])
    call.flow.write(accumulator, call.apply(0, elements(call, 2), call.flow.read(accumulator)))
    return call.flow.read(accumulator)


@rule("minWith maxWith")
def _best(call: Application) -> Shape:
    worst = s.constant(math.inf if call.name == "minWith" else -math.inf)
    scores = call.apply(0, elements(call, 1))
    return call.flow.listed(call.site(), [elements(call, 1) | worst, scores | worst])


@rule("sort sortOn")
def _sort(call: Application) -> Shape:
    precedes, key = (1, 2) if call.name == "sort" else (2, 1)
    keys = call.items(0) | call.apply(key, call.items(0))
    call.apply(precedes, keys, keys)
    return call.array(call.items(0), call.length(0)) | call[0].without("array")


@rule(".sort .reverse _.reverse")
def _reorder(call: Application) -> Shape:
    for site in sites_of(call[0], ArraySite):
        call.flow.shuffle(site)
    return call[0]


@rule("normalize")
def _normalize(call: Application) -> Shape:
    return call.array(s.NUMBER, call.length(0))


@rule("first second third fourth _.first _.head")
def _nth(call: Application) -> Shape:
    index = {"second": 1, "third": 2, "fourth": 3}.get(call.name, 0)
    return call.flow.get(call[0], s.constant(index))


@rule("last _.last _.max _.min _.maxBy _.minBy _.find")
def _one_of(call: Application) -> Shape:
    is_certain = call.flow.is_filled(call[0]) and (
        call.name.endswith("last")
        or (
            call.name in ("_.max", "_.min")
            and call[0].only("array")
            and call.items(0).as_numbers().whole
        )
    )
    return call.items(0) if is_certain else anything_in(call, 0)


@rule("rest most .slice")
def _part(call: Application) -> Shape:
    found = call.array(call.items(0)) if call[0].can_be("array") else s.NOTHING
    return found | s.STRING if call[0].can_be("string") else found


@rule(
    """.filter _.filter _.reject _.compact _.difference _.differenceWith _.without _.intersection
    _.intersectionWith _.uniq _.uniqBy _.uniqWith _.sortBy _.orderBy _.take _.takeRight _.drop
    _.dropRight _.tail _.initial _.slice _.shuffle"""
)
def _selection(call: Application) -> Shape:
    keeps_one = call.name.startswith("_.uniq") and call.flow.is_filled(call[0])
    length = s.number(Numbers(low=1, whole=True)) if keeps_one else s.COUNT
    return call.array(call.flow.values(call[0]), length)


rule("remove")(lambda call: call.array(elements(call, 1)))
rule("_.union _.unionWith _.xor")(lambda call: call.array(call.flow.items(s.union(call.arguments))))
rule("_.chunk")(lambda call: call.array(call.array(call.items(0), part="chunk")))


@rule(".split _.split")
def _split(call: Application) -> Shape:
    texts, separators = call[0].strings, call[1].strings
    is_known = call[0].only("string") and call[1].only("string") and len(call.arguments) == 2
    if not is_known or separators is None or "" in separators:
        return call.array(s.STRING)
    if texts is None or len(separators) > 1:
        return call.array(s.STRING, s.number(Numbers(low=1, whole=True)))
    splits = [text.split(separator) for text in texts for separator in separators]
    lengths = s.number(Numbers.among(map(len, splits)))
    return call.array(s.text(word for split in splits for word in split), lengths)


def _spread(call: Application, shapes: list[Shape]) -> Shape:
    """One array of `shapes`, where an array stands for its elements."""
    items, length = s.NOTHING, s.constant(0)
    for shape in shapes:
        arrays = shape.without(*(s.KINDS - {"array"}))
        items |= call.flow.items(arrays) | shape.without("array")
        count = call.flow.length(arrays) | (s.NOTHING if shape.only("array") else s.constant(1))
        length = s.result_of("+", length, count)
    return call.array(items, as_count(length))


@rule(".concat append")
def _concat(call: Application) -> Shape:
    given = call.arguments if call.name == ".concat" else [call[0], call[1]]
    found = _spread(call, given) if call[0].can_be("array") else s.NOTHING
    return found | s.STRING if call[0].can_be("string") else found


rule("_.concat")(lambda call: _spread(call, call.arguments))
rule("cons")(lambda call: _spread(call, [call.flow.listed(call.site(0), [call[0]]), call[1]]))


@rule("snoc")
def _snoc(call: Application) -> Shape:
    found = _spread(call, [call[0], call.flow.listed(call.site(0), [call[1]])])
    return found | s.STRING if call[0].can_be("string") else found


@rule("_.flatten")
def _flatten(call: Application) -> Shape:
    rows = call.items(0)
    items = call.flow.items(rows.without("string")) | rows.without("array")
    if not rows.only("array") or not call[0].only("array"):
        return call.array(items)
    return call.array(items, as_count(s.result_of("*", call.length(0), call.flow.length(rows))))
