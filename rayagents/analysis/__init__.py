"""What stored games add up to: summaries, fits and theory. It needs neither Ray nor Numba."""
