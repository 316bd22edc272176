"""The portal: the pages on which people read, write and review memories."""
