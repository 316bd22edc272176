"""Cairn on one machine: its data folder, its private PostgreSQL, and all services in one process."""
