"""Turning games into a page, figures and CSV files. It needs no Ray."""
