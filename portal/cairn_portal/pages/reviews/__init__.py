"""The review queue, and deciding on reviews."""
