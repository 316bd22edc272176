"""The tools over plain HTTP, under /api/v1."""
