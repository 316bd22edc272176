"""Tables as files: the reader and the writer that the commands and the portal share."""
