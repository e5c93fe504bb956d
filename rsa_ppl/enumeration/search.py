"""The orders in which the sequential enumerator walks a model's paths."""

import copy
import math
import random
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rsa_ppl.core.errors import LimitError, ModelError, name_of
from rsa_ppl.core.limits import limits
from rsa_ppl.core.progress import progress_bar
from rsa_ppl.core.tracing import is_traced
from rsa_ppl.core.world import Impossible
from rsa_ppl.enumeration.replay import Fork, Replay

Model = Callable[[], Any]

_DRAWS_BEFORE_ESTIMATE = 100_000
_PROBES = 20


def every_world(model: Model, world: Replay) -> Iterator[Any]:
    """Runs `world` along each path, in the order of the draws, and yields the model's values."""
    count, draws, bar = 0, 0, None
    try:
        while True:
            yield world.run(model)
            path = world.path
            count, draws = count + 1, draws + len(path)
            while path and path[-1].taken + 1 == len(path[-1].positions):
                path.pop()
            if not path:
                return
            path[-1].taken += 1
            if bar is not None:
                bar.update()
            elif draws > _DRAWS_BEFORE_ESTIMATE:
                bar = progress_bar(name_of(model), _check_size(model, world, 0), "worlds")
            if count >= limits.max_worlds:
                _check_size(model, world, count + 1)
    finally:
        if bar is not None:
            bar.close()


def _check_size(model: Model, world: Replay, at_least: int) -> float:
    """Estimates the number of worlds from a few paths (Knuth, 1975), and refuses too many."""
    chance = random.Random(0)

    def probe(choose: Callable[[Fork], int]) -> tuple[int, Replay]:
        other = copy.copy(world)
        other.choose, other.path, other.places = choose, [], []
        other.run(model)
        return math.prod(len(fork.positions) for fork in other.path), other

    # A loop without end shows on the path that always takes the same side.
    probe(lambda fork: len(fork.positions) - 1)
    probes = [probe(lambda fork: chance.randrange(len(fork.positions))) for _ in range(_PROBES)]
    size, typical = sorted(probes, key=lambda pair: pair[0])[_PROBES // 2]
    size = max(size, at_least)
    if size <= limits.max_worlds:
        return size
    draws = Counter(zip(typical.places or [], (len(fork.positions) for fork in typical.path)))
    heaviest = sorted(draws.items(), key=lambda item: -item[1] * math.log(item[0][1]))[:5]
    raise LimitError(
        f"This model has about 10^{math.log10(size):.1f} worlds to visit one at a time, and "
        f"rsa_ppl.limits.max_worlds is {limits.max_worlds:,}. Use fewer or smaller draws, or name "
        "a sampling method. The draws responsible:\n"
        + "\n".join(f"  {n} x {ways} values at {place}" for (place, ways), n in heaviest)
    )


class _Likeliest:
    """A binary heap that breaks ties as WebPPL's does, so that the same paths are kept."""

    def __init__(self) -> None:
        self._items: list[tuple[float, list[Fork]]] = []

    def __len__(self) -> int:
        return len(self._items)

    def append(self, item: tuple[float, list[Fork]]) -> None:
        items, at = self._items, len(self._items)
        items.append(item)
        while at and item[0] > items[(at - 1) // 2][0]:
            items[at], at = items[(at - 1) // 2], (at - 1) // 2
        items[at] = item

    def pop(self) -> tuple[float, list[Fork]]:
        items, at = self._items, 0
        items[0], items[-1] = items[-1], items[0]
        first = items.pop()
        while True:
            best = at
            for child in (2 * at + 1, 2 * at + 2):
                if child < len(items) and items[child][0] >= items[best][0]:
                    best = child
            if best == at:
                return first
            items[at], items[best], at = items[best], items[at], best


class _Oldest(deque[Any]):
    pop = deque.popleft  # type: ignore[assignment]


STRATEGIES: dict[str, Callable[[], Any]] = {
    "likely_first": _Likeliest,
    "depth_first": list,
    "breadth_first": _Oldest,
}


def first_worlds(model: Model, world: Replay, count: float, strategy: str) -> Iterator[Any]:
    """Like `every_world`, but stops after `count` paths, the rejected ones included."""
    frontier = STRATEGIES[strategy]()
    frontier.append((0.0, []))
    suspended = False

    def suspend(fork: Fork) -> int:
        nonlocal suspended
        for taken, position in enumerate(fork.positions):
            score = world.score + fork.scores[position]
            if is_traced(score):
                raise ModelError("max_executions cannot rank paths by weights that JAX is tracing.")
            frontier.append((score, [*world.path, replace(fork, taken=taken)]))
        suspended, world.possible = True, False
        raise Impossible

    world.choose = suspend
    while frontier and count > 0:
        if len(frontier) > limits.max_worlds:
            _check_size(model, world, len(frontier))
        suspended, world.path = False, frontier.pop()[1]
        value = world.run(model)
        if not suspended:
            count -= 1
            yield value
