"""Which worlds the sites so far have left possible."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from rsa_ppl.enumeration.parallel.arrays.elimination import satisfiable
from rsa_ppl.enumeration.parallel.arrays.grid import Dim, Grid, cells

_REMEMBERED_ANSWERS = 4
_SMALL = 1024


class Liveness:
    """Builds on its earlier answers, so that asking at every step of a loop stays linear."""

    def __init__(self, inherited: list[Grid]) -> None:
        self.masks: list[Grid] = []
        self._sites_seen = 0
        self._first_mask: dict[Dim, int] = {}
        self._answers: deque[tuple[int, set[Dim], Grid]] = deque(maxlen=_REMEMBERED_ANSWERS)
        self._add(inherited)

    def catch_up(self, sites: Sequence[Any]) -> None:
        new, self._sites_seen = sites[self._sites_seen :], len(sites)
        self._add([mask for site in new if (mask := site.possible())])

    def _add(self, masks: list[Grid]) -> None:
        for mask in masks:
            for dim in mask.dims:
                self._first_mask.setdefault(dim, len(self.masks))
            self.masks.append(mask)

    def on(self, dims: Collection[Dim]) -> Grid:
        """Where some world is possible, on `dims` and perhaps a few more. There must be a mask."""
        masks, kept = self.masks, {*dims, *self.masks[-1].dims}
        kept = kept if cells(kept) <= _SMALL else set(dims)  # The next step may ask about those.
        for count, covered, answer in reversed(self._answers):
            later = self.masks[count:]
            needed = {*dims, *(dim for mask in later for dim in mask.dims)}
            if all(d in covered or self._first_mask.get(d, count) >= count for d in needed):
                masks = [answer, *later]
                kept = {d for d in kept if d in covered or self._first_mask.get(d, count) >= count}
                break
        answer = satisfiable(masks, kept)
        self._answers.append((len(self.masks), kept, answer))
        return answer
