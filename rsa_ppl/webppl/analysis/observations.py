"""Where a program could notice three things that our `Infer` does not keep.

They are the order in which WebPPL visits worlds, the identity of arrays and objects (`Infer` and
`cache` hand out copies), and outcomes that are the same in JSON. Each is paid for only by the calls
that need it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Closure, Flow
from rsa_ppl.webppl.analysis.growth import outgrowing_doubles
from rsa_ppl.webppl.analysis.heap import ArraySite, DistributionSite, ObjectSite, sites_of
from rsa_ppl.webppl.analysis.order import OrderBlindness
from rsa_ppl.webppl.analysis.shapes import Shape, union
from rsa_ppl.webppl.syntax import tree as t

_READ_ORDER = {".support", "MAP", ".MAP", ".getDist", "JSON.stringify", "serializeDist"}
_READ_ORDER |= {"String", ".toString", ".join", "util.serialize"}
_REMEMBER = {"mem", "globalStore", "makeBetaBernoulli", "makeDirichletDiscrete"}

_FIND_ONE = {".indexOf", ".lastIndexOf", ".includes", "_.includes", "_.indexOf", "_.lastIndexOf"}
_FIND_ONE |= {"_.without"}
_COMPARE_ALL = {"_.uniq", "_.union", "_.intersection", "_.difference", "_.xor"}


class Observations:
    def __init__(self, program: t.Function, flow: Flow) -> None:
        self.flow = flow
        self.blindness = OrderBlindness(program, flow)
        nodes = list(t.walk(program))
        self.calls = [(catalog.callee_name(n.callee), n) for n in nodes if isinstance(n, t.Call)]
        remembers = not _REMEMBER.isdisjoint(map(t.free_path, nodes))
        self.has_state = remembers or flow.has_store or flow.changes_in_place
        self.hides_fields = any(name == "Object.defineProperty" for name, _ in self.calls)
        ordered = self.ordered_sites(nodes) | {
            site
            for site in flow.sites.values()
            if isinstance(site, DistributionSite) and self.is_confusable(site.outcomes.shape)
        }
        searches = {call for _, call in self.calls if self.is_searched(call)}
        # The calls whose distribution must list its support as WebPPL does.
        self.ordered = self.makers(ordered)
        self.ordered |= self.drawn_from(self.ordered | searches)
        # Those by whose scores a partial search ranks paths, so that they must round as it does.
        self.ranking = self.drawn_from({call for call in searches if self.stops_early(call)})

        self.outgrowing = outgrowing_doubles(nodes, flow)

        compared = self.compared_sites(nodes)
        # The expressions whose arrays and objects must be marked with their identity.
        self.tracked = self.makers(compared) if compared & self.copied_sites() else set()

    def drawn_from(self, calls: Iterable[t.Node]) -> set[t.Node]:
        """The makers of the distributions that these calls' models draw from, at any depth."""
        pending, found = set(calls), set[t.Node]()
        while pending:
            drawn = self.flow.effects_of[pending.pop()].shape
            new = self.makers(self.sites(drawn, DistributionSite)) - found
            found |= new
            pending |= new
        return found

    def stops_early(self, call: t.Call) -> bool:
        keys = (self.flow.field_names(self.flow.shape(a)) or () for a in call.arguments)
        return any("maxExecutions" in names for names in keys)

    def is_searched(self, call: t.Call) -> bool:
        """Whether this is an `Infer` that prints, or that stops early."""
        if catalog.callee_name(call.callee) not in ("Infer", "Enumerate"):
            return False
        return "prints" in self.flow.effects_in(call) or self.stops_early(call)

    def needs_order(self, call: t.Call) -> bool:
        """Whether this `Infer` must visit its worlds as WebPPL does."""
        return call in self.ordered or self.is_searched(call)

    def can_sort_later(self, call: t.Call) -> bool:
        """Whether a parallel run gives all but the order, which a second run can then find."""
        is_confusable = self.is_confusable(self.flow.outcomes(self.flow.shape(call)))
        is_stepwise = self.is_searched(call) or call in self.ranking
        return not (self.has_state or is_confusable or is_stepwise)

    def is_confusable(self, shape: Shape, *, in_array: bool = False, depth: int = 4) -> bool:
        """Whether two different values of `shape` can have the same JSON, which WebPPL merges."""
        if self.hides_fields and shape.can_be("object", "array"):
            return True
        if shape.opaque or not depth:
            return False
        can_be_nan = bool(shape.numbers and not (shape.numbers.whole or shape.numbers.exactly))
        is_lost = in_array and shape.can_be("undefined")
        if shape.can_be("null") and (is_lost or can_be_nan):
            return True
        objects = sites_of(shape, ObjectSite)
        for name in {name for site in objects for name in site.fields}:
            field = union(site.fields[name].shape for site in objects if name in site.fields)
            can_be_absent = any(name not in site.fields for site in objects)
            if can_be_absent and field.can_be("undefined") and not field.opaque:
                return True
            if self.is_confusable(field, depth=depth - 1):
                return True
        items = union(site.items.shape for site in sites_of(shape, ArraySite))
        return bool(items) and self.is_confusable(items, in_array=True, depth=depth - 1)

    def scores_loosely(self, dist: Shape, value: Shape) -> bool:
        """Whether `dist.score(value)` can depend on JSON, or on text being read as a number."""
        outcomes = self.flow.outcomes(dist)
        has_density = any(
            site.scores.shape.as_numbers().high > 1 for site in sites_of(dist, DistributionSite)
        )
        is_text = value.can_be("string") and not value.opaque and outcomes.only("number")
        return (has_density and is_text) or self.is_confusable(outcomes | value)

    def operands(self, call: t.Call) -> list[Shape]:
        is_method = (catalog.callee_name(call.callee) or "").startswith(".")
        receiver = [call.callee.target] if is_method else []  # type: ignore[attr-defined]
        return [self.flow.shape(node) for node in (*receiver, *call.arguments)]

    def sites(self, shape: Shape, *kinds: type) -> set[Any]:
        everything = shape.sites | self.flow.escaped if shape.opaque else shape.sites
        return {site for site in everything if isinstance(site, kinds)}

    def makers(self, sites: set[Any]) -> set[t.Node]:
        """The expressions that make these sites. A site's key starts with its expression."""
        found: set[Any] = set()
        for (key, _), site in self.flow.sites.items():
            if site in sites:
                while isinstance(key, tuple):
                    key = key[0]
                found.add(key)
        return found

    def ordered_sites(self, nodes: list[t.Node]) -> set[Any]:
        seen = [
            operand
            for name, call in self.calls
            if name in _READ_ORDER and not (name == ".support" and call in self.blindness)
            for operand in self.operands(call)[:1]
        ]
        for node in nodes:
            if isinstance(node, t.Binary) and node.operator == "+":
                shapes = [self.flow.shape(node.left), self.flow.shape(node.right)]
                seen += [shape._replace(opaque=False) for shape in shapes]
            elif isinstance(node, t.Member) and self.can_read_listing(node):
                seen.append(self.flow.shape(node.target))
            elif (
                isinstance(node, t.Name)
                and t.free_path(node) == "MAP"
                and not any(call.callee is node for _, call in self.calls)
            ):
                return {s for s in self.flow.sites.values() if isinstance(s, DistributionSite)}
        return {site for shape in seen for site in self.distributions_in(shape)}

    def can_read_listing(self, node: t.Member) -> bool:
        names = self.flow.shape(node.key).strings or () if node.computed else [node.name]
        return "params" in names or "supp" in names

    def distributions_in(self, shape: Shape) -> set[Any]:
        """Those inside arrays and objects too, since text spells them all out."""
        found = self.sites(shape, DistributionSite) | shape.sites
        pending = set(found)
        while pending:
            new = {s for cell in self.flow.contents(pending.pop()) for s in cell.shape.sites}
            pending |= new - found
            found |= new
        return {site for site in found if isinstance(site, DistributionSite)}

    def compared_sites(self, nodes: list[t.Node]) -> set[Any]:
        flow = self.flow
        pairs = [
            (flow.shape(node.left), flow.shape(node.right))
            for node in nodes
            if isinstance(node, t.Binary) and node.operator in ("==", "===", "!=", "!==")
        ]
        for name, call in self.calls:
            if name in _FIND_ONE or name in _COMPARE_ALL or name == "remove":
                operands = self.operands(call)[:: -1 if name == "remove" else 1]
                if name in _COMPARE_ALL:
                    pairs += [(flow.values(operand),) * 2 for operand in operands]  # type: ignore[misc]
                else:
                    pairs += [(flow.values(operands[0]), item) for item in operands[1:]]
        kinds = (ArraySite, ObjectSite)
        return {site for a, b in pairs for site in self.sites(a, *kinds) & self.sites(b, *kinds)}

    def copied_sites(self) -> set[Any]:
        pending = [site for site in self.flow.sites.values() if isinstance(site, DistributionSite)]
        for name, call in self.calls:
            if name in ("cache", "dp.cache") and call.arguments:
                pending += self.sites(self.flow.shape(call.arguments[0]), Closure)
        found: set[Any] = set()
        while pending:
            site = pending.pop()
            for cell in [site.result] if isinstance(site, Closure) else self.flow.contents(site):
                inner = self.sites(cell.shape, ArraySite, ObjectSite) - found
                found |= inner
                pending += inner
        return found
