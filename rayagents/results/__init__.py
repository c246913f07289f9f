"""The results folder: its schema, and reading, writing and migrating it."""
