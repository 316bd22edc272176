"""Passkeys: keeping them, signing in with one, and the warrants that their signatures earn."""
