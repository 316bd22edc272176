"""What waits for a maintainer, how a scope is doing, and who did what."""
