"""Pure decisions: the order of hits, the floor, and snippets."""
