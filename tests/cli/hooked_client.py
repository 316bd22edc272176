"""A client that runs the hooks which `cairn connect` installed, with events in its own shape."""

import json
import re
import shlex
from dataclasses import dataclass, field

from cairn_cli.agents.clients import CLIENTS

EVENTS = {
    "cursor": ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse"),
    "gemini": ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"),
}
USUAL_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
SHELLS = {"cursor": "Shell", "vscode": "run_in_terminal", "gemini": "run_shell_command"}


@dataclass
class Heard:
    refusal: str = ""
    text: str = ""

    def __add__(self, other):
        return Heard(self.refusal + other.refusal, self.text + other.text)


@dataclass
class HookedClient:
    work: object
    name: str = "claude-code"
    session: str = "one"
    settings: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    may_complain: bool = False

    def _commands(self, event, subject):
        for group in json.loads(self.work.read(CLIENTS[self.name].hook_file))["hooks"].get(event, []):
            if re.fullmatch(group.get("matcher", ".*"), subject):
                yield from (hook["command"] for hook in group.get("hooks", [group]))

    async def send(self, event, subject="", **fields):
        given = {"conversation_id" if self.name == "cursor" else "session_id": self.session, "cwd": str(self.work.repo)}
        given |= {"hook_event_name": event} | self.fields | fields
        heard = Heard()
        for command in self._commands(event, subject):
            words = shlex.split(command.partition("||")[0])
            ran = await self.work.typing(json.dumps(given), *words[words.index("cairn") + 1 :], **self.settings)
            assert (self.may_complain or not ran.err) and '"allow"' not in ran.out, ran
            heard += self._understood(event, json.loads(ran.out or "{}"), given)
        return heard

    def _understood(self, event, answer, given):
        if self.name == "cursor":
            assert answer.get("permission", "deny") == "deny"
            text = answer.get("additional_context", "") if event in (*EVENTS["cursor"][:2], "postToolUse") else ""
            return Heard(answer.get("agent_message", ""), text)
        own = answer.get("hookSpecificOutput", {"hookEventName": event})
        assert own["hookEventName"] == event
        if self.name != "gemini":
            return Heard(own.get("permissionDecisionReason", ""), own.get("additionalContext", ""))
        is_dropped = event == "BeforeTool" or "error" in given.get("tool_response", {})
        text = "" if is_dropped else own.get("additionalContext", "").replace("<", "&lt;").replace(">", "&gt;")
        return Heard(answer.get("reason", ""), text + own.get("tool_input", {}).get("prompt", ""))

    async def start(self, source="startup"):
        return (await self.send(EVENTS.get(self.name, USUAL_EVENTS)[0], source=source)).text

    async def prompt(self, prompt):
        return (await self.send(EVENTS.get(self.name, USUAL_EVENTS)[1], prompt=prompt)).text

    async def call(self, tool, given, after="", **result):
        _, _, before, usual_after = EVENTS.get(self.name, USUAL_EVENTS)
        heard = await self.send(before, tool, tool_name=tool, tool_input=given)
        if tool == "Shell":
            heard += await self.send("beforeShellExecution", **given)
        if not heard.refusal:
            heard += await self.send(after or usual_after, tool, tool_name=tool, tool_input=given, **result)
        return heard

    async def read(self, path):
        tool = "read_file" if self.name in ("gemini", "vscode") else "Read"
        return (await self.call(tool, {"file_path": str(self.work.repo / path)})).text

    async def run(self, command, error=""):
        after, result = "", {}
        if error:
            after, result = {
                "claude-code": ("PostToolUseFailure", {"error": f"Exit code 1\n{error}"}),
                "cursor": ("", {"tool_output": json.dumps({"exitCode": 1, "stderr": error})}),
                "gemini": ("", {"tool_response": {"llmContent": f"Output: {error}\nExit Code: 1"}}),
            }.get(self.name, ("", {"tool_response": error}))
        return await self.call(SHELLS.get(self.name, "Bash"), {"command": command}, after, **result)

    async def write(self, path, text):
        full = str(self.work.repo / path)
        if self.name == "codex":
            added = "".join(f"+{line}\n" for line in text.splitlines())
            return await self.call(
                "apply_patch", {"command": f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"}
            )
        if self.name == "vscode":
            return await self.call("create_file", {"filePath": full, "content": text})
        return await self.call("write_file" if self.name == "gemini" else "Write", {"file_path": full, "content": text})
