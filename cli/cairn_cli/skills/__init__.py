"""`cairn skills sync`, which the start hook also runs in part."""
