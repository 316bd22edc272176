"""Browsing, reading and editing memories."""
