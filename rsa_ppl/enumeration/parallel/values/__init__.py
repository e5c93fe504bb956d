"""Lifted values: a Python value for every world, kept as arrays over the draws it depends on."""
