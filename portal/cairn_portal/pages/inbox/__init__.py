"""Unreviewed and unused memories, and unanswered questions."""
