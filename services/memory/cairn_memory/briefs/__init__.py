"""What an agent should know before it starts: standing rules, approved notes and news of its requests."""
