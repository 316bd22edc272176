"""Rendering the chart, and running its parts."""
