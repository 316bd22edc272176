"""`cairn check`: what a change does to the team's memories."""
