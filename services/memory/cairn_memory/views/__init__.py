"""Saved lists and searches."""
