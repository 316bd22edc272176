"""Where the client keeps a user's files. The hook before each tool call asks, so this imports nearly nothing."""

# ruff: noqa: PTH111, PTH118

import os
import sys


def user_folder(kind: str) -> str:
    """For "config" or "state". Loading platformdirs would take nearly as long as Python's own start."""
    if sys.platform == "linux":
        usual = os.path.expanduser({"config": "~/.config", "state": "~/.local/state"}[kind])
        return os.path.join(os.environ.get(f"XDG_{kind.upper()}_HOME", "").strip() or usual, "cairn")
    import platformdirs

    return platformdirs.user_config_dir("cairn") if kind == "config" else platformdirs.user_state_dir("cairn")
