"""Agents' instruction files."""
