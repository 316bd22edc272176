"""`cairn import`."""
