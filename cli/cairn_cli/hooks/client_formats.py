"""What each client calls the moments of an agent's work, and how a hook answers it."""

from cairn_cli.output import Json

HOOK_CHARS = 9500  # past 10,000, clients show the model a preview only

_CLAUDE_EDITS = "Edit|MultiEdit|Write|NotebookEdit"

# Each hook's moment, event and matcher. Claude Code and Codex start again after compaction, so need no `compact`.
HOOKS: dict[str, list[tuple[str, str, str]]] = {
    "claude-code": [
        ("start", "SessionStart", ""),
        ("prompt", "UserPromptSubmit", ""),
        ("before", "PreToolUse", f"Bash|{_CLAUDE_EDITS}|Agent|Task"),
        ("file", "PostToolUse", f"Read|Bash|{_CLAUDE_EDITS}|Skill"),
        ("failure", "PostToolUseFailure", ""),
        ("subagent", "SubagentStart", ""),
        ("end", "Stop", ""),
    ],
    "codex": [
        ("start", "SessionStart", ""),
        ("prompt", "UserPromptSubmit", ""),
        ("before", "PreToolUse", "Bash|apply_patch|Edit|Write|Agent|spawn_agent"),
        ("file", "PostToolUse", "Bash|apply_patch|Edit|Write"),
        ("subagent", "SubagentStart", ""),
        ("end", "Stop", ""),
    ],
    "cursor": [
        ("start", "sessionStart", ""),
        ("prompt", "beforeSubmitPrompt", ""),
        ("before", "beforeShellExecution", ""),
        ("before", "preToolUse", "Write"),
        ("file", "postToolUse", "Read|Write|Shell"),
        ("failure", "postToolUseFailure", ""),
        ("end", "stop", ""),
        ("compact", "preCompact", ""),
    ],
    "vscode": [  # it ignores matchers
        ("start", "SessionStart", ""),
        ("prompt", "UserPromptSubmit", ""),
        ("before", "PreToolUse", ""),
        ("file", "PostToolUse", ""),
        ("subagent", "SubagentStart", ""),
        ("end", "Stop", ""),
        ("compact", "PreCompact", ""),
    ],
    "gemini": [
        ("start", "SessionStart", ""),
        ("prompt", "BeforeAgent", ""),
        ("before", "BeforeTool", "run_shell_command|write_file|replace"),
        ("file", "AfterTool", "read_file|read_many_files|write_file|replace|run_shell_command|activate_skill"),
        ("subagent", "BeforeTool", "invoke_agent"),  # it has no event for a subagent's start
        ("end", "AfterAgent", ""),
        ("compact", "PreCompress", "manual"),  # "auto" fires on every turn, whether it compresses or not
    ],
}
_OTHER_NAMES = {"claude": "claude-code", "code": "vscode", "vs-code": "vscode", "gemini-cli": "gemini"}
_WIDE_BRACKETS = str.maketrans("<>", "＜＞")
_ABOUT_BRACKETS = "(＜ and ＞ above stand for the plain ASCII less-than and greater-than signs. Write those.)"


def client_name(typed: str) -> str:
    name = "-".join(typed.lower().split())
    if (name := _OTHER_NAMES.get(name, name)) in HOOKS:
        return name
    from cairn_core.errors import InvalidArgument

    raise InvalidArgument(f"There is no client {typed!r}. Choose from: {', '.join(HOOKS)}.")


def size_for(client: str, text: str) -> int:
    """The text's size as this client counts it. Past 10,000, the model gets only a preview."""
    return len(text.encode(errors="replace")) if client == "codex" else len(text)


def event_for(client: str, moment: str) -> str:
    return next((event for its_moment, event, _ in HOOKS[client] if its_moment == moment), "")


def context(client: str, event_name: str, text: str) -> Json:
    """Text for the model. Codex refuses a key that it does not know."""
    if client == "cursor":
        return {"additional_context": text} | ({"continue": True} if "Prompt" in event_name else {})
    if client == "gemini" and ("<" in text or ">" in text):  # it would write them as &lt; and &gt;
        text = f"{text.translate(_WIDE_BRACKETS)}\n{_ABOUT_BRACKETS}"
    answer: Json = {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}
    return answer | ({"additionalContext": text} if client == "copilot" else {})


def longer_task(tool_input: Json, text: str) -> Json:
    """How Gemini CLI's subagent gets text. The input replaces the call's own, so it must be whole."""
    longer = tool_input | {"prompt": f"{tool_input['prompt']}\n\n{text}"}
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": longer}}


def refusal(client: str, text: str) -> Json:
    """Refuses a call. A hook never answers "allow", since that would skip the user's own permission prompt."""
    if client == "cursor":
        return {"permission": "deny", "agent_message": text, "user_message": text}  # some versions pass on only one
    if client == "gemini":
        return {"decision": "deny", "reason": text}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
    answer: Json = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return answer | (denial if client == "copilot" else {})
