"""The indexes that keep a large organization quick to search: blocks of postings, and cells of vectors."""
