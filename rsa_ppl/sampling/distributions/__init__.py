"""Continuous and unbounded distributions, with WebPPL's names and parameters."""
