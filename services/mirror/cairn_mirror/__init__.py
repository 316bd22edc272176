"""Mirrors a scope to a git repository, with one commit for each change."""
