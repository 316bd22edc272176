"""Imported repositories, for reading."""
