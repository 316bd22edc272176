"""`cairn task`."""
