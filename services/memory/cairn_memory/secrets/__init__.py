"""Listing secrets, and resolving a name to its reference."""
