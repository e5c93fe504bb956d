"""Runs the user's functions on lifted values: their syntax, calls, built-ins and our primitives."""
