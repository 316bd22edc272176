"""Claims on tasks, their notes, and the runs of scheduled ones."""
