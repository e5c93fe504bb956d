"""Objects on which an operator or an attribute may run the user's code, and so do anything."""

from functools import cached_property
from types import FunctionType
from typing import Any

from rsa_ppl.core.provenance import is_library
from rsa_ppl.core.values import ATOMS
from rsa_ppl.enumeration.parallel.values.lifted import Table

_BUILT_IN = ATOMS | {list, tuple, dict, set, frozenset, range}
_ONLY_CONSTRUCT = ("__init__", "__new__", "__post_init__")


def kinds_of(value: Any) -> set[type]:
    return set(map(type, value.values)) if type(value) is Table else {type(value)}


def has_hooks(value: Any, attribute: Any = None) -> bool:
    """Whether reading `attribute`, or without one any operator, may call a method of the user's."""
    if type(value) in _BUILT_IN:
        return False
    return any(
        _is_hook(name, member) and (attribute is None or name in (attribute, "__getattr__"))
        for kind in kinds_of(value) - _BUILT_IN
        for base in kind.__mro__
        if not is_library(base.__module__)
        for name, member in vars(base).items()
    )


def _is_hook(name: str, member: Any) -> bool:
    if type(member) is FunctionType and name[:2] == "__" and name not in _ONLY_CONSTRUCT:
        return member.__code__.co_filename != "<string>"  # Those of a dataclass only compute.
    return isinstance(member, (property, cached_property))
