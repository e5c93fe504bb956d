"""What particular functions do on lifted values. Importing a module registers its rules."""

from rsa_ppl.enumeration.parallel.rules import builtins, distributions, draws, numeric

__all__ = ["builtins", "distributions", "draws", "numeric"]
