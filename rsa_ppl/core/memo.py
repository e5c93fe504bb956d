"""The memory of one cached function. A result is used again only while all it read is unchanged."""

import itertools
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import numpy as np

from rsa_ppl.core.errors import LimitError, ModelError, name_of
from rsa_ppl.core.fingerprint import FLEETING, Fingerprint, Reader, exact_key
from rsa_ppl.core.query import Query, running
from rsa_ppl.core.store import store
from rsa_ppl.core.tracing import current_trace, is_traced
from rsa_ppl.core.values import ATOMS
from rsa_ppl.core.world import visible_memory

MISSING: Any = object()
_UNDER_WAY = object()
_DEPENDS_ON_MEMORY = ("the result depends on what `mem` has fixed in the calling world",)
_owners = itertools.count()


class Memo:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._owner = next(_owners)
        # A function made during a query closes over a world's variables, which may yet change.
        self._born_in = running.query and weakref.ref(running.query)
        weakref.finalize(self, store.release, self._owner).atexit = False

    def __contents__(self) -> Any:
        return self.function

    def __reduce__(self) -> Any:
        return Memo, (self.function,)

    def slot(self, query: Query, *arguments: Any) -> "Slot":
        """Where the result for these arguments is kept."""
        reader = Reader(query.reader)
        if self._born_in and self._born_in() is query:
            read = reader.read(self.function)
        else:
            read = query.notes.get(self) or query.reader.read(self.function)
            query.notes[self] = read
        found = Fingerprint(flags=read.flags, pinned=list(read.pinned), unlisted=read.unlisted)
        keys = [exact_key(argument, reader, found) for argument in arguments]
        key = read.digest, found.unlisted, query.sequential, query.trace is None, *keys
        return Slot(self, query, key, found)


class Slot:
    """One entry of a cache. Computing it happens inside `with slot:`, to catch endless loops."""

    __slots__ = ("_found", "_key", "_memo", "_memory_reads", "_query")

    def __init__(self, memo: Memo, query: Query, key: Hashable, found: Fingerprint) -> None:
        self._memo, self._query, self._key, self._found = memo, query, key, found

    def get(self) -> Any:
        result = self._get(self._key)
        if result is _UNDER_WAY:
            raise LimitError(
                f"{name_of(self._memo.function)} calls itself with the same arguments, so the "
                "recursion never ends. Give it a base case, such as a depth that counts down."
            )
        if result is _DEPENDS_ON_MEMORY:
            self._query.memory_reads += 1
            result = self._get(self._key_with_memory())
        if self._query.may_mutate and result is not MISSING:
            self._watch(result)
        return result

    def _watch(self, result: Any) -> None:
        """Objects with an identity leave a cache as themselves, so they are shared data."""
        query, owner = self._query, self._memo._owner
        if type(result) not in ATOMS and id(result) not in query.watched:
            held = result.held() if hasattr(result, "held") else result
            query.watch(result, held, lambda: store.release(owner))

    def _get(self, key: Hashable) -> Any:
        owner = self._memo._owner
        kept = self._query.notes.get((owner, key))
        if kept is not None and (kept[1] is None or kept[1] is current_trace()):
            return kept[0]
        # `explain` reports on runs, so it must not be spared any.
        return store.get(owner, key, MISSING) if running.reports is None else MISSING

    def __enter__(self) -> None:
        self._query.notes[self._memo._owner, self._key] = _UNDER_WAY, None, self._found
        self._memory_reads = self._query.memory_reads

    def __exit__(self, *_: Any) -> None:
        self._query.notes.pop((self._memo._owner, self._key), None)

    def put(self, result: Any) -> None:
        if isinstance(result, Iterator):
            raise ModelError(
                f"The cached function {name_of(self._memo.function)} returns an iterator, which "
                "its first caller would use up. Return a list."
            )
        if self._query.may_mutate:
            self._watch(result)
        if self._query.memory_reads == self._memory_reads:
            self._put(self._key, result)
        else:
            self._put(self._key, _DEPENDS_ON_MEMORY)
            self._put(self._key_with_memory(), result)

    def _put(self, key: Hashable, result: Any) -> None:
        trace, owner = current_trace(), self._memo._owner
        nbytes = _nbytes(result, trace is not None)
        self._query.notes[owner, key] = result, trace if nbytes is None else None, self._found
        if nbytes is not None and not self._found.flags & FLEETING:
            store.put(owner, key, result, nbytes, self._found.pinned)

    def _key_with_memory(self) -> Hashable:
        memory = visible_memory()
        values = exact_key(list(memory.values()), Reader(), self._found)
        return self._key, tuple(memory), values


def _nbytes(result: Any, tracing: bool) -> int | None:
    """Roughly the size of a result, or None if it may hold a tracer and so cannot be kept."""
    if type(result) in ATOMS:
        return 32
    if is_traced(result):
        return None
    if isinstance(result, (np.ndarray, np.generic, jax.Array)):
        return result.nbytes
    if hasattr(result, "is_traced"):
        return None if tracing and result.is_traced() else result.nbytes()
    if isinstance(result, (list, tuple, set, frozenset)):
        parts = result
    elif isinstance(result, dict):
        parts = list(result.values())
    else:
        return None if tracing else 64
    sizes = [_nbytes(part, tracing) for part in parts]
    return None if None in sizes else 64 + sum(sizes)  # type: ignore[arg-type]
