"""One function for each use case. A proof of None means the operator, and no network call can pass that."""
