"""Brings a database to this release's schema."""
