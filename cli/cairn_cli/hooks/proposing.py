"""Asks the agent to propose a memory. The request goes along with a prompt or a result, so it costs no turn."""

import os

from cairn_cli.hooks import updates
from cairn_cli.hooks.turn import Choice, Turn


def _is_wanted() -> bool:
    from cairn_client.configuration import bindings

    if setting := os.environ.get("CAIRN_HOOK_PROPOSE", "").strip().lower():
        return setting not in ("0", "false", "no", "off")
    return all(binding.get("propose", True) for _, binding in bindings())


def ask(turn: Turn, request: str, **facts: object) -> None:
    """Asks only if the user may write to a shared scope. `facts` then go into the conversation's log."""
    shared = [scope["path"] for scope in updates.writable(turn.copy.scopes) if scope["path"] != "personal"]
    scope = turn.scope if turn.scope in shared else "set to the one that fits"
    text = (
        f"From Cairn: {request}, `request_review` true, and `scope` {scope}. No secrets, transcript or task progress. "
        "Otherwise say nothing of this."
    )
    if shared and _is_wanted() and turn.size(text) <= turn.room:
        turn.take(Choice(text), **facts)
