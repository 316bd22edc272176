"""Logs, metrics and traces. None holds a user's text or a credential, and each costs nothing while it is off."""
