"""A digest of all that a function can read: code, globals, closures, defaults and arrays.

It keeps caches fresh and shows when a model changed shared data. `pickle` walks the containers,
at C speed; whatever has an identity (a function, a class, an object) is a node of its own, so
cycles end and a query reads each node once.
"""

import copyreg
import functools
import itertools
import marshal
import pickle
import sys
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import jax
import numpy as np
from xxhash import xxh3_128

from rsa_ppl.core.effects import MUTATING_NAMES, OUTSIDE_NAMES, PURE_PACKAGES, effects_of
from rsa_ppl.core.provenance import is_library, is_library_function, package_of
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.values import ATOMS, stored_attributes

MUTATES = 1
"""Some code that was read may change an object in place."""
FLEETING = 2
"""Something could not be read, or is a tracer, so the digest holds for this query only."""
SEES_IDENTITY = 4
"""Some code that was read may tell a container from its copy."""
CATCHES_TYPE_ERRORS = 8

_serials: dict[int, tuple[weakref.ref[Any], int]] = {}
_counter = itertools.count()


@dataclass(slots=True)
class Fingerprint:
    digest: bytes = b""
    flags: int = 0
    links: list[Any] = field(default_factory=list)
    """Objects that the digest names but does not describe."""
    pinned: list[Any] = field(default_factory=list)
    """Objects that the digest names by address, which must outlive it."""
    unlisted: bytes = b""
    """Stands for the entries of a `defaultdict` that `digest` leaves out, as look-ups add them."""

    def absorb(self, other: "Fingerprint") -> bytes:
        self.flags |= other.flags
        self.links += other.links
        self.pinned += other.pinned
        self.unlisted += other.unlisted
        return other.digest

    def name(self, value: Any) -> int:
        """A number for this very object that no other will have."""
        address = id(value)
        if address not in _serials:
            try:
                reference = weakref.ref(value, functools.partial(_serials.pop, address))
            except TypeError:
                self.pinned.append(value)
                return -address
            _serials[address] = reference, next(_counter)
        return _serials[address][1]


class Reader:
    """Takes fingerprints, and trusts what it or its base has read not to change."""

    def __init__(self, base: "Reader | None" = None) -> None:
        self._data: dict[int, tuple[Any, Fingerprint]] = {}
        self._nodes: dict[int, tuple[Any, Fingerprint]] = {}
        self._base = base
        self.defaultdicts: set[int] = set()
        """The addresses of those that were read."""

    def read(self, *values: Any) -> Fingerprint:
        """The fingerprint of `values` and of everything that they lead to."""
        whole = Fingerprint()
        digest = xxh3_128(b"".join([whole.absorb(self.data(value)) for value in values]))
        seen = set()
        for link in whole.links:  # Grows as it is walked.
            if id(link) not in seen:
                seen.add(id(link))
                digest.update(whole.absorb(self._node(link)))
        whole.digest, whole.links = digest.digest(), []
        return whole

    def data(self, value: Any) -> Fingerprint:
        """The fingerprint of a value's contents, as far as the objects with an identity."""
        known = self._data.get(id(value)) or (self._base and self._base._data.get(id(value)))
        if not known:
            known = self._data[id(value)] = value, self._pickled(value)
        return known[1]

    def _node(self, value: Any) -> Fingerprint:
        known = self._nodes.get(id(value)) or (self._base and self._base._nodes.get(id(value)))
        if known:
            return known[1]
        if type(value) is FunctionType and not value.__closure__ and is_library_function(value):
            return _library_node(value.__globals__["__name__"], value.__code__.co_name)
        flags, parts = _parts(value)
        node = Fingerprint(flags=flags)
        contents = [p if type(p) in ATOMS else (node.absorb(self.data(p)),) for p in parts]
        if type(value) is FunctionType:
            contents.append(node.name(value.__code__))
        node.digest = xxh3_128(marshal.dumps(contents, 2)).digest()
        self._nodes[id(value)] = value, node
        return node

    def _pickled(self, value: Any) -> Fingerprint:
        if type(value) in ATOMS:  # The commonest cases need no pickler.
            return Fingerprint(xxh3_128(marshal.dumps(value, 2)).digest())
        if type(value) is FunctionType:
            result = Fingerprint(links=[value])
            result.digest = result.name(value).to_bytes(16)
            return result
        try:
            return _Digester(self, memo=False).digest(value)
        except (ValueError, RecursionError, KeyError):
            # Without a memo, pickle fails on a container that holds itself, and on 50 frozensets.
            return _Digester(self, memo=True).digest(value)

    def changed_since(self, earlier: "Reader") -> Any:
        """An object whose contents differ from when `earlier` read it, if one is found."""
        for value, before in earlier._data.values():
            if self.data(value).digest != before.digest:
                return value
        return None


def exact_key(value: Any, reader: Reader, found: Fingerprint) -> Hashable:
    """A key that two values share only if no program can tell their contents apart."""
    kind = type(value)
    if kind is str or kind is int:
        return value
    if kind in ATOMS:
        return (repr(value),)
    return found.absorb(reader.read(value))


class _Digester(pickle.Pickler):
    def __init__(self, reader: Reader, memo: bool) -> None:
        self._hash, self._reader, self._result = xxh3_128(), reader, Fingerprint()
        super().__init__(_Sink(self._hash), protocol=5)
        self.fast = not memo  # A memo would tell equal strings apart by their address.

    def digest(self, value: Any) -> Fingerprint:
        self.dump(value)
        self._result.digest = self._hash.digest()
        return self._result

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        # The contents go where pickle keeps an object's state, which it writes after its memo.
        return tuple, (), self._contents(value)

    def _contents(self, value: Any) -> Any:
        kind, result = type(value), self._result
        if kind is np.ndarray and not value.dtype.hasobject:
            return value.dtype.str, value.shape, xxh3_128(value.ravel().view(np.uint8)).digest()
        if kind is np.ndarray:
            return str(value.dtype), value.shape, value.tolist()
        if isinstance(value, np.generic):
            return value.dtype.str, value.tobytes()
        if is_traced(value):
            result.flags |= FLEETING
            result.pinned.append(value)
            return "tracer", id(value)
        if isinstance(value, jax.Array):
            is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
            return "jax", np.asarray(jax.random.key_data(value) if is_key else value)
        if hasattr(kind, "__contents__"):
            return kind, result.absorb(self._reader.data(value.__contents__()))
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is BuiltinFunctionType and not isinstance(value.__self__, ModuleType | None):
            result.flags |= MUTATES if value.__name__ in MUTATING_NAMES else 0
            return value.__name__, value.__self__
        if kind is MappingProxyType:
            return kind, dict(value)
        if kind is defaultdict:
            self._reader.defaultdicts.add(id(value))
            entries = _without_defaults(value)
            if len(entries) < len(value):
                keys = self._reader.data(list(value)).digest
                result.unlisted = xxh3_128(result.unlisted + keys).digest()
            return kind, value.default_factory, entries
        if kind is functools.partial or _compares_by_content(kind):
            flags, parts = _state(value)
            result.flags |= flags
            return kind, parts, flags & FLEETING and result.name(value)  # Its parts may not tell.
        result.links.append(value)
        return "object", result.name(value)


class _Sink:
    def __init__(self, digest: xxh3_128) -> None:
        self.write = digest.update


def _compares_by_content(kind: type) -> bool:
    if issubclass(kind, type) or kind.__eq__ is object.__eq__ or kind is BuiltinFunctionType:
        return False
    return not is_library(kind.__module__) or package_of(kind.__module__) in PURE_PACKAGES


def _without_defaults(table: defaultdict[Any, Any]) -> dict[Any, Any]:
    """A look-up adds the default to a `defaultdict`, which is no change to what it means."""
    factory: Any = table.default_factory
    code = getattr(factory, "__code__", None)
    if factory not in (int, float, bool, str) and (code is None or code.co_names):
        return dict(table)
    default = factory()
    if type(default) not in ATOMS:
        return dict(table)
    return {k: v for k, v in table.items() if type(v) is not type(default) or v != default}


def _parts(value: Any) -> tuple[int, list[Any]]:
    """The flags of an object with an identity, and the values that it holds or reads."""
    if type(value) is FunctionType:
        return _function_parts(value)
    if isinstance(value, ModuleType):
        if is_library(value.__name__):
            return _library_flags(value.__name__, ""), []
        return 0, _namespace(vars(value))
    if isinstance(value, type):
        if is_library(value.__module__):
            return _library_flags(value.__module__, ""), []
        members = {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
        return 0, [type(value), *value.__bases__, *itertools.chain(*members.items())]
    if isinstance(value, property):
        return 0, [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return 0, [value.func]
    if isinstance(value, (classmethod, staticmethod)):
        return 0, [value.__func__]
    if callable(value) and is_library(type(value).__module__) and not _is_record(value):
        module = getattr(value, "__module__", None) or getattr(type(value), "__module__", None)
        if hasattr(value, "__wrapped__"):  # `jax.jit`, `lru_cache`.
            keeps_results = hasattr(value, "cache_info")
            return (
                (0, []) if is_library(module) else (FLEETING * keeps_results, [value.__wrapped__])
            )
        if isinstance(value, np.ufunc) and value.__name__.endswith("(vectorized)"):
            return FLEETING, []
        return _library_flags(module, getattr(value, "__name__", "")), []
    flags, parts = _state(value)
    return flags, [type(value), *parts]


_CLASS_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__annotations__", "__slotnames__", "_abc_impl"}
    | {"__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__parameters__"}
    | {"_value2member_map_", "__annotations_cache__"}
)


def _is_record(value: Any) -> bool:
    """Whether a library's callable object holds data, as a NumPyro distribution does."""
    if isinstance(value, np.vectorize) or not hasattr(value, "__name__"):
        return True
    return package_of(type(value).__module__) in ("numpyro", "scipy", "rsa_ppl")


@functools.lru_cache(maxsize=1024)
def _library_node(module: str, name: str) -> Fingerprint:
    return Fingerprint(flags=_library_flags(module, name))


def _library_flags(module: str | None, name: str) -> int:
    if package_of(module) not in PURE_PACKAGES or "random" in (module or ""):
        return MUTATES | FLEETING
    return (MUTATES if name in MUTATING_NAMES else 0) | (FLEETING if name in OUTSIDE_NAMES else 0)


def _namespace(variables: dict[str, Any]) -> list[Any]:
    return [part for item in list(variables.items()) if item[0][:2] != "__" for part in item]


def _function_parts(function: FunctionType) -> tuple[int, list[Any]]:
    parts: list[Any] = []
    for cell in function.__closure__ or ():
        try:
            parts.append(cell.cell_contents)
        except ValueError:
            parts.append("unbound")
    if is_library_function(function):  # Its closure may hold the user's function.
        module = function.__globals__["__name__"]
        wraps_user_code = not is_library(function.__module__) or package_of(module) == "rsa_ppl"
        wrapped = [vars(function).get(name) for name in ("__wrapped__", "registry")]
        parts += itertools.chain(*vars(function).items())
        return _library_flags(module, function.__code__.co_name), parts * wraps_user_code + wrapped
    if function.__code__.co_qualname.startswith("__create_fn__"):  # Written by `dataclass`.
        return 0, [*parts, function.__defaults__, function.__kwdefaults__]
    effects, variables = effects_of(function.__code__), function.__globals__
    parts += function.__defaults__ or ()
    for named in (function.__kwdefaults__ or {}, function.__dict__):
        parts += itertools.chain(*named.items())
    if "globals" in effects.names or "eval" in effects.names:
        parts += _namespace(variables)
    for name in effects.names:
        if name in variables:
            parts += name, variables[name]
    if effects.imports:
        steps = (variables.get("__package__") or "").split(".")
        packages = ["".join(f"{step}." for step in steps[:end]) for end in range(len(steps) + 1)]
        paths = [package + name for package in packages for name in effects.names]
        parts += [sys.modules[path] for path in paths if path in sys.modules]
    flags = effects.mutates * MUTATES | effects.reads_outside * FLEETING
    if package_of(variables.get("__name__")) != "rsa_ppl":
        flags |= effects.sees_identity * SEES_IDENTITY
        flags |= effects.catches_type_errors * CATCHES_TYPE_ERRORS
    return flags, parts


def _pickles_itself(kind: type) -> bool:
    names = "__reduce_ex__", "__reduce__", "__getstate__"
    return any(getattr(kind, name) is not getattr(object, name) for name in names)


def _state(value: Any) -> tuple[int, list[Any]]:
    """What an object would be pickled as. One that cannot be read is opaque."""
    kind = type(value)
    if kind is GeneratorType:
        frame = value.gi_frame
        place = frame and [frame.f_lasti, *(v for v in frame.f_locals.values() if type(v) in ATOMS)]
        return MUTATES | FLEETING, [place]
    if kind.__module__ == "itertools":
        return MUTATES | FLEETING, [repr(value)]
    if kind.__name__.endswith(("_descriptor", "_tuplegetter")):
        return 0, []
    if kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
        return 0, [list(value)]
    if is_library(kind.__module__) and package_of(kind.__module__) not in PURE_PACKAGES:
        return MUTATES | FLEETING, []
    try:
        registered = copyreg.dispatch_table.get(kind)
        reduced: Any = registered(value) if registered else value.__reduce_ex__(4)
    except Exception:
        return MUTATES | FLEETING, [getattr(value, "__dict__", None)]
    if isinstance(reduced, str):
        return 0, [reduced]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    if len(parts) > 1 and type(parts[1]) is dict:
        parts[1] = stored_attributes(kind, parts[1]) or None
    if not is_library(kind.__module__) and _pickles_itself(kind):  # It may leave attributes out.
        parts.append(stored_attributes(kind, getattr(value, "__dict__", {})))
    return MUTATES if isinstance(value, Iterator) else 0, parts
