"""Pictures of distributions and tables, on matplotlib."""
