"""Packs a user's functions so that another process computes what this one would."""

import dataclasses
import io
import linecache
import marshal
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from rsa_ppl.caching import cache
from rsa_ppl.core.errors import ModelError
from rsa_ppl.core.limits import limits
from rsa_ppl.core.provenance import is_library

_CACHED = cache(lambda: None).__code__


class _Pickler(cloudpickle.Pickler):
    """Keeps code as fast on a worker as it is here, and notes the files that it came from."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.files.add(value.co_filename)
            # cloudpickle would drop the file's name.
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is FunctionType and value.__code__ is _CACHED:
            # A mere copy would be unknown to the parallel enumerator.
            return cache, (vars(value)["__wrapped__"],), vars(value)
        return super().reducer_override(value)


def pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    try:
        with _users_modules_by_value():
            pickler.dump(value)
    except Exception as error:
        raise ModelError(
            f"The agent cannot be sent to the workers: {error}. Does it read an open file, a lock "
            "or a connection? Read what it needs into a plain variable first."
        ) from error
    # The parallel enumerator reads source, and a notebook's cells are in no file.
    sources = {file: linecache.getlines(file) for file in sorted(pickler.files)}
    return cloudpickle.dumps((buffer.getvalue(), sources, dataclasses.asdict(limits)))


@lru_cache(maxsize=1)  # Later chunks reuse the functions, and so what they have cached.
def unpack(package: bytes) -> Any:
    pickled, sources, senders_limits = cloudpickle.loads(package)
    for file, lines in sources.items():
        if lines and linecache.getlines(file) != lines:
            linecache.cache[file] = sum(map(len, lines)), None, lines, file
    for name, limit in senders_limits.items():
        setattr(limits, name, limit)
    return cloudpickle.loads(pickled)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    """A worker may lack a user's module, and importing it would undo the edits made here."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = {
        name: module
        for name, module in list(sys.modules.items())
        if name not in registered and _is_users(name, module)
    }
    for module in modules.values():
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules.values():
            cloudpickle.unregister_pickle_by_value(module)


def _is_users(name: str, module: Any) -> bool:
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    if name.partition(".")[0] == "rsa_ppl":
        return name.startswith("rsa_ppl.models.")
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and not is_library(name) and not file.startswith(_installed())


@lru_cache(maxsize=1)
def _installed() -> tuple[str, ...]:
    return *site.getsitepackages(), site.getusersitepackages()
