"""Checks of rows and queries, with no I/O."""
