"""Uploading and reading the bytes of files."""
