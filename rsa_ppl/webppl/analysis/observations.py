"""Where a program could notice two things that our `Infer` does not keep.

One is the order in which WebPPL visits worlds. The other is the identity of arrays and objects,
since `Infer` and `cache` hand out copies. Both are paid for only by the calls that need them.
"""

from __future__ import annotations

from typing import Any

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Closure, Flow
from rsa_ppl.webppl.analysis.heap import ArraySite, DistributionSite, ObjectSite
from rsa_ppl.webppl.analysis.shapes import Shape
from rsa_ppl.webppl.syntax import tree as t

_READ_ORDER = {".support", "MAP", ".MAP", ".getDist", "JSON.stringify", "serializeDist"}
_READ_ORDER |= {"String", ".toString", ".join"}
_IGNORE_ORDER = {"sort", "sum", "_.min", "_.max", "_.size", "_.includes"}

_FIND_ONE = {".indexOf", ".lastIndexOf", ".includes", "_.includes", "_.indexOf", "_.lastIndexOf"}
_FIND_ONE |= {"_.without"}
_COMPARE_ALL = {"_.uniq", "_.union", "_.intersection", "_.difference", "_.xor"}


class Observations:
    def __init__(self, program: t.Function, flow: Flow) -> None:
        self.flow = flow
        nodes = list(t.walk(program))
        self.calls = [(catalog.callee_name(n.callee), n) for n in nodes if isinstance(n, t.Call)]
        ordered = self.ordered_sites(nodes)
        # The calls whose distribution must list its support as WebPPL does.
        self.ordered = self.makers(ordered)
        # The order of a result depends on that of each distribution that its model draws from.
        pending = self.ordered | {call for _, call in self.calls if self.is_searched(call)}
        while pending:
            drawn = flow.effects_of[pending.pop()].shape
            found = self.makers(self.sites(drawn, DistributionSite)) - self.ordered
            self.ordered |= found
            pending |= found

        compared = self.compared_sites(nodes)
        # The expressions whose arrays and objects must be marked with their identity.
        self.tracked = self.makers(compared) if compared & self.copied_sites() else set()

    def is_searched(self, call: t.Call) -> bool:
        """Whether this is an `Infer` that prints, or that stops early."""
        if catalog.callee_name(call.callee) not in ("Infer", "Enumerate"):
            return False
        keys = (self.flow.field_names(self.flow.shape(a)) or () for a in call.arguments)
        return "prints" in self.flow.effects_in(call) or any("maxExecutions" in k for k in keys)

    def needs_order(self, call: t.Call) -> bool:
        """Whether this `Infer` must visit its worlds as WebPPL does."""
        if call in self.ordered or "prints" in self.flow.effects_in(call):
            return True
        return self.is_searched(call) and any(name == "sampleWithFactor" for name, _ in self.calls)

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
        unordered = {
            call.arguments[0]
            for n, call in self.calls
            if n in _IGNORE_ORDER and len(call.arguments) == 1
        }
        unordered |= {n.target for n in nodes if isinstance(n, t.Member) and n.name == "length"}
        seen = [
            operand
            for name, call in self.calls
            if name in _READ_ORDER and call not in unordered
            for operand in self.operands(call)[:1]
        ]
        for node in nodes:
            if isinstance(node, t.Binary) and node.operator == "+":
                shapes = [self.flow.shape(node.left), self.flow.shape(node.right)]
                seen += [shape._replace(opaque=False) for shape in shapes]
            elif isinstance(node, t.Member) and node.name in ("params", "supp"):
                seen.append(self.flow.shape(node.target))
            elif (
                isinstance(node, t.Name)
                and t.free_path(node) == "MAP"
                and not any(call.callee is node for _, call in self.calls)
            ):
                return {s for s in self.flow.sites.values() if isinstance(s, DistributionSite)}
        return {site for shape in seen for site in self.sites(shape, DistributionSite)}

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
