"""Which server `cairn connect` uses. A clone's files may suggest one, and only the user can accept it."""

import os
import select
import sys
from contextlib import suppress
from pathlib import Path

from cairn_cli.agents import entries
from cairn_cli.agents.clients import CLIENTS
from cairn_cli.agents.saved_connections import Saved
from cairn_client.configuration import find_url, local_url, mcp_url
from cairn_client.files import BadFile
from cairn_client.protocol import is_loopback
from cairn_core.errors import SetupError


def committed_entries(root: Path) -> list[entries.Entry]:
    found = []
    for client in CLIENTS.values():
        with suppress(BadFile):  # reported if that client is connected
            found.append(entries.read_entry(client, root / client.server_file))
    return [entry for entry in found if entry]


def suggested_urls(root: Path) -> list[str]:
    urls = []
    for entry in committed_entries(root):
        with suppress(SetupError):
            urls.append(mcp_url(entry.url))
    return [url for url in dict.fromkeys(urls) if "$" not in url]


def shown_url(url: str) -> str:
    """Escapes all but ASCII, so that no look-alike letter can disguise the host."""
    return url.encode("ascii", "backslashreplace").decode()


def _answer(url: str) -> str:
    """Asks the user whether to trust this server. Returns an empty string if nobody is there to answer."""
    if not (sys.stdin.isatty() or select.select([sys.stdin], [], [], 1)[0]):
        return ""
    warning = "" if url.startswith("https:") or is_loopback(url) else " (not encrypted)"
    print(f"This repository names the server {shown_url(url)}{warning}", file=sys.stderr)
    print(
        "Is that your team's Cairn? Your token and prompts will go there. [y/N] ", end="", file=sys.stderr, flush=True
    )
    line = sys.stdin.readline()
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    return line and (line.strip().lower() or "n")


def choose_url(given: str, root: Path, saved: Saved) -> tuple[str, list[str]]:
    """Returns the server's URL, and notes for the user."""
    if given or os.environ.get("CAIRN_URL", "").strip() or str(root) in saved.urls:
        return find_url(given), []
    if not (urls := suggested_urls(root)):
        return find_url(), []
    if len(urls) > 1:
        raise SetupError(
            f"This repository names several servers: {', '.join(map(shown_url, urls))}. Choose with --url."
        )
    own = [url for url in (saved.url, local_url(), *saved.urls.values()) if url]
    if urls[0] in own or (answer := _answer(urls[0])) in ("y", "yes"):
        return urls[0], []
    advice = f"If {shown_url(urls[0])} is your team's Cairn, run this with that address as --url."
    if answer or not own:
        raise SetupError(f"Nothing was sent or changed. {advice}")
    return find_url(), [f"This repository named another server, and now names yours. {advice}"]
