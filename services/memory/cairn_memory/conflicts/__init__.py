"""Memories that contradict or repeat each other, and how a maintainer settles that."""
