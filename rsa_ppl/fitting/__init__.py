"""Fits agents to human data, compares models, and sweeps parameters."""

from rsa_ppl.fitting.reading import DataError, read_table
from rsa_ppl.fitting.sweeps import sweep

__all__ = ["DataError", "read_table", "sweep"]
