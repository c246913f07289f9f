"""A study's settings, its grid, its stored games and what they add up to. No Ray, no Numba."""
