"""What each client calls the moments of an agent's work, and how a hook answers it."""

from cairn_cli.output import Json
from cairn_core.errors import InvalidArgument

HOOK_CHARS = 9500  # past 10,000, clients show the model a preview only

# For each moment, the event and its matcher. Claude Code and Codex start again after compaction, so need no `compact`.
EVENTS: dict[str, dict[str, tuple[str, str]]] = {
    "claude-code": {
        "start": ("SessionStart", ""),
        "prompt": ("UserPromptSubmit", ""),
        "file": ("PreToolUse", "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|mcp__cairn__memory_create"),
        "end": ("Stop", ""),
    },
    "codex": {
        "start": ("SessionStart", ""),
        "prompt": ("UserPromptSubmit", ""),
        "file": ("PreToolUse", "apply_patch|Edit|Write|Bash|mcp__cairn__memory_create"),
        "end": ("Stop", ""),
    },
    "cursor": {
        "start": ("sessionStart", ""),
        "prompt": ("beforeSubmitPrompt", ""),
        "file": ("postToolUse", "Read|Write|Shell"),
        "end": ("stop", ""),
        "compact": ("preCompact", ""),
    },
    "vscode": {
        "start": ("SessionStart", ""),
        "prompt": ("UserPromptSubmit", ""),
        "file": ("PostToolUse", ""),  # it ignores matchers
        "end": ("Stop", ""),
        "compact": ("PreCompact", ""),
    },
    "gemini": {
        "start": ("SessionStart", ""),
        "prompt": ("BeforeAgent", ""),
        "file": ("AfterTool", "read_file|read_many_files|write_file|replace|run_shell_command|mcp_cairn_memory_create"),
        "end": ("AfterAgent", ""),
        "compact": ("PreCompress", "manual"),  # "auto" fires on every turn, whether it compresses or not
    },
}
_OTHER_NAMES = {"claude": "claude-code", "code": "vscode", "vs-code": "vscode", "gemini-cli": "gemini"}


def client_name(typed: str) -> str:
    name = "-".join(typed.lower().split())
    if (name := _OTHER_NAMES.get(name, name)) in EVENTS:
        return name
    raise InvalidArgument(f"There is no client {typed!r}. Choose from: {', '.join(EVENTS)}.")


def size_for(client: str, text: str) -> int:
    """As the client counts towards its limit of 10,000, past which the model gets a preview only."""
    return len(text.encode(errors="replace")) if client == "codex" else len(text)


def answer(client: str, moment: str, text: str, event_name: str = "") -> Json:
    """Codex refuses a key that it does not know. No answer ever grants or denies a tool call."""
    event_name = event_name or EVENTS[client][moment][0]
    if moment == "end":
        if client == "cursor":
            return {"followup_message": text}
        go_on = {"decision": "block", "reason": text}
        return go_on | ({"hookSpecificOutput": {"hookEventName": event_name, **go_on}} if client == "vscode" else {})
    if client == "cursor":
        return {"additional_context": text} | ({"continue": True} if moment == "prompt" else {})
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}
