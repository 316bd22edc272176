"""`cairn export`."""
