"""What keeps search quick: passages, packed postings and cells."""
