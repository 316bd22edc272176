"""`cairn skills sync`. The hook at a conversation's start runs part of it too."""
