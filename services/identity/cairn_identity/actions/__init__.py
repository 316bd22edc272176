"""One function for each use case. A proof of None is the operator, whom no call over the wire can be."""
