"""A memory's files, and the list of skills."""
