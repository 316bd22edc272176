"""Decision records: their status and their successors."""
