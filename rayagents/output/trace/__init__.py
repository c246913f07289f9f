"""Replaying one game, to tell its story and draw who pulled what."""
