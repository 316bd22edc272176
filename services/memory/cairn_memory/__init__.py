"""The memory service: a folder for each feature. A feature may import `notes` and `reviews`, and no other."""
