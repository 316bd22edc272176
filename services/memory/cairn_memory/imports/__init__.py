"""What `cairn import` and `cairn export` do in bulk."""
