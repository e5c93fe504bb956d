"""What a piece of code might do besides computing, judged from its names and opcodes.

The answers err towards yes. A false alarm costs time: more checks, or a shorter-lived cache.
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

_FORMATS = """clipboard csv excel feather fwf hdf html json orc parquet pickle sas spss sql
    sql_query sql_table stata table xml"""
_AUGMENTED = "add and concat floordiv lshift matmul mod mul or pow rshift sub truediv xor"
MUTATING_NAMES = frozenset(
    {"append", "appendleft", "extend", "extendleft", "insert", "pop", "popleft", "popitem"}
    | {"remove", "clear", "sort", "reverse", "rotate", "update", "setdefault", "add", "discard"}
    | {"subtract", "move_to_end", "difference_update", "intersection_update", "fill", "resize"}
    | {"symmetric_difference_update", "put", "putmask", "place", "copyto", "fill_diagonal", "at"}
    | {"put_along_axis", "partition", "shuffle", "insort", "insort_left", "insort_right", "next"}
    | {"send", "setattr", "delattr", "setitem", "delitem", "methodcaller"}
    | {"__setitem__", "__delitem__", "__setattr__", "__delattr__", "__next__"}
    | {name for op in _AUGMENTED.split() for name in (f"i{op}", f"__i{op}__")}
    | {"exec", "eval", "getattr", "out", "inplace", "heappush", "heappop", "heapify", "random"}
)
OUTSIDE_NAMES = frozenset(
    {"open", "input", "load", "loadtxt", "loadmat", "genfromtxt", "fromfile", "memmap", "mmread"}
    | {f"read_{kind}" for kind in _FORMATS.split()}
    | {f"{verb}_{kind}" for verb in ("open", "load") for kind in ("dataset", "dataarray", "npz")}
    | {"query", "random", "__import__"}  # A data frame's query can name the caller's variables.
)

_STORES = frozenset(
    dis.opmap[name]
    for action in ("STORE", "DELETE")
    for name in (f"{action}_{target}" for target in ("SUBSCR", "SLICE", "ATTR", "GLOBAL"))
    if name in dis.opmap
)
_BINARY_OP, _STORE_DEREF = dis.opmap["BINARY_OP"], dis.opmap["STORE_DEREF"]
_IMPORT_NAME, _IS_OP, _LOAD_CONST = (dis.opmap[n] for n in ("IMPORT_NAME", "IS_OP", "LOAD_CONST"))
_PUSH_EXC_INFO, _POP_TOP = dis.opmap["PUSH_EXC_INFO"], dis.opmap["POP_TOP"]
_WIDE_ERRORS = frozenset({"BaseException", "Exception", "TypeError"})
_IDENTITY_NAMES = frozenset({"id", "is_", "is_not", "deepcopy"})
_IN_PLACE = range(13, 26)  # The arguments of BINARY_OP for `+=` to `^=`.


@dataclass(frozen=True, slots=True)
class Effects:
    names: tuple[str, ...]
    """Every global and attribute name in the code and in the functions that it defines."""
    mutates: bool
    reads_outside: bool
    imports: bool
    sees_identity: bool
    """Whether it can tell a container from its copy."""
    catches_type_errors: bool
    """Whether it may catch JAX's refusal to give the value of a traced number."""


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
    sees_identity = (
        any(effects.sees_identity for effects in inner)
        or not _IDENTITY_NAMES.isdisjoint(names)
        or (
            _IS_OP in opcodes
            and opcodes.count(_IS_OP) > opcodes.count(bytes([_LOAD_CONST, _IS_OP]))
        )
    )
    catches = any(effects.catches_type_errors for effects in inner) or (
        _PUSH_EXC_INFO in opcodes
        and (bytes([_PUSH_EXC_INFO, _POP_TOP]) in opcodes or not _WIDE_ERRORS.isdisjoint(names))
    )
    reads_outside = not OUTSIDE_NAMES.isdisjoint(names)
    return Effects(names, mutates, reads_outside, imports, sees_identity, catches)


def assigns_nonlocal(code: CodeType) -> bool:
    # Free variables come last in the table of locals that STORE_DEREF indexes.
    first_free = len({*code.co_varnames, *code.co_cellvars})
    if first_free + len(code.co_freevars) > 255:
        return bool(code.co_freevars)
    pairs = zip(code.co_code[::2], code.co_code[1::2])
    return any(op == _STORE_DEREF and arg >= first_free for op, arg in pairs)
