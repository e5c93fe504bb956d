"""Rational Speech Act models from the literature, one a file."""
