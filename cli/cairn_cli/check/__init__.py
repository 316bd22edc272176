"""`cairn check` and `cairn rules`: what a change does to the team's rules and anchors."""
