"""Webhooks and the mail digest."""
