"""Outside parties, or stand-ins for them."""
