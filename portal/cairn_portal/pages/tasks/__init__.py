"""Boards, and a task's page and forms."""
