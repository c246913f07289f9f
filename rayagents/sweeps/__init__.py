"""A sweep from end to end: find what is missing, play it, store it, report on it."""
