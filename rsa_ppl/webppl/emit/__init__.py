"""Writing Python from the tree and what the analysis has proved of it."""
