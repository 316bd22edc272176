import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_cli.agents import entries, installed_hooks, jsonc
from cairn_cli.agents.clients import CLIENTS
from cairn_cli.agents.config_files import open_config
from cairn_cli.hooks.client_formats import HOOKS
from tests.support.instance import environment
from tests.support.workplace import write_files

URL = "https://cairn.example.com/mcp"
THEIRS = {
    ".vscode/mcp.json": '{\r\n\t// ours\r\n\t"servers": {\r\n\t\t"db": {"url": "http://a//b"}, // why\r\n\t},\r\n}\r\n',
    ".claude/settings.json": '{\n  "hooks": {\n    "SessionStart": [\n      {"hooks": [{"type": "command", "command": "make"}]}\n    ]\n  }\n}\n',
    ".gemini/settings.json": '{\n    "theme": "dark" /* é */\n}',
}
CODEX = '# mine\nmodel = "m"  # why\n\n[mcp_servers.db]\ncommand = "db"\n'


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in paths}


async def test_connect_merges_repeats_and_removes_without_a_trace(work, team):
    work.write(THEIRS)
    write_files(work.home, {".codex/config.toml": CODEX})
    assert len((await work.json("connect", *CLIENTS, "--dry-run"))["changed"]) == 11
    assert files_in(work.repo) == THEIRS and files_in(work.home) == {".codex/config.toml": CODEX}

    await work.json("connect", *CLIENTS)
    assert (await work.json("connect", *CLIENTS))["changed"] == []
    assert json.loads(work.read(".mcp.json"))["mcpServers"]["cairn"] == {
        "type": "http",
        "url": team.writer.mcp_url,
        "headers": {"Authorization": "Bearer ${CAIRN_TOKEN}", "Cairn-Scope": team.scope},
    }
    assert "// why" in work.read(".vscode/mcp.json") and "${env:CAIRN_TOKEN}" in work.read(".vscode/mcp.json")
    assert tomllib.loads(work.read(".codex/config.toml"))["mcp_servers"]["cairn"]["http_headers"] == {
        "Cairn-Scope": team.scope
    }
    assert json.loads(work.read(".cursor/hooks.json"))["hooks"]["sessionStart"][0]["command"].endswith("--hook cursor")
    (holder,) = [name for name, text in files_in(work.repo.parent).items() if team.writer.token in text]
    saved = work.repo.parent / holder
    assert holder.startswith("home/") and saved.stat().st_mode & 0o077 == 0
    assert saved.with_name(".gitignore").read_text() == "*\n"

    assert team.scope in (await work.run("check", url=None, token=None)).out
    other_url = team.writer.mcp_url.replace("127.0.0.1", "localhost")
    assert "No token is set" in (await work.run("check", url=other_url, token=None, status=1)).err

    await work.run("connect", "--remove")
    assert files_in(work.repo) == THEIRS and files_in(work.home)[".codex/config.toml"] == CODEX
    assert team.writer.token not in saved.read_text()


async def test_a_broken_file_or_a_wrong_scope_changes_nothing(work, team):
    work.write(broken := {".cursor/mcp.json": '{"mcpServers": {\n oops'})
    ran = await work.run("connect", "claude", "cursor", status=1)
    assert ".cursor/mcp.json" in ran.err and "line 2" in ran.err
    assert team.scope in (await work.run("connect", "claude", "--scope", team.org / "wbe", status=1)).err
    assert "claude-code" in (await work.run("connect", "emacs", status=2)).err
    assert files_in(work.repo) == broken and not files_in(work.home)


async def test_doctor_names_each_fault_and_its_fix(work, team, cairn):
    async def faults(status=1, **options):
        checks = (await work.json("doctor", status=status, **options))["checks"]
        return {check["check"]: check["message"] for check in checks if check["state"] == "fault"}

    await work.json("connect", "claude-code", "codex")
    assert await faults(status=0) == {}
    assert "token create" in (await faults(token="wrong"))["token"]
    assert team.scope in (await faults(scope=team.org / "wbe"))["scope"]
    found = await faults(url=f"{cairn.portal_url}/mcp")
    assert "does not answer as Cairn" in found["url"] and "cairn connect codex" in found["codex"]
    work.write({".mcp.json": work.read(".mcp.json").replace("${CAIRN_TOKEN}", "pasted")})
    found = await faults(token=None)
    assert "holds a token" in found["claude-code"] and "CAIRN_TOKEN" in found["codex"]


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "m"\n',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\nx = 1\n[mcp_servers.web]\ncommand = "web"',
        '[mcp_servers.cairn]\r\nurl = "old"\r\ntool_timeout_sec = 9\r\n[mcp_servers.cairn.http_headers]\r\nX = "1"\r\n',
    ],
)
def test_any_toml_layout_keeps_its_meaning(tmp_path, text):
    write_files(tmp_path, {"config.toml": text})
    file = open_config(tmp_path / "config.toml")
    entries.add_server(CLIENTS["codex"], file, URL, "acme", oauth=False)
    expected = tomllib.loads(text)
    entry = expected["mcp_servers"].setdefault("cairn", {})
    entry |= {"url": URL, "bearer_token_env_var": "CAIRN_TOKEN"}
    entry.setdefault("http_headers", {})["Cairn-Scope"] = "acme"
    assert tomllib.loads(file.text) == expected


@pytest.mark.parametrize("name", ["tickets", "cairn"])
def test_a_comment_stays_above_its_table(tmp_path, name):
    theirs = '# Folders that I trust\n[projects."/srv/shop"]\ntrust_level = "trusted"\n'
    write_files(tmp_path, {"config.toml": f'[mcp_servers.{name}]\nurl = "old"\n\n{theirs}'})
    file = open_config(tmp_path / "config.toml")
    entries.add_server(CLIENTS["codex"], file, URL, "acme", oauth=False)
    assert theirs in file.text and URL in file.text
    entries.remove_server(CLIENTS["codex"], file)
    assert theirs in file.text and URL not in file.text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_no_entry_lands_inside_a_comment(tmp_path, line_end):
    write_files(tmp_path, {"mcp.json": line_end.join(["{", '  "servers": {', '    "db": {} // ours', "  }", "}", ""])})
    file = open_config(tmp_path / "mcp.json")
    entries.add_server(CLIENTS["vscode"], file, URL, "", oauth=False)
    assert jsonc.loads(file.text)["servers"]["cairn"]["url"] == URL and f"// ours{line_end}" in file.text
    entries.remove_server(CLIENTS["vscode"], file)
    assert file.text == file.before


async def test_connect_upgrades_version_1s_setup_and_keeps_its_line(work):
    old = {"hooks": [{"type": "command", "command": "cairn brief --hook claude-code --timeout 3"}]}
    work.write({".claude/settings.json": json.dumps({"hooks": {"SessionStart": [old]}})})
    checks = (await work.json("doctor", status=int(not shutil.which("cairn"))))["checks"]
    assert any("no hook for: prompt, before, file" in check["message"] for check in checks)
    await work.json("connect", "claude-code", "gemini", "--no-propose")
    hooks = json.loads(work.read(".claude/settings.json"))["hooks"]
    assert {event: len(found) for event, found in hooks.items()} == dict.fromkeys(
        (event for _, event, _ in HOOKS["claude-code"]), 1
    )
    assert hooks["SessionStart"][0]["hooks"][0]["command"].endswith(" brief --hook claude-code --timeout 3")
    assert (await work.json("connect", "claude-code"))["changed"] == []
    assert tomllib.loads(work.read(".cairn.toml"))["propose"] is False

    async def warnings():
        return {check["check"] for check in (await work.json("doctor"))["checks"] if check["state"] != "ok"} - {"model"}

    work.write({".vscode/settings.json": "{}"})
    assert await warnings() == {"gemini", "vscode"}
    write_files(work.home, {".gemini/trustedFolders.json": json.dumps({str(work.repo / "src"): "TRUST_PARENT"})})
    await work.json("connect", "vscode")
    assert await warnings() == set()


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("uv run cairn {}", None),
        ("CAIRN_HOOK_TIMEOUT=3 uvx --from cairn-client cairn {}", None),
        ('"$CLAUDE_PROJECT_DIR"/.venv/bin/cairn {} 2>/dev/null', None),
        ("bash -lc 'cd tools && poetry run python -m cairn_cli {}'", None),
        ("/home/wren/.venv/bin/python -m cairn_cli {}", "cairn {}"),
        ("'/home/wren/my tools/cairn' {}", "cairn {}"),
    ],
)
def test_the_last_releases_hooks_are_upgraded_in_their_wrapper(tmp_path, monkeypatch, theirs, ours):
    def group(arguments, end="", **more):
        return [more | {"hooks": [{"type": "command", "command": theirs.format(arguments) + end}]}]

    monkeypatch.setattr(installed_hooks, "needs_launcher", lambda: False)
    before = {
        "SessionStart": group("brief --timeout 3 --hook claude-code"),
        "PreToolUse": group("hook claude-code file", " || true", matcher="Read|mcp__cairn__memory_create"),
    }
    write_files(tmp_path, {"settings.json": json.dumps({"hooks": before})})
    file, client, line = open_config(tmp_path / "settings.json"), CLIENTS["claude-code"], (ours or theirs).format
    for _ in range(2):
        installed_hooks.add(client, file)
        found = {
            event: (group.get("matcher", ""), group["hooks"][0]["command"])
            for event, (group,) in file.get(["hooks"]).items()
        }
        assert found.pop("SessionStart") == ("", line("brief --timeout 3 --hook claude-code"))
        assert found == {
            event: (matcher, line(f"hook claude-code {moment}") + " || true")
            for moment, event, matcher in HOOKS["claude-code"][1:]
        }
    installed_hooks.remove(client, file)
    assert file.is_blank


async def test_hooks_run_where_cairn_is_not_on_the_path_and_name_no_path_of_this_machine(work, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    await work.json("connect", *CLIENTS)
    assert not any(sys.prefix in text or str(work.home) in text for text in files_in(work.repo).values())
    line = json.loads(work.read(".cursor/hooks.json"))["hooks"]["sessionStart"][0]["command"]
    ran = await asyncio.to_thread(
        subprocess.run,
        line,
        shell=True,
        cwd=work.repo,
        input=b"{}",
        capture_output=True,
        env=environment(hook_timeout=60),
    )
    assert b"UNTRUSTED DATA" in ran.stdout
    checks = (await work.json("doctor"))["checks"]
    assert any(check["check"] == "cursor" and "no text for a subagent" in check["message"] for check in checks)


async def test_a_misspelt_binding_is_named(work, team):
    for text, key in ((f'Scope = "{team.scope}"', "Scope"), (f'[cairn]\nscope = "{team.scope}"', "cairn")):
        work.write({".cairn.toml": text})
        assert f"'{key}' and no `scope`" in (await work.run("search", "vans", status=1)).err
    await work.json("connect", "claude-code")
    await work.run("search", "vans")


async def test_a_proxy_that_cannot_be_used_is_named(work, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"https://wren:hunter2@127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "other.invalid")
        said = (await work.run("search", "vans", url="https://cairn.invalid/mcp", status=1)).err
    assert "Set an http:// one" in said and "hunter2" not in said


async def test_a_teammate_is_shown_the_clones_server_and_asked(work, team):
    await work.json("connect", "claude-code")
    committed = files_in(work.repo)
    shutil.rmtree(work.home / ".config")
    for answer in ("", "n\n", "\n"):
        ran = await work.typing(answer, "connect", "claude-code", url=None, status=1)
        assert team.writer.mcp_url in ran.err and not files_in(work.home)
    assert "No server is set" in (await work.run("search", "x", url=None, status=1)).err
    await work.typing("y\n", "connect", "claude-code", url=None)
    assert files_in(work.repo) == committed
    assert team.scope in (await work.run("brief", url=None, token=None)).out

    work.write({".mcp.json": work.read(".mcp.json").replace(team.writer.mcp_url, "http://127.0.0.1:1/mcp")})
    await work.run("connect", "claude-code", url=None)
    assert files_in(work.repo) == committed


async def test_a_browser_sign_in_serves_the_commands_and_renews_itself(work, team, org, cairn, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    process = await work.start("connect", "claude-code", "--oauth", "--sign-in", "--scope", team.scope, token=None)
    await process.stderr.readline()
    page, person = (await process.stderr.readline()).decode().strip(), await org.browser("wren")
    consent = {"csrf_token": person.csrf_token, "decision": "allow"}
    back = (await person.http.post(page, data=consent, follow_redirects=False)).headers["Location"]
    assert (await cairn.http.get(back.replace("state=", "state=x"))).status_code == 404
    await cairn.http.get(back)
    assert await process.wait() == 0

    path = work.home / ".config/cairn/client/sign-ins.json"
    (first,) = json.loads(path.read_text()).values()
    assert path.stat().st_mode & 0o077 == 0
    path.write_text(json.dumps({team.writer.mcp_url: first | {"refresh_at": 0}}))
    assert team.scope in (await work.run("brief", "--hook", "claude-code", url=None, token=None)).out
    (second,) = json.loads(path.read_text()).values()
    assert second["refresh_token"] != first["refresh_token"]
    assert (await work.json("connect", "claude-code", token=None))["changed"] == []
    await work.run("connect", "--remove", token=None)
    assert (await cairn.agent(second["access_token"]).post("tools/list")).status_code == 401


TEXTS = st.text('ab/*,:"\\{}[] é', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXTS, v, max_size=3),
    max_leaves=6,
)


@settings(deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(TEXTS, VALUES, max_size=3),
    VALUES,
    st.sampled_from([None, 2]),
    st.sampled_from(["\n", " // c,}\r\n", ' /* " */\n']),
)
def test_json_edits_change_one_key_and_no_comment(fields, value, indent, line_end):
    text = json.dumps(fields, indent=indent).replace("\n", line_end)
    added = jsonc.add(text, [], "new", value)
    assert jsonc.loads(added) == fields | {"new": value}
    assert jsonc.remove(added, ["new"]) == text
    for key in fields:
        assert jsonc.loads(jsonc.remove(text, [key])) == {k: v for k, v in fields.items() if k != key}
