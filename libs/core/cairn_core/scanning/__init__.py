"""Finding credentials in text, so that none is stored."""
