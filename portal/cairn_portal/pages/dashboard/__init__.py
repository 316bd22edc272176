"""The first page, a scope's overview and its saved views."""
