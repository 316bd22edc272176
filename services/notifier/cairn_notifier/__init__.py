"""Tells people that a review waits: by webhook, in Slack, and in a mail digest."""
