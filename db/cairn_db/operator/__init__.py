"""The operator's actions. They need the database to be opened as its owner."""
