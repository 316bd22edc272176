"""`cairn connect` and `cairn doctor`: setting agents up."""
