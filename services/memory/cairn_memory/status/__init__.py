"""How an organization's workers and mirrors are doing."""
