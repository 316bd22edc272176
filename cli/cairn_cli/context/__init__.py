"""Chooses the text that a hook sends an agent."""
