"""Memories and their revisions, which every other feature builds on."""
