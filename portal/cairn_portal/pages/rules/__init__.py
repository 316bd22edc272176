"""What the rules did, and what they cost."""
