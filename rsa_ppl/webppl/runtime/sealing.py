"""Tell the engine that a module of helpers never changes."""

import sys
from types import ModuleType


class _Sealed(ModuleType):
    def __contents__(self) -> str:
        return self.__name__


def seal(module: str) -> None:
    """Spare each query from reading every helper in `module` to see whether its cache is stale."""
    sys.modules[module].__class__ = _Sealed
