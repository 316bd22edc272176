"""Querying, writing and uploading."""
