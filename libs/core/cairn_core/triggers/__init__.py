"""When a rule acts: on a command, an edit or an error. The server, the portal, hooks and CI share this engine.

A hook runs before every tool call, so `prefilter` imports nothing, and `matching` imports RE2 and the shell reader
only when it needs them.
"""
