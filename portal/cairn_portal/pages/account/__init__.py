"""Signing in, and a person's own tokens and connected clients."""
