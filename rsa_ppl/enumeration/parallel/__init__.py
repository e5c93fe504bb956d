"""The parallel enumerator: runs a model once, on arrays with an axis for each draw.

Imports point one way:
agents, nested, tables -> inference -> rules -> language -> run -> values -> arrays.
"""

from rsa_ppl.enumeration.parallel import rules

__all__ = ["rules"]
