"""Titles, sections, passages and search terms."""
