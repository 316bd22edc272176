"""The agents that `cairn connect` sets up, and where each keeps its configuration."""

import os
from pathlib import Path
from typing import NamedTuple

from cairn_cli.hooks import client_formats


class Client(NamedTuple):  # the start hook reads these, and `dataclasses` is slow to load
    name: str
    program: str
    server_file: str  # from the repository's root
    servers_key: str
    token_variable: str = ""  # as it is written inside a header
    hook_file: str = ""
    next_step: str = ""
    limits: str = ""  # what its hooks cannot do

    @property
    def user_file(self) -> Path | None:
        """Codex reads a repository's own file only once that repository is trusted."""
        if self.name != "codex":
            return None
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"

    def server_files(self, root: Path) -> list[Path]:
        return list(dict.fromkeys(filter(None, [self.user_file, root / self.server_file])))


CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude-code",
            "claude",
            ".mcp.json",
            "mcpServers",
            "${CAIRN_TOKEN}",
            ".claude/settings.json",
            "Claude Code asks once whether to use this project's server.",
        ),
        Client(
            "codex",
            "codex",
            ".codex/config.toml",
            "mcp_servers",
            hook_file=".codex/hooks.json",
            next_step="In Codex, trust this repository so that its scope applies, and each new hook under /hooks.",
            limits="Codex does not tell hooks whether a command failed, so they judge by its output.",
        ),
        Client(
            "cursor",
            "cursor",
            ".cursor/mcp.json",
            "mcpServers",
            "${env:CAIRN_TOKEN}",
            ".cursor/hooks.json",
            "Cursor runs a project's hooks once you trust the workspace.",
            "Cursor takes no text for a subagent's start, and may drop a prompt's passages. "
            "A lesson for a failed call comes with the next call's result.",
        ),
        Client(
            "vscode",
            "code",
            ".vscode/mcp.json",
            "servers",
            "${env:CAIRN_TOKEN}",
            ".github/hooks/cairn.json",
            "VS Code starts the server and runs the hooks once you trust the workspace.",
            "VS Code has no event for a failed tool, so only a command's output brings a lesson. "
            "It may drop a prompt's passages.",
        ),
        Client(
            "gemini",
            "gemini",
            ".gemini/settings.json",
            "mcpServers",
            "${CAIRN_TOKEN}",
            ".gemini/settings.json",
            "Gemini CLI ignores this project's settings until you trust the folder: it asks, or use /permissions.",
            "Gemini CLI drops text after a tool's own error, so that lesson comes with the next call's result. "
            "It does not say which calls are a subagent's. On GitHub Actions it hides CAIRN_TOKEN from hooks, so run "
            "`cairn connect` there first.",
        ),
    )
}


def client_named(typed: str) -> Client:
    return CLIENTS[client_formats.client_name(typed)]
