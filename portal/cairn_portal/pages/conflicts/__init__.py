"""Settling memories that contradict or repeat each other."""
