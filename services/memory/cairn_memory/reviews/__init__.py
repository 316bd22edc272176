"""Requests to approve, end, promote or restore a memory, and the decisions on them."""
