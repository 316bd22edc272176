"""Queries of tables on dashboards."""
