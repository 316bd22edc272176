"""What agents run at the start, on a prompt, on a file and at the end. They wait for it, so it imports little."""
