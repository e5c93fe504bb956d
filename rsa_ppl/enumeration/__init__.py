"""Exact inference. The sequential enumerator defines it; the parallel one makes it fast."""
