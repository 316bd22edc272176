"""Passkeys: storing them, signing in with one, and signing changes.

A signature gives a warrant, which permits one change.
"""
