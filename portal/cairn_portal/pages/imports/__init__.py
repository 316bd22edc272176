"""Reviewing an import as one batch."""
