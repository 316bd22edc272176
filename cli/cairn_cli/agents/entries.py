"""Cairn's server entry, in a client's files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn_cli.agents.clients import Client
from cairn_cli.agents.config_files import ConfigFile, open_config
from cairn_client.files import BadFile

_NAME = "cairn"


@dataclass(frozen=True)
class Entry:
    url: str
    scope: str
    uses_variable: bool
    holds_token: bool


def _headers_key(client: Client) -> str:
    return "headers" if client.token_variable else "http_headers"


def read_entry(client: Client, path: Path) -> Entry | None:
    file, keys = open_config(path), [client.servers_key, _NAME]
    if file.get(keys) is None:
        return None
    authorization = str(file.get([*keys, _headers_key(client), "Authorization"]) or "")
    return Entry(
        url=str(file.get([*keys, "url"]) or ""),
        scope=str(file.get([*keys, _headers_key(client), "Cairn-Scope"]) or ""),
        uses_variable="CAIRN_TOKEN" in f"{authorization}{file.get([*keys, 'bearer_token_env_var'])}",
        holds_token=bool(authorization) and "$" not in authorization,
    )


def add_server(client: Client, file: ConfigFile, url: str, scope: str, oauth: bool) -> None:
    """Keys that the user added to the entry stay."""
    keys, headers_key = [client.servers_key, _NAME], _headers_key(client)
    if file.get([*keys, "command"]) is not None:
        raise BadFile(file.path, f"It has another server named {_NAME}, which runs a command. Rename that one.")
    entry: dict[str, Any] = {"url": url} if client.name in ("codex", "cursor") else {"type": "http", "url": url}
    headers = {}
    if oauth:
        file.remove([*keys, "bearer_token_env_var"])
    elif client.token_variable:
        headers["Authorization"] = f"Bearer {client.token_variable}"
    else:
        entry["bearer_token_env_var"] = "CAIRN_TOKEN"
    if "Authorization" not in headers:
        file.remove([*keys, headers_key, "Authorization"])
    if scope:
        headers["Cairn-Scope"] = scope
    file.merge(keys, entry)
    if headers:
        file.merge([*keys, headers_key], headers)


def remove_server(client: Client, file: ConfigFile) -> None:
    if file.get([client.servers_key, _NAME, "command"]) is None:
        file.remove([client.servers_key, _NAME])
