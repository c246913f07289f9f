"""The one table of settings, and reading their values. It needs no NumPy, so `--help` is quick."""
