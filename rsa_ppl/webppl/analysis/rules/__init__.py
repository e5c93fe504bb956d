"""What each function of the library returns, and how it calls the functions given to it.

A function without a rule is safe, only vague: it returns anything and its arguments escape.
"""

from rsa_ppl.webppl.analysis.rules import arrays, distributions, objects, primitives
from rsa_ppl.webppl.analysis.rules.registry import RULES, Application

__all__ = ["RULES", "Application", "arrays", "distributions", "objects", "primitives"]
