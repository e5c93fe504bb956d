"""Arrays with a named axis for each draw, and sums over them. Nothing here knows Python values."""
