"""`cairn connect`. Every file is edited in memory first, so one that is broken leaves all as they were."""

import difflib
import getpass
import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cairn_cli.agents import entries, installed_hooks, server_choice
from cairn_cli.agents.browser_sign_in import sign_in, sign_out
from cairn_cli.agents.clients import CLIENTS, Client, client_named
from cairn_cli.agents.config_files import ConfigFile, open_config
from cairn_cli.agents.saved_connections import Saved
from cairn_cli.hooks import rule_copy
from cairn_cli.hooks.place import account_of
from cairn_cli.output import print_json
from cairn_cli.skills import command as skills
from cairn_client.configuration import BINDING, find_scope, find_token, read_sign_ins, saved_path
from cairn_client.files import BadFile, project_root, shown
from cairn_client.protocol import NEW_TOKEN, Unreachable
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, Unavailable
from cairn_core.scopes import scope_path

_LITERAL_TOKEN = re.compile(r"(?<=Bearer )[^$\s\"'][^\s\"']*")


class _Edits(dict[Path, ConfigFile]):
    def __missing__(self, path: Path) -> ConfigFile:
        self[path] = open_config(path)
        return self[path]

    @property
    def changed(self) -> list[ConfigFile]:
        return [file for file in self.values() if file.text != file.before]

    def save(self) -> None:
        for file in self.changed:
            file.save()
            if file.is_blank and file.path.parent != project_root():
                with suppress(OSError):  # it holds other files
                    file.path.parent.rmdir()
                    if file.path.parent.parent.name == ".github":
                        file.path.parent.parent.rmdir()


def _diff(file: ConfigFile) -> str:
    """Shows only the changed lines, since those nearby may hold other servers' secrets."""
    name = shown(file.path)
    lines = difflib.unified_diff(file.before.splitlines(), file.text.splitlines(), name, name, n=0, lineterm="")
    return _LITERAL_TOKEN.sub("(hidden)", "\n".join(lines))


def _report(edits: _Edits, clients: Sequence[Client], notes: list[str], dry_run: bool, as_json: bool) -> None:
    names = [client.name for client in clients]
    if as_json:
        changes = [{"path": shown(file.path)} | ({"diff": _diff(file)} if dry_run else {}) for file in edits.changed]
        return print_json({"clients": names, "dry_run": dry_run, "changed": changes, "notes": notes})
    for file in edits.changed:
        print(_diff(file) if dry_run else f"{'Removed' if file.is_blank else 'Wrote'} {shown(file.path)}")
    if not edits.changed:
        print(f"Nothing to change for {', '.join(names)}.")
    for note in ["This was a dry run: nothing was written."] if dry_run else notes:
        print(note)
    return None


def _installed(root: Path) -> list[Client]:
    clients = [
        client
        for client in CLIENTS.values()
        if shutil.which(client.program) or (root / Path(client.server_file).parts[0]).exists()
    ]
    if not clients:
        raise InvalidArgument(f"No client was found here. Name one: {', '.join(CLIENTS)}.")
    return clients


def _verify(url: str, token: str, scope: str) -> list[str]:
    """A refused token or scope stops the command. A server that is down may only be down for now."""
    if not token:
        return [f"The hooks and the other commands need a token. {NEW_TOKEN}"]
    try:
        Server(url, token).call("memory_list", scope=scope, limit=1)
    except (Unreachable, Unavailable) as error:
        return [f"The token and scope are not verified. {error}"]
    return []


def _keeps_oauth(root: Path, saved: Saved) -> bool:
    """Whether to keep the repository's sign-in by browser: on a teammate's first run, or with no token set."""
    found = server_choice.committed_entries(root)
    is_by_browser = bool(found) and not any(entry.uses_variable or entry.holds_token for entry in found)
    return is_by_browser and (str(root) not in saved.urls or not os.environ.get("CAIRN_TOKEN"))


def add(
    names: Sequence[str],
    url: str,
    scope: str,
    oauth: bool,
    hook: bool,
    dry_run: bool,
    as_json: bool,
    propose: bool | None = None,
    by_browser: bool = False,
) -> None:
    root, edits, saved = project_root(), _Edits(), Saved.load()
    clients = list(dict.fromkeys(map(client_named, names))) or _installed(root)
    scope, oauth = scope_path(find_scope(scope)), oauth or _keeps_oauth(root, saved)
    url, notes = server_choice.choose_url(url, root, saved)
    token = find_token(url)
    must_ask = not (token or dry_run) and sys.stdin.isatty()
    if (by_browser and not dry_run) or (must_ask and oauth and hook):
        token = sign_in(url)
    elif must_ask and not oauth:
        token = getpass.getpass(f"Token for {url} (not shown): ").strip()
    notes += _verify(url, token, scope)

    if scope:
        edits[root / BINDING].merge(["scope"], scope)
    else:
        notes.append("This repository has no scope, so agents read all of yours. To set one, add --scope PATH.")
    if propose:
        edits[root / BINDING].remove(["propose"])
    elif propose is not None:
        edits[root / BINDING].merge(["propose"], False)
    for client in clients:
        for path in client.server_files(root):
            entries.add_server(client, edits[path], url, "" if path == client.user_file else scope, oauth)
        (installed_hooks.add if hook else installed_hooks.remove)(client, edits[root / client.hook_file])

    if not dry_run:
        edits.save()
        if hook and installed_hooks.needs_launcher():
            installed_hooks.write_launcher()
            notes.append(f"`cairn` is not on your PATH, so your hooks run it by {installed_hooks.launcher_path()}.")
        saved.url = saved.urls[str(root)] = url
        saved.clients[str(root)] = sorted({*saved.clients.get(str(root), []), *(client.name for client in clients)})
        if token and token == read_sign_ins().get(url, {}).get("access_token"):
            saved.tokens.pop(url, None)
            notes.append("The `cairn` command and the hooks are signed in. The portal's Connections page can end that.")
        elif token:
            saved.tokens[url] = token
            notes.append(f"The `cairn` command and the hooks use the token that is now saved in {saved_path()}.")
        saved.save()
    if not oauth:
        where = "Keep it in" if os.environ.get("CAIRN_TOKEN") else "It is not set: export it in"
        notes.append(f"Your agents read the token from CAIRN_TOKEN. {where} your shell's profile.")
    notes += [client.next_step for client in clients if client.next_step]
    _report(edits, clients, notes, dry_run, as_json)


def _is_connected(client: Client, root: Path) -> bool:
    try:
        return entries.read_entry(client, root / client.server_file) is not None
    except BadFile:
        return True


def remove(names: Sequence[str], dry_run: bool, as_json: bool) -> None:
    root, edits, saved = project_root(), _Edits(), Saved.load()
    clients = list(dict.fromkeys(map(client_named, names))) or list(CLIENTS.values())
    saved.clients.pop(str(root), None)
    used_elsewhere = {name for used in saved.clients.values() for name in used}
    for client in clients:
        for path in client.server_files(root):
            if path != client.user_file or client.name not in used_elsewhere:
                entries.remove_server(client, edits[path])
        installed_hooks.remove(client, edits[root / client.hook_file])

    if left := [name for name, client in CLIENTS.items() if client not in clients and _is_connected(client, root)]:
        saved.clients[str(root)] = left
    else:
        edits[root / BINDING].remove(["scope"])
        edits[root / BINDING].remove(["propose"])
        if (url := saved.urls.pop(str(root), "")) not in saved.urls.values():
            saved.tokens.pop(url, None)
            if not dry_run:
                rule_copy.erase(account_of(url))
                sign_out(url)
                if not saved.urls:
                    installed_hooks.launcher_path().unlink(missing_ok=True)
            saved.url = next(reversed(saved.urls.values()), "")
    notes = []
    if not dry_run:
        notes = skills.remove_all_but_for(left)
        edits.save()
        if saved != Saved.load():
            saved.save()
    _report(edits, clients, notes, dry_run, as_json)
