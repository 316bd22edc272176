"""The review queue, a scope's overview, and the audit log."""
