"""A checkout that is connected to Cairn, and conversations in it as Claude Code would report them."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import Scratch

_PROGRAMS = Path(sys.executable).parent


class Project:
    """An organization of its own, whose memories `dev` writes and approves. The agent works for a reader."""

    def __init__(self, cairn: Scratch, name: str, folder: Path) -> None:
        self.cairn, self.root = cairn, folder / name / "checkout"
        self.scope = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
        self.writers_token = cairn.new_org(self.scope)
        self.variables = {
            "HOME": str(folder / name),
            "PATH": f"{_PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "CAIRN_URL": cairn.mcp_url,
            "CAIRN_TOKEN": cairn.new_readers(self.scope, 1)[0],
            "CAIRN_HOOK_TIMEOUT": "60",
        }
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet")
        self.git("config", "remote.origin.url", f"https://example.com/acme/{self.scope}.git")
        self.run("cairn", "connect", "claude-code", "--url", cairn.mcp_url, "--scope", self.scope)
        self.hooks = json.loads((self.root / ".claude/settings.json").read_text())["hooks"]

    def run(self, *command: str, given: str = "", token: str = "") -> subprocess.CompletedProcess[str]:
        variables = self.variables | ({"CAIRN_TOKEN": token} if token else {})
        done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=self.root, env=variables)
        if done.returncode:
            sys.exit(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
        return done

    def git(self, *arguments: str) -> str:
        return self.run("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *arguments).stdout

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def import_files(self, paths: Iterable[str]) -> None:
        options = ("--scope", self.scope, "--request-review", "--mask-secrets")
        self.run("cairn", "import", *paths, *options, token=self.writers_token)

    def approve_all(self) -> None:
        client = self.cairn.client(self.writers_token)
        portal = PortalClient(sign_in_link(self.cairn, self.scope, "dev"))
        while reviews := client.call("memory_reviews", scope=self.scope)["results"]:
            for review in reviews:
                portal.post(f"/reviews/{review['id']}", revision=review["revision"], decision="approve")
        client.close()
        portal.close()


class Conversation:
    """Each method reports one event, and returns what the hooks add to the agent's context."""

    def __init__(self, project: Project) -> None:
        self._project, self._id = project, str(uuid4())

    def _send(self, event: str, matched: str, **fields: Any) -> str:
        given = json.dumps({"session_id": self._id, "cwd": str(self._project.root), "hook_event_name": event} | fields)
        texts = []
        for group in self._project.hooks.get(event, []):
            if group.get("matcher", "*") in ("", "*") or re.fullmatch(group["matcher"], matched):
                for hook in group["hooks"]:
                    done = self._project.run("sh", "-c", hook["command"], given=given)
                    if done.stderr:
                        sys.exit(f"A hook failed, so the figures would mislead: {done.stderr}")
                    answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
                    texts.append(answer.get("additionalContext", ""))
        return "".join(texts)

    def start(self) -> str:
        return self._send("SessionStart", "startup", source="startup")

    def prompt(self, text: str) -> str:
        return self._send("UserPromptSubmit", "", prompt=text)

    def _call(self, tool: str, path: str, **arguments: str) -> str:
        """Before a call only triggers speak, and these projects have none."""
        given = {"file_path": str(self._project.root / path), **arguments}
        return self._send("PostToolUse", tool, tool_name=tool, tool_input=given, tool_response={})

    def read(self, path: str) -> str:
        return self._call("Read", path)

    def edit(self, path: str, old: str, new: str) -> str:
        return self._call("Edit", path, old_string=old, new_string=new)

    def fail(self, command: str, error: str) -> str:
        return self._send("PostToolUseFailure", "Bash", tool_name="Bash", tool_input={"command": command}, error=error)
