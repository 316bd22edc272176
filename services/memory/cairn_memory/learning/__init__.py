"""What `cairn learn` keeps on the server: the evidence for a proposal, and how often reviewers raise a rule."""
