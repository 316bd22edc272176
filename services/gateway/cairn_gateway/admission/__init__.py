"""Decides whether and when a request runs."""
