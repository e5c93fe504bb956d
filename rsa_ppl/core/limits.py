"""The limits of size and nesting. Users adjust them by assigning to `limits`."""

from dataclasses import dataclass


@dataclass(slots=True)
class Limits:
    """Past these a query is refused, or a cache forgets its oldest entries."""

    max_worlds: int = 10_000_000
    """Worlds that one `Infer` may visit one at a time."""

    max_draws: int = 10_000
    """Draws in one such world."""

    max_depth: int = 5_000
    """Calls of `Infer` and of cached functions inside one another. A cached agent counts two."""

    max_cells: int = 2**24
    """Entries in one array of the parallel enumerator. Larger work is cut into chunks."""

    max_chunks: int = 1_000
    """Chunks that one `Infer` may be cut into."""

    cache_entries: int = 4_096
    """Results that all caches together keep between queries."""

    cache_bytes: int = 512 * 2**20
    """Bytes of arrays that all caches together keep between queries."""


limits = Limits()
