"""Moved to `policy.content`."""

from cairn_core.content import Content
from cairn_memory.notes.policy.content import checked, completed

__all__ = ["Content", "checked", "completed"]
