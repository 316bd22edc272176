"""Search, recall, and the notes that resemble a new one. It only reads."""
