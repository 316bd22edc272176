"""Pure decisions about memories, with no I/O."""
