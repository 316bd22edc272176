"""The work of `cairn table`."""
