"""Find the arrays whose order cannot matter, as in `sum(map(f, dist.support()))`."""

from __future__ import annotations

from collections import defaultdict

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Flow
from rsa_ppl.webppl.syntax import tree as t

_COMBINE_NUMBERS = {"sum", "product", "listMean", "_.sum", "_.mean"}
_COMPARE = {"sort", "_.min", "_.max"}


class OrderBlindness:
    """`node in blindness` says that the program would do the same were that array shuffled."""

    def __init__(self, program: t.Function, flow: Flow) -> None:
        self.flow, self.public = flow, set(program.locals if flow.is_open else ())
        self.parents = {part: node for node in t.walk(program) for part in t.children(node)}
        self.reads: defaultdict[t.Variable | None, list[t.Node]] = defaultdict(list)
        for node in self.parents:
            if isinstance(node, t.Name):
                self.reads[node.variable].append(node)

    def __contains__(self, node: t.Node) -> bool:
        match parent := self.parents[node]:
            case t.Declare():
                reads = self.reads.pop(parent.variable, None)  # Gone, should it refer to itself.
                is_blind = bool(reads) and all(read in self for read in reads or ())
                self.reads[parent.variable] = reads or []
                return is_blind and parent.variable not in self.public
            case t.Member(name="includes") if isinstance(call := self.parents[parent], t.Call):
                return call.callee is parent and len(call.arguments) == 1
            case t.Member():
                return parent.name == "length"
            case t.Call():
                return self.is_ignored_by(parent, node)
        return False

    def is_ignored_by(self, call: t.Call, node: t.Node) -> bool:
        name, items = catalog.callee_name(call.callee), self.flow.items(self.flow.shape(node))
        match call.arguments:
            case [array] if array is node and name in _COMBINE_NUMBERS:
                return items.only("number", "boolean")
            case [array] if array is node and name in _COMPARE:
                return items.only("number") or items.only("string")
            case [array] | [array, _] if array is node:
                return name in ("_.size", "_.includes")
            case [function, array] if array is node and name in ("map", "filter", "all", "any"):
                if self.flow.has_effects(self.flow.shape(function)):
                    return False
                if name in ("map", "filter"):
                    return call in self
                return self.flow.shape(call).only("boolean")
        return False
