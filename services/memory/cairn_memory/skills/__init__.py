"""The skills that clients install, and the counts of their use."""
