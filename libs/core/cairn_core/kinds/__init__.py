"""What client and server agree on about skills, tasks, tables and secrets."""
