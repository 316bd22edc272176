"""`cairn doctor`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from cairn_cli.agents import entries, gemini_trust, installed_hooks, server_choice
from cairn_cli.agents.clients import CLIENTS, Client
from cairn_cli.agents.config_files import open_config
from cairn_cli.hooks import rule_copy
from cairn_cli.hooks.place import Place, account_of
from cairn_cli.output import Json, counted, one_line, print_json
from cairn_client import http
from cairn_client.configuration import find_scope, find_token, find_url
from cairn_client.files import BadFile, project_root, shown
from cairn_client.transport import Server
from cairn_core.errors import CairnError, InvalidDestination, SetupError, Unauthenticated
from cairn_core.scopes import scope_path


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "fault"]
    message: str  # with the fix, unless all is well


def _brief(brief: Json) -> Finding:
    if not (count := brief.get("rules_omitted", 0)):
        shown_rules = counted(sum("body" in hit for hit in brief["results"]), "standing rule")
        return Finding("brief", "ok", f"{shown_rules}, and none left out")
    rules = counted(count, "standing rule")
    return Finding("brief", "warning", f"{rules} did not fit in the brief. Hooks send a rule when the work matches it.")


def _rules(server: Server, scope: str) -> Finding:
    place = Place(str(project_root()), scope, account_of(server.url))
    try:
        rule_copy.renew(server, place)
    except OSError as failure:
        return Finding("rules", "fault", f"No trigger can act. {failure.filename}: {failure.strerror}.")
    except (SetupError, CairnError) as error:
        return Finding("rules", "warning", f"The hooks' copy of the rules was not renewed. {error}")
    copy = rule_copy.RuleCopy(place.rules_path)
    triggers = counted(sum(map(len, copy.triggers.values())), "trigger")
    return Finding("rules", "ok", f"{counted(len(copy.rules), 'rule')} with {triggers}, in the hooks' own copy")


def _readiness(url: str) -> Iterator[Finding]:
    """Asks /readyz, the only check that sees a full disk. A proxy may not route it, so no answer is no fault."""
    with suppress(SetupError):
        reply = http.send(f"{url.removesuffix('/mcp')}/readyz", None, {})
        if reply.status == 503:
            yield Finding("server", "fault", reply.body.decode(errors="replace").partition("\n")[0][:200])


def _scope_and_model(server: Server, scope: str) -> Iterator[Finding]:
    try:
        brief = server.call("memory_brief", scope=scope)
    except InvalidDestination as error:
        yield Finding("scope", "fault", f"{scope}: {error} Bind one with `cairn connect --scope PATH`.")
        scope = ""
    else:
        if scope:
            role = next((known["role"] for known in brief["scopes"] if known["path"] == scope_path(scope)), "reader")
            yield Finding("scope", "ok", f"{scope}, as {role}")
        else:
            yield Finding(
                "scope", "warning", "None is set, so agents read all of yours. Run `cairn connect --scope PATH`."
            )
        yield from (_brief(brief), _rules(server, scope))
    found = server.call("memory_search", query="how we work", scope=scope, limit=1)
    if reason := found.get("degraded"):
        fix = "If it lasts, the operator should check `cairn admin status`, CAIRN_EMBEDDER and the embedder's log."
        is_harmless = found["mode"] == "hybrid" or "CAIRN_EMBEDDER=none" in reason  # catching up, or off on purpose
        yield Finding("model", "warning" if is_harmless else "fault", f"{reason.rstrip('.')}. {fix}")
    else:
        yield Finding("model", "ok", f"search runs in {found['mode']} mode")
    if server.call("doctor_advice", scope=scope)["wants_multilingual"]:
        fix = "The operator can set CAIRN_EMBEDDER_MODEL=multilingual."
        yield Finding("language", "warning", f"Much of the text is not English, and the model is. {fix}")


def _server(url: str, scope: str) -> Iterator[Finding]:
    try:
        server = Server(url, find_token(url))
    except SetupError as error:
        yield Finding("token", "fault", str(error))
        return
    try:
        server.call("memory_list", limit=1)
        yield from (Finding("url", "ok", url), Finding("token", "ok", "accepted"))
        yield from _readiness(url)
        yield from _scope_and_model(server, scope)
    except Unauthenticated as error:
        yield from (Finding("url", "ok", url), Finding("token", "fault", str(error)))
    except (SetupError, CairnError) as error:
        yield Finding("url", "fault", str(error))


def _faults_of_entry(client: Client, path: Path, entry: entries.Entry, url: str, scope: str) -> Iterator[str]:
    again = f"Run `cairn connect {client.name}`."
    if url and entry.url.rstrip("/") != url:
        yield f"{shown(path)} names {entry.url or 'no URL'}, not {url}. {again}"
    if scope and path != client.user_file and entry.scope != scope:
        yield f"{shown(path)} names the scope {entry.scope or '(none)'}, not {scope}. {again}"
    if entry.holds_token and path != client.user_file:
        yield f"{shown(path)} holds a token, and could be committed. Revoke that token. {again}"
    if entry.uses_variable and not os.environ.get("CAIRN_TOKEN"):
        yield "It reads CAIRN_TOKEN, which is not set. Export it in your shell's profile, or connect with --oauth."


def _only_vscode_reads_it(root: Path) -> bool:
    """Whether VS Code would fall back on .mcp.json, because it has no entry for Cairn of its own."""
    with suppress(BadFile):
        return (root / ".vscode").is_dir() and not entries.read_entry(CLIENTS["vscode"], root / ".vscode/mcp.json")
    return False


def _client(client: Client, url: str, scope: str) -> Iterator[Finding]:
    """Checks one client's files. Yields nothing if it has no entry for Cairn."""
    root = project_root()
    try:
        found = {path: entry for path in client.server_files(root) if (entry := entries.read_entry(client, path))}
        hook_file = open_config(root / client.hook_file)
        hooks, missing = installed_hooks.find(client, hook_file), installed_hooks.missing(client, hook_file)
    except BadFile as error:
        yield Finding(client.name, "fault", str(error))
        return
    faults = [fault for path, entry in found.items() for fault in _faults_of_entry(client, path, entry, url, scope)]
    for program in filter(None, map(installed_hooks.absent_program, hooks)):
        faults.append(f"Its hook runs {program}, which is not found. Run `cairn connect {client.name}`.")
    yield from (Finding(client.name, "fault", fault) for fault in dict.fromkeys(faults))
    if found and not faults:
        with_hooks = f", with hooks. {client.limits}".rstrip(". ") if hooks else ""
        yield Finding(client.name, "ok", ", ".join(map(shown, found)) + with_hooks)
    if hooks and missing:
        moments = ", ".join(dict.fromkeys(moment for moment, _, _ in missing))
        yield Finding(client.name, "warning", f"It has no hook for: {moments}. Run `cairn connect {client.name}`.")
    if found and client.name == "gemini" and not gemini_trust.trusts(root):
        yield Finding(client.name, "warning", client.next_step)
    if found and client.name == "claude-code" and _only_vscode_reads_it(root):
        message = "VS Code reads .mcp.json too, and may not expand its ${CAIRN_TOKEN}. Run `cairn connect vscode`."
        yield Finding("vscode", "warning", message)


def _findings(given_scope: str) -> Iterator[Finding]:
    url = scope = bound = ""
    try:
        scope = find_scope(given_scope)
        bound = scope_path(find_scope())
    except (BadFile, InvalidDestination) as error:
        yield Finding("scope", "fault", str(error))
    try:
        url = find_url()
    except SetupError as error:
        suggested = "".join(
            f" This repository names {server_choice.shown_url(u)}" for u in server_choice.suggested_urls(project_root())
        )
        yield Finding("url", "fault", f"{error}{suggested}")
    else:
        yield from _server(url, scope)
    clients = [finding for client in CLIENTS.values() for finding in _client(client, url, bound)]
    yield from clients or [Finding("clients", "warning", "None is set up here. Run `cairn connect`.")]


def run(scope: str, as_json: bool) -> int:
    findings = list(_findings(scope))
    is_well = all(finding.state != "fault" for finding in findings)
    if as_json:
        print_json({"ok": is_well, "checks": list(map(asdict, findings))})
    else:
        for finding in findings:
            print(f"{finding.state:8}{finding.check:13}{one_line(finding.message)}")
    return int(not is_well)
