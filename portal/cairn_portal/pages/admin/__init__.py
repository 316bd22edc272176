"""Scopes, people, the audit log and the status page."""
