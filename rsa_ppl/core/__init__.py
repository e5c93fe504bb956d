"""What every method of inference shares: draws, evidence, distributions, values and errors."""
