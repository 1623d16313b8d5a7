"""The comparison of five algorithms by Benet et al. (2023), without its leaks."""
