"""The statements on memories, revisions, flags and links."""
