"""Finding a memory by the start of its id, which is what pages show."""
