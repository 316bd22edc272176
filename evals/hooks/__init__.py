"""What the installed hooks send an agent that calls no tool of Cairn's."""
