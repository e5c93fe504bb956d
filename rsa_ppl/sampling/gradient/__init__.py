"""NumPyro's gradient kernels, for models whose density is a smooth function of fixed draws."""
