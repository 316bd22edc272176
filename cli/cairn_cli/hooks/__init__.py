"""What clients run at each moment of an agent's work.

The hook before a tool call has little time, so the modules that it loads do without `typing`, `pathlib` and
`cairn_client`: each takes a third of Python's start or more.
"""
