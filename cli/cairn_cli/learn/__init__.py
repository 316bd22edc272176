"""`cairn learn`: finds what reviewers keep saying, and helps to make a rule of it."""
