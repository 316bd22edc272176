"""The demo's agent, which tries a command through the hooks that `cairn connect` installs for Claude Code."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def try_commands(mcp_url: str, token: str, scope: str, commands: list[str]) -> list[str]:
    """Returns each command's refusal, or nothing where it may run. No command is run, and no real home is touched."""
    with tempfile.TemporaryDirectory(prefix="cairn-demo-") as folder:
        repository = Path(folder, "orders")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        variables = {"HOME": folder, "PATH": path, "CAIRN_URL": mcp_url, "CAIRN_TOKEN": token}
        variables["CAIRN_HOOK_TIMEOUT"] = "60"  # the server has only just started

        def run(command: str, given: str = "") -> str:
            ran = subprocess.run(
                ["sh", "-c", command], input=given, cwd=repository, env=variables, text=True, capture_output=True
            )
            if ran.returncode or (given and ran.stderr):  # a hook tells of its failure only in words
                sys.exit(f"`{command}` failed:\n{ran.stderr}")
            return ran.stdout

        def refusal_at(event: str, **fields: object) -> str:
            (hook,) = hooks[event][0]["hooks"]
            given = {"hook_event_name": event, "session_id": "demo", "cwd": str(repository), **fields}
            answer = json.loads(run(hook["command"], json.dumps(given)) or "{}")
            return str(answer.get("hookSpecificOutput", {}).get("permissionDecisionReason", ""))

        repository.mkdir()
        run(f"git init -q && cairn connect claude-code --scope {scope}")
        hooks = json.loads((repository / ".claude/settings.json").read_text(encoding="utf-8"))["hooks"]
        refusal_at("SessionStart", source="startup")
        refusals = [refusal_at("PreToolUse", tool_name="Bash", tool_input={"command": line}) for line in commands]
        refusal_at("Stop")  # which reports the counts
        return refusals
