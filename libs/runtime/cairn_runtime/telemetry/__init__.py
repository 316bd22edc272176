"""Logs, metrics and traces. None of them holds a tenant's text or a credential, and each is free while it is off."""
