"""The results that caches keep between queries: one bounded store for all of them."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from rsa_ppl.core.limits import limits


class _Entry(NamedTuple):
    result: Any
    nbytes: int
    pinned: list[Any]


class Store:
    """Forgets the least recently used results, and those of functions that are gone."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[int, Hashable], _Entry] = OrderedDict()
        self._keys: dict[int, set[Hashable]] = {}
        self._gone: list[int] = []
        self._nbytes = 0

    def get(self, owner: int, key: Hashable, default: Any) -> Any:
        self._forget_gone()
        entry = self._entries.get((owner, key))
        if entry is None:
            return default
        self._entries.move_to_end((owner, key))
        return entry.result

    def put(self, owner: int, key: Hashable, result: Any, nbytes: int, pinned: list[Any]) -> None:
        self._remove(owner, key)
        self._entries[owner, key] = _Entry(result, nbytes, pinned)
        self._keys.setdefault(owner, set()).add(key)
        self._nbytes += nbytes
        while self._entries and (
            len(self._entries) > limits.cache_entries or self._nbytes > limits.cache_bytes
        ):
            self._remove(*next(iter(self._entries)))

    def release(self, owner: int) -> None:
        """Called by the garbage collector, at any moment, so it only leaves a note."""
        self._gone.append(owner)

    def _forget_gone(self) -> None:
        while self._gone:
            owner = self._gone.pop()
            for key in list(self._keys.get(owner, ())):
                self._remove(owner, key)

    def _remove(self, owner: int, key: Hashable) -> None:
        entry = self._entries.pop((owner, key), None)
        if entry is not None:
            self._nbytes -= entry.nbytes
            self._keys[owner].discard(key)
            if not self._keys[owner]:
                del self._keys[owner]


store = Store()
