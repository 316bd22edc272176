"""Brings a scope in line with what was read."""
