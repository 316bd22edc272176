"""Scores and orders what the store has read, and cuts snippets. Nothing here does I/O."""
