"""What a piece of code might do besides computing, judged from its names and opcodes.

Both answers err towards yes. A false alarm costs time: more checks, or a shorter-lived cache.
"""

import dis
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

PURE_PACKAGES = frozenset(
    {"abc", "bisect", "builtins", "cmath", "collections", "contextlib", "copy", "dataclasses"}
    | {"decimal", "enum", "fractions", "functools", "itertools", "json", "math", "numbers"}
    | {"operator", "pprint", "re", "statistics", "string", "textwrap", "types", "typing"}
    | {"unicodedata", "warnings", "array", "_functools", "_operator", "_collections", "_abc"}
    | {"jax", "jaxlib", "numpy", "numpyro", "pandas", "rsa_ppl", "scipy", "xarray", "__future__"}
)
"""Libraries that change their arguments, or read the outside, only under the names below."""

MUTATING_NAMES = frozenset(
    {"append", "appendleft", "extend", "extendleft", "insert", "pop", "popleft", "popitem"}
    | {"remove", "clear", "sort", "reverse", "rotate", "update", "setdefault", "add", "discard"}
    | {"subtract", "move_to_end", "difference_update", "intersection_update", "fill", "resize"}
    | {"symmetric_difference_update", "put", "putmask", "place", "copyto", "fill_diagonal", "at"}
    | {"put_along_axis", "partition", "shuffle", "insort", "insort_left", "insort_right", "next"}
    | {"send", "setattr", "delattr", "setitem", "delitem", "iadd", "imul", "ior", "iconcat"}
    | {"__setitem__", "__delitem__", "__setattr__", "__iadd__", "__next__", "methodcaller"}
    | {"exec", "eval", "getattr", "out", "inplace", "heappush", "heappop", "heapify", "random"}
)
OUTSIDE_NAMES = frozenset(
    {"open", "input", "load", "loadtxt", "genfromtxt", "fromfile", "read_csv", "read_table"}
    | {"read_json", "read_excel", "read_parquet", "random", "__import__"}
)

_STORES = frozenset(
    dis.opmap[name]
    for action in ("STORE", "DELETE")
    for name in (f"{action}_{target}" for target in ("SUBSCR", "SLICE", "ATTR", "GLOBAL"))
    if name in dis.opmap
)
_BINARY_OP, _STORE_DEREF = dis.opmap["BINARY_OP"], dis.opmap["STORE_DEREF"]
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
_IN_PLACE = range(13, 26)  # The arguments of BINARY_OP for `+=` to `^=`.


@dataclass(frozen=True, slots=True)
class Effects:
    names: tuple[str, ...]
    """Every global and attribute name in the code and in the functions that it defines."""
    mutates: bool
    reads_outside: bool
    imports: bool


@lru_cache(maxsize=4096)
def effects_of(code: CodeType) -> Effects:
    inner = [effects_of(item) for item in code.co_consts if isinstance(item, CodeType)]
    names = tuple(dict.fromkeys(code.co_names + tuple(n for e in inner for n in e.names)))
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]
    keywords = [name for item in code.co_consts if type(item) is tuple for name in item]
    mutates = (
        any(effects.mutates for effects in inner)
        or not MUTATING_NAMES.isdisjoint(names)
        or "out" in keywords
        or "inplace" in keywords
        or not _STORES.isdisjoint(opcodes)
        or any(op == _BINARY_OP and arg in _IN_PLACE for op, arg in zip(opcodes, arguments))
        or (_STORE_DEREF in opcodes and assigns_nonlocal(code))
    )
    imports = _IMPORT_NAME in opcodes or any(effects.imports for effects in inner)
    return Effects(names, mutates, not OUTSIDE_NAMES.isdisjoint(names), imports)


def assigns_nonlocal(code: CodeType) -> bool:
    # Free variables come last in the table of locals that STORE_DEREF indexes.
    first_free = len({*code.co_varnames, *code.co_cellvars})
    if first_free + len(code.co_freevars) > 255:
        return bool(code.co_freevars)
    pairs = zip(code.co_code[::2], code.co_code[1::2])
    return any(op == _STORE_DEREF and arg >= first_free for op, arg in pairs)
