"""Moved to `ranking`."""
