"""Moved to `policy.listing`."""

from cairn_memory.notes.policy.listing import decode_cursor, encode_cursor

__all__ = ["decode_cursor", "encode_cursor"]
