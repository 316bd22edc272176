"""`cairn secret` and `cairn run`."""
