"""The state of one outermost call, and of the calls nested in it."""

import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

import jax

from rsa_ppl.core.collector import rare_collections
from rsa_ppl.core.errors import LimitError, ModelError, show
from rsa_ppl.core.fingerprint import CATCHES_TYPE_ERRORS, FLEETING, MUTATES, Reader
from rsa_ppl.core.limits import limits
from rsa_ppl.core.swallowing import no_swallowed_tracer_errors
from rsa_ppl.core.tracing import current_trace
from rsa_ppl.core.values import ATOMS

if TYPE_CHECKING:
    from rsa_ppl.core.world import World

_PYTHON_FRAMES = 6_000
_FRAMES_PER_LEVEL = 60

# NumPyro's handler stack is one global list, so threads take turns.
_lock = threading.RLock()


class _Running(threading.local):
    query: "Query | None" = None
    world: "World | None" = None
    reports: list[Any] | None = None
    """Where `explain` collects how each `Infer` ran."""


running = _Running()


class Query:
    """What the calls inside one outermost call share."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        self.roots = roots
        self.trace = current_trace()
        self.reader = Reader()
        self.fingerprint = self.reader.read(*roots)
        self.may_mutate = bool(self.fingerprint.flags & MUTATES)
        self.sequential = False
        self.depth = 0
        self.memory_reads = 0
        self.continuous: Callable[[Any, int], Any] | None = None
        """If set, it gives the next exact `Infer` its n-th draw without a finite support."""
        self.notes: dict[Hashable, Any] = {}
        """Whatever a part of the engine remembers until the query ends."""
        self.watched: dict[int, Any] = {}

    def watch(self, owner: Any, held: Any, forget: Callable[[], None]) -> None:
        """Makes what a cache holds count as shared data. If a world changes it, `forget` runs."""
        self.watched[id(owner)] = owner, None
        if type(held) is range or (type(held) in (list, tuple) and set(map(type, held)) <= ATOMS):
            return
        reader = Reader(self.reader)
        before = reader.read(held)
        if not before.flags & FLEETING:
            self.watched[id(owner)] = owner, ((held,), before.digest, reader, forget)

    def check_unchanged(self) -> None:
        watched, self.watched = self.watched, {}
        for values, digest, reader, forget in filter(None, [pair[1] for pair in watched.values()]):
            try:
                _check_unchanged(values, digest, reader, self.reader)
            except SharedDataError:
                forget()
                raise
        _check_unchanged(self.roots, self.fingerprint.digest, self.reader, None)

    def __contents__(self) -> Any:
        return None


@contextmanager
def deep_recursion(frames: int = _PYTHON_FRAMES) -> Iterator[None]:
    """Lets Python recurse `frames` deeper, since recursion is how WebPPL's users loop."""
    with _lock:  # The limit belongs to the whole process.
        previous = sys.getrecursionlimit()
        sys.setrecursionlimit(previous + frames)
        try:
            yield
        finally:
            sys.setrecursionlimit(previous)


class nested_call:
    """Enters a level of the running query, or starts a query that can read `roots`."""

    def __init__(self, *roots: Any) -> None:
        self._roots = roots
        self._outermost: ExitStack | None = None

    def __enter__(self) -> Query:
        query = running.query or self._start()
        if query.depth >= limits.max_depth:
            raise LimitError(
                f"Agents are nested more than {limits.max_depth:,} calls deep. Does the recursion "
                "have a base case? If so, raise rsa_ppl.limits.max_depth."
            )
        self._query, self._depth, self._frames = query, query.depth, sys.getrecursionlimit()
        query.depth += 1
        sys.setrecursionlimit(self._frames + _FRAMES_PER_LEVEL)
        return query

    def _start(self) -> Query:
        with ExitStack() as stack:
            stack.enter_context(_lock)
            stack.enter_context(deep_recursion())
            stack.enter_context(rare_collections())
            query = Query(self._roots)
            if query.trace is None:  # Inside a transformation, changing precision is unreliable.
                stack.enter_context(jax.enable_x64(True))
            elif query.fingerprint.flags & CATCHES_TYPE_ERRORS:
                stack.enter_context(no_swallowed_tracer_errors())
            stack.callback(setattr, running, "query", None)
            stack.callback(setattr, running, "world", running.world)
            stack.callback(query.notes.clear)
            running.query = query
            self._outermost = stack.pop_all()
        return query

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        query = self._query
        try:
            query.depth = self._depth
            sys.setrecursionlimit(self._frames)
            if self._outermost and query.may_mutate:
                with nullcontext() if kind is None else suppress(SharedDataError):
                    query.check_unchanged()
        finally:
            if self._outermost:
                self._outermost.__exit__(kind, *details)


class SharedDataError(ModelError):
    """One world changed what other worlds see."""


class SharedData:
    """Watches what `values` can reach, and refuses a model whose worlds change it."""

    def __init__(self, query: Query, *values: Any) -> None:
        self._values, self._worlds, self._next_check = values, 0, 0
        self.at_risk = query.may_mutate
        if self.at_risk:
            # An enclosing Infer watches what was there before the query began.
            self._base = query.reader if query.depth > 2 else None
            self._reader = Reader(self._base)
            before = self._reader.read(*values)
            self._digest, self.at_risk = before.digest, bool(before.flags & MUTATES)

    def check(self) -> None:
        if self.at_risk:
            _check_unchanged(self._values, self._digest, self._reader, self._base)

    def check_sometimes(self) -> None:
        """Checks after each of the first worlds and then ever more rarely, to stay cheap."""
        if self.at_risk:
            self._worlds += 1
            if self._worlds > self._next_check:
                self._next_check = self._worlds + self._worlds // 8
                self.check()


def _check_unchanged(
    values: tuple[Any, ...], digest: bytes, earlier: Reader, base: Reader | None
) -> None:
    reader = Reader(base)
    if reader.read(*values).digest != digest:
        changed = reader.changed_since(earlier)
        what = "a variable or object" if changed is None else f"data (now {show(changed)})"
        raise SharedDataError(
            f"The model changed {what} that it did not create, which would leak from one world "
            "into the next. Change a copy instead, as in `state = {**state, 'n': 1}`."
        )
