"""What a client tells a hook, in one shape for all clients."""

# ruff: noqa: PTH100, PTH118

from __future__ import annotations

import json
import os
import re
import select
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from cairn_cli.hooks import client_formats, edits, worktrees
from cairn_cli.hooks.error_lines import looks_failed
from cairn_cli.output import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

MAX_PATHS = 20

_MAX_WORDS = 300
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path", "files", "filePaths", "include")
_SPAWNING_TOOLS = ("agent", "task", "spawn_agent", "runsubagent", "invoke_agent")
_EXIT_STATUS = r"(?im)^(?:exit code:?|(?:process|command) exited with code:?) (-?\d+)"
_READING_COMMAND = r"\s*(?:cat|sed|nl|head|tail|less|rg|grep|git (?:show|diff|log|grep|blame))\b[^;&]*$"
_HIDES_STATUS = r"\|\s*(?:tail|head|tee|grep|cat|sed)\b|\|\|\s*(?:true|echo)\b|;\s*echo\b"
_BACKGROUND_KEYS = ("run_in_background", "is_background", "isBackground")
_STILL_RUNNING = "Process running with session ID"  # Codex
_EDITING_TOOLS = ("edit", "write", "replace", "create_file", "patch")


def read_input(patience_s: float) -> Json:
    """The event's fields. Empty if none arrive, as when a hook is run by hand or a script leaves its input open."""
    data, source = bytearray(), sys.stdin.fileno()
    while not os.isatty(source) and select.select([source], [], [], patience_s)[0]:
        data += (more := os.read(source, 1 << 20))
        if not more:
            break
        if more.rstrip().endswith(b"}") and (fields := _object(bytes(data))):
            return fields
    return _object(bytes(data))


def _object(data: object) -> Json:
    """Clients give an object, or its JSON in a string."""
    try:
        fields = json.loads(data) if isinstance(data, bytes | str) else data
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _first_text(fields: Json, *names: str) -> str:
    return next((value for name in names if isinstance(value := fields.get(name), str) and value), "")


def _named_paths(tool_input: object) -> Iterator[str]:
    if not isinstance(tool_input, dict):
        return
    for value in (tool_input.get(key) for key in _PATH_KEYS):
        yield from (path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str))
    if isinstance(replacements := tool_input.get("replacements"), list):
        for replacement in replacements:
            yield from _named_paths(replacement)


class Event:
    def __init__(self, client: str, moment: str, fields: Json) -> None:
        self.fields, self.moment = fields, moment
        self.installed_for = self.client = client  # some clients also run the hooks installed for others
        if "cursor_version" in fields:
            self.client = "cursor"
        elif client in ("claude-code", "vscode") and os.environ.get("COPILOT_CLI"):
            self.client = "copilot"
        self.name = self.text("hook_event_name", "hookEventName") or client_formats.event_for(client, moment)
        self.folder = os.path.abspath(self.text("cwd") or self.project_folder)
        self.root_path = self.folder  # until the hook has found its project

    def text(self, *names: str) -> str:
        return _first_text(self.fields, *names)

    @property
    def project_folder(self) -> str:
        """Where the client was started. The agent may since have moved."""
        roots = self.fields.get("workspace_roots")
        return str(roots[0]) if isinstance(roots, list) and roots else os.environ.get("CLAUDE_PROJECT_DIR") or "."

    @property
    def root(self) -> Path:
        from pathlib import Path

        return Path(self.root_path)

    @property
    def session(self) -> str:
        return self.text("conversation_id", "session_id", "sessionId", "transcript_path")

    @property
    def agent(self) -> str:
        """Names a subagent, which has a context of its own. Empty for the main agent."""
        return self.text("agent_id") or (self.text("timestamp") or "new" if self.moment == "subagent" else "")

    @property
    def is_subagent(self) -> bool:
        return bool(self.agent)

    @property
    def is_before_call(self) -> bool:
        """A `file` hook that an earlier release installed also runs then."""
        return self.moment == "before" or (self.moment == "file" and self.name.lower().startswith(("pre", "before")))

    @property
    def takes_text(self) -> bool:
        """Whether the model will see what the hook prints now."""
        if self.is_before_call:
            return self.client in ("claude-code", "codex", "vscode")
        if self.client == "gemini":
            return not _object(self.fields.get("tool_response")).get("error")
        if self.client == "cursor":  # it documents no text for these
            return self.moment not in ("failure", "subagent")
        return not (self.client == "copilot" and self.moment == "prompt")

    @cached_property
    def task(self) -> str:
        """What the user typed. Empty where a program wrote the prompt."""
        from cairn_cli.hooks import phrases

        return phrases.typed_part(self.text("prompt"))

    @property
    def mentioned_paths(self) -> list[str]:
        return self._in_project(self._files_among(self.task))[:MAX_PATHS]

    @property
    def _tool(self) -> str:
        return self.text("tool_name", "toolName").lower()

    @cached_property
    def _input(self) -> Json:
        given = self.fields.get("tool_input", self.fields.get("toolArgs"))
        if given is None and "Shell" in self.name:  # Cursor's event for commands
            given = self.text("command")
        return _object(given) or ({"command": given} if isinstance(given, str) else {})

    @property
    def _script(self) -> str | list[str]:
        script = next(filter(None, map(self._input.get, ("command", "cmd", "input", "patch"))), "")
        return list(map(str, script)) if isinstance(script, list) else str(script)

    @property
    def is_shell(self) -> bool:
        return not self._tool or any(word in self._tool for word in ("bash", "shell", "terminal", "exec"))

    @property
    def command(self) -> str | list[str]:
        """The shell line or argument list, if the call runs one."""
        return self._script if self.is_shell else ""

    @property
    def script_text(self) -> str:
        return script if isinstance(script := self._script, str) else " ".join(script)

    @property
    def command_folder(self) -> str:
        return os.path.normpath(os.path.join(self.folder, _first_text(self._input, "workdir", "dir_path")))

    @property
    def is_edit(self) -> bool:
        return edits.PATCH_MARK in self.script_text or any(word in self._tool for word in _EDITING_TOOLS)

    @property
    def subagent_task(self) -> str:
        """The subagent's task, if this call starts one."""
        return _first_text(self._input, "prompt", "message") if self._tool in _SPAWNING_TOOLS else ""

    @property
    def subagent_type(self) -> str:
        return _first_text(self._input, "subagent_type", "agent_type", "agentName") or self.text("agent_type")

    @cached_property
    def added_lines(self) -> dict[str, list[str]]:
        """The lines that this call adds to each file. Paths start at the project's root."""
        folder, has_run = self.command_folder, not self.is_before_call
        start, mark, _ = self.script_text.partition(edits.PATCH_MARK)
        if mark and (not start.strip() or re.search("apply_?patch", start)):
            files = edits.added_by_patch(self.script_text, folder, has_run)
        elif self.command:
            files = edits.added_by_shell(self.command, folder, has_run)
        else:
            files = edits.added_by_tool(self._input, folder, has_run)
        added: dict[str, list[str]] = {}
        for full_path, lines in files:
            for path in self._in_project([full_path]):
                added.setdefault(path, []).extend(lines)
        return added

    @cached_property
    def touched_paths(self) -> list[str]:
        """The files that a tool names, that a patch changes, or that a shell command mentions."""
        if edits.PATCH_MARK in self.script_text:
            return list(self.added_lines)
        mentioned = self._files_among(self.script_text[:10_000])
        return self._in_project([*_named_paths(self._input), *_named_paths(self.fields), *mentioned])

    @property
    def _was_stopped(self) -> bool:
        return bool(self.fields.get("is_interrupt")) or self.text("failure_type") == "permission_denied"

    @property
    def has_ended(self) -> bool:
        """Whether the call ran to its end, so that its result says how it went."""
        result = _object(self.fields.get("tool_response"))
        goes_on = any(map(self._input.get, _BACKGROUND_KEYS)) or result.get("backgroundTaskId")
        was_stopped = self._was_stopped or result.get("interrupted")
        return not (self.is_before_call or was_stopped or goes_on or _STILL_RUNNING in self._outcome[0])

    @cached_property
    def _outcome(self) -> tuple[str, bool | None]:
        """The call's output, and whether it failed. Codex and VS Code may not say, and a pipe hides it."""
        if self.moment == "failure":
            return self.text("error", "error_message"), not self._was_stopped
        given = next(filter(None, map(self.fields.get, ("tool_response", "tool_output", "tool_result"))), "")
        result = _object(given)
        if isinstance(result.get("error"), dict):
            return _first_text(result["error"], "message"), True
        names = ("llmContent", "output", "stdout", "stderr", "text_result_for_llm")
        output = "\n".join(filter(None, (_first_text(result, name) for name in names)))
        output = output or (given if isinstance(given, str) else "")
        if not self.command:
            return output, False
        status = result.get("exitCode", result.get("exit_code"))
        if self.client != "claude-code" and not isinstance(status, int):
            status = next(map(int, re.findall(_EXIT_STATUS, output)[::-1]), None)
        if status:
            return output, True
        has_passed = status == 0 or self.client in ("claude-code", "gemini")
        is_known = not output or (has_passed and not re.search(_HIDES_STATUS, self.script_text))
        return output, False if is_known or re.match(_READING_COMMAND, self.script_text) else None

    @cached_property
    def error(self) -> str:
        """The output of a call that failed, or that may have. Without colours, and Gemini CLI's labels."""
        output, has_failed = self._outcome
        if has_failed is False:
            return ""
        return re.sub(r"(?m)\x1b\[[0-9;]*[A-Za-z]|^Output: |^</?untrusted_context>", "", output)

    @cached_property
    def has_failed(self) -> bool:
        """If the client does not say, this judges by the call's output."""
        return looks_failed(self.error) if self._outcome[1] is None else self._outcome[1]

    def _files_among(self, text: str) -> Iterator[str]:
        """The existing files that the text names. No other word of it may reach the server."""
        folder = self.command_folder
        for found in re.findall(r""""([^"\n]+)"|(?<!\w)'([^'\n]+)'|([^\s"'`<>|;&=,]+)""", text)[:_MAX_WORDS]:
            for word in dict.fromkeys([whole := "".join(found), *whole.split()[:20]]):
                bare = word.lstrip("@(").partition(":")[0].partition("#")[0].rstrip(".?!)")
                yield from filter(os.path.isfile, {os.path.join(folder, name) for name in (word, bare)})

    @cached_property
    def _roots(self) -> list[str]:
        return [os.path.join(root, "") for root in worktrees.roots_of(self.root_path)]

    def _in_project(self, paths: Iterable[str]) -> list[str]:
        """Makes paths relative to the root of the project, or of another of its working trees. Drops those outside."""
        inside = []
        for path in filter(str.isprintable, paths):
            folder, name = os.path.split(os.path.abspath(os.path.join(self.folder, path)))
            full = os.path.join(os.path.realpath(folder), name)  # a linked file keeps its own name
            if root := next(filter(full.startswith, self._roots), ""):
                inside.append(full.removeprefix(root))
        return list(dict.fromkeys(inside))
