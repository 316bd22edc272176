"""One function for each use case. It owns the transaction."""
