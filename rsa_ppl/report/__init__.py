"""Reports on distributions and agents: ArviZ summaries, labelled tables and plots."""
