"""Choose a Python name for each variable, such that every read finds the right one."""

from __future__ import annotations

import builtins
import keyword
from collections.abc import Callable, Collection

from rsa_ppl.webppl.catalog import RUNTIME_NAMES
from rsa_ppl.webppl.spelling import snake_case
from rsa_ppl.webppl.syntax import tree as t

_ALWAYS_RESERVED = {*keyword.kwlist, *dir(builtins), *RUNTIME_NAMES, "global_store", "math", "_"}


_MOST_SHARERS = 50  # Bounds the pairwise comparison.


class Names:
    def __init__(self, program: t.Function, loops: Collection[t.Function]) -> None:
        """`loops` are the callbacks that become `for` statements, and so share a Python scope."""
        self.of: dict[t.Variable, str] = {}
        self.loops = loops
        self.numbers: dict[tuple[t.Function, str], int] = {}  # The suffixes reached so far.
        self.taken: dict[t.Function, set[str]] = {}
        used = {t.free_path(n) for n in t.walk(program) if isinstance(n, t.Name | t.Member)}
        self.reserved = _ALWAYS_RESERVED | {snake_case(p.rpartition(".")[2]) for p in used if p}
        self.name_function(program, set(), is_module=True)

    def name_function(
        self, function: t.Function, shared: set[str], is_module: bool = False
    ) -> None:
        below = t.walk(function, into_functions=False)
        inner = [node for node in below if isinstance(node, t.Function) and node is not function]
        outside = shared | {self.of[variable] for variable in function.outer}
        holders: dict[str, list[t.Variable]] = {}
        # Whoever imports the module expects the last declaration under the plain name.
        for variable in reversed(function.locals) if is_module else function.locals:

            def is_free(name: str, new: t.Variable = variable) -> bool:
                others = holders.get(name, ())
                if name in outside or len(others) >= _MOST_SHARERS:
                    return False
                return all(_can_share(new, other, function) for other in others)

            self.of[variable] = name = self.first_free(function, variable.name, is_free)
            holders.setdefault(name, []).append(variable)
        self.taken[function] = taken = outside | set(holders)
        for child in inner:
            self.name_function(child, taken if child in self.loops else set())
        for child in inner:
            if child in self.loops:
                taken |= self.taken[child]

    def first_free(self, function: t.Function, wish: str, is_free: Callable[[str], bool]) -> str:
        stem = snake_case(wish)
        stem = "unnamed" if stem == "_" else stem
        first = f"{stem}_" if stem in self.reserved else stem
        name, number = first, self.numbers.get((function, stem), 2)
        while name in self.reserved or not is_free(name):
            self.numbers[function, stem] = number
            name, number = f"{stem.rstrip('_')}_{number}", number + 1
        return name

    def fresh(self, function: t.Function, wish: str, *, keep: bool = True) -> str:
        """A name of our own in `function`. Without `keep`, the next expression may have it too."""
        name = self.first_free(function, wish, lambda name: name not in self.taken[function])
        if keep:
            self.taken[function].add(name)
        return name


def _can_share(a: t.Variable, b: t.Variable, function: t.Function) -> bool:
    """Whether one name can serve two declarations, because their lives do not overlap."""
    if a.name != b.name or not a.declared or not b.declared:
        return False
    earlier, later = sorted((a, b), key=lambda variable: variable.declared)
    if later in function.parameters:
        return False
    if any(x[0] is y[0] and x[1] != y[1] for x, y in zip(a.branch, b.branch)):
        return True
    return not earlier.captured and earlier.last_read < later.declared
