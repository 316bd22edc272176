"""The files that a memory's sections are about, which help recall to find it."""
