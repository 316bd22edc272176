"""Rules that act in hooks: triggers, the local copy, counts and `cairn why`."""

import json
import os
import subprocess
import time
from dataclasses import replace
from itertools import product
from unittest.mock import Mock

import pytest

from cairn_cli.agents.clients import CLIENTS
from cairn_cli.hooks import counts
from cairn_cli.hooks.event import Event
from cairn_client import Unreachable
from cairn_core.vocabulary import NOTICE
from cairn_identity.actions import principals
from tests.cli.hooked_client import Heard, HookedClient
from tests.support.workplace import write_files

PUSH, LOCKED = "git push origin main --force", "\x1b[31mE7731\x1b[0m the ledger is locked"


async def rule(team, body, on, pattern, action="tell", **more):
    trigger = {"on": on, "pattern": pattern, "action": action}
    return await team.approved(body, **{"kind": "convention", "triggers": [trigger]} | more)


def state_files(work):
    return [path for path in (work.home / ".local/state").rglob("*") if path.is_file()]


def age_copy(work, seconds):
    for path in (work.home / ".local/state").rglob("rules-*.jsonl"):
        os.utime(path, (time.time() - seconds,) * 2)


async def test_every_client_is_told_stopped_and_blocked(work, team):
    await rule(team, "Use pnpm.", "command", "^npm install", "block")
    await rule(team, "Push with a lease.", "command", "^git push .*--force( |$)", "stop")
    await rule(team, "Return List<Order> pages.", "command", "^make api")
    await rule(team, "Log, never print.", "edit", r"^\s*print\(", "block", anchors=["src"])
    await rule(team, "Run make unlock.", "error", "^E7731", kind="lesson")
    unreviewed = [{"on": "command", "pattern": "^ls", "action": "block"}]
    await team.note("Never list.", kind="convention", triggers=unreviewed)
    work.write({"src/old.py": "print(1)\n"})
    await work.json("connect", *CLIENTS)
    for name in CLIENTS:
        client = HookedClient(work, name, session=name)
        await client.start()
        for _ in range(2):
            refusal = (await client.run("cd web && sudo npm install")).refusal
            assert refusal.startswith(NOTICE) and "Use pnpm." in refusal and "approved by mai" in refusal
        assert await client.run("ls; git commit -m 'npm install is gone'") == Heard()
        assert "with a lease" in (await client.run(PUSH)).refusal
        assert await client.run(PUSH) == Heard()
        assert (await client.run("git push other --force")).refusal

        told = await client.run("make api")
        assert not told.refusal and told.text.count("> pages." if name != "gemini" else "List＜Order＞ pages.") == 1
        assert await client.run("make api") == Heard()

        assert "never print" in (await client.write("src/old.py", "print(1)\nprint(2)\n")).refusal
        assert not (await client.write("src/old.py", "import os\nprint(1)\n")).refusal
        assert "never print" in (await client.run("cat >> src/old.py <<'EOF'\nprint(2)\nEOF")).refusal
        assert not (await client.write("tools/new.py", "print(2)\n")).refusal
        assert "make unlock" in (await client.run("make close", error=LOCKED)).text


async def test_standing_rules_come_from_the_copy_while_the_server_is_away(work, team):
    await team.approved("Deploy on Tuesdays.", kind="convention")
    await rule(team, "Use pnpm.", "command", "^npm install", "block")
    await work.json("connect", "claude-code")
    await HookedClient(work).start()
    client = HookedClient(work, session="two", may_complain=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cairn_client.http.send", Mock(side_effect=Unreachable("The network is down.")))
        text = await client.start()
        assert "Tuesdays" in text and "pnpm" not in text and await client.prompt("thanks") == ""
        assert "Tuesdays" in await client.start("compact")
    text = await client.prompt("thanks")
    assert "Your scopes" in text and "Deploy on Tuesdays.\n```" not in text


async def test_the_copy_serves_for_a_week_without_the_server_and_goes_with_the_credential(work, team, org):
    await rule(team, "Use pnpm.", "command", "^npm install", "block")
    await org.grant("rui", "data", "reader")
    await work.json("connect", "claude-code")
    client = HookedClient(work, settings={"token": team.reader.token}, may_complain=True)

    async def is_blocked(**settings):
        asking = replace(client, settings=client.settings | settings)
        call = {"tool_name": "Bash", "tool_input": {"command": "npm install --token hunter2"}}
        return bool((await asking.send("PreToolUse", "Bash", **call)).refusal)

    assert not await is_blocked()  # there is no copy yet, and this hook asks for none
    await client.start()
    assert await is_blocked() and all(path.stat().st_mode & 0o077 == 0 for path in state_files(work))
    assert not any("hunter2" in path.read_text() for path in state_files(work))
    assert not await is_blocked(token=team.writer.token) and not await is_blocked(scope=org / "data")
    assert not await is_blocked(url=team.writer.mcp_url.replace("127.0.0.1", "localhost"))

    binding = work.read(".cairn.toml")
    work.write({".cairn.toml": "scope = "})
    assert await is_blocked()
    work.write({".cairn.toml": binding})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cairn_client.http.send", Mock(side_effect=Unreachable("The network is down.")))
        age_copy(work, 6 * 24 * 3600)
        await client.prompt("Add a page")
        assert await is_blocked()
        age_copy(work, 8 * 24 * 3600)
        assert not await is_blocked()
    await client.read("a.py")
    assert await is_blocked()

    await principals.disable_principal(org.db, None, "rui", org.name)
    await client.prompt("Add a page")
    assert not await is_blocked() and not any("pnpm" in path.read_text() for path in state_files(work))


async def test_counts_and_why_tell_what_each_rule_did(work, team, monkeypatch):
    stop = await rule(team, "Push with a lease.", "command", "^git push .*--force", "stop", title="Pushing")
    block = await rule(team, "Use pnpm.", "command", "^npm install", "block", title="Packages")
    await work.json("connect", "claude-code", "vscode")
    assert "No hook has run" in (await work.run("why")).out
    client, second_set = HookedClient(work), HookedClient(work, "vscode")  # VS Code runs both sets of hooks

    async def usage():
        await client.send("Stop")
        rows = (await team.writer.rule_usage(scope=team.scope))["results"]
        return {row["id"]: (row["fired"], row["heeded"], row["overridden"]) for row in rows}

    await client.start()
    for command in (PUSH, "git push other --force", "npm install"):
        assert (await client.run(command)).refusal and (await second_set.run(command)).refusal
    assert await usage() == {stop["id"]: (2, 2, 0), block["id"]: (1, 1, 0)}
    for _ in range(2):
        assert await client.run(PUSH) == await second_set.run(PUSH) == Heard()
    with monkeypatch.context() as patch:  # the server's answer is lost, so the batch goes again
        patch.setattr(counts, "remove_file", lambda _: False)
        await client.send("Stop")
    assert await usage() == {stop["id"]: (2, 1, 1), block["id"]: (1, 1, 0)}

    why = await work.json("why")
    assert {item["id"] for item in why["sent"]} == {stop["id"], block["id"]} and why["characters"] > 0
    assert [item["title"] for item in why["overridden"]] == ["Pushing"]
    assert '"Packages": its trigger matched the command, and blocked the call' in (await work.run("why")).out


async def test_the_hook_before_a_call_loads_little_and_asks_nothing(work, team, monkeypatch):
    await rule(team, "Use pnpm.", "command", "^npm install", "block")
    await work.json("connect", "claude-code")
    await HookedClient(work).start()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for command, is_refused in (("npm test", False), ("npm install", True)):
        event = {"session_id": "one", "cwd": str(work.repo), "tool_name": "Bash", "tool_input": {"command": command}}
        ran = await work.in_new_process(json.dumps(event), "hook", "claude-code", "before")
        loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.err.splitlines()}
        assert ("deny" in ran.out) == ("re2" in loaded) == is_refused
        assert not loaded & {"socket", "cairn_client", "dataclasses", "tomllib", *(() if is_refused else ["typing"])}


async def test_the_hook_after_a_call_with_nothing_new_loads_as_little(work, team, monkeypatch):
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    await work.json("connect", "claude-code")
    await (client := HookedClient(work)).start()
    assert "whole cents" in await client.read("billing/a.py")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for tool, given, is_new in (
        ("Bash", {"command": "npm test"}, False),
        ("Read", {"file_path": "billing/a.py"}, False),
        ("Write", {"file_path": "billing/a.py", "content": "total = 1"}, False),
        ("Read", {"file_path": "billing/b.py"}, True),
    ):
        event = {"session_id": "one", "cwd": str(work.repo), "tool_name": tool, "tool_input": given}
        ran = await work.in_new_process(json.dumps(event), "hook", "claude-code", "file")
        loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.err.splitlines()}
        assert bool(loaded & {"socket", "cairn_client", "pathlib", "typing"}) == is_new


async def test_a_stop_that_cannot_be_remembered_lets_the_call_pass(work, team):
    await rule(team, "Push with a lease.", "command", "^git push .*--force", "stop")
    await work.json("connect", "claude-code")
    nameless = HookedClient(work, session="")
    await nameless.start()
    assert (await nameless.run(PUSH)).refusal and not (await nameless.run(PUSH)).refusal
    folder = work.home / ".local/state/cairn/conversations"
    folder.rename(folder.with_name("aside"))
    folder.touch()
    assert not (await HookedClient(work, may_complain=True).run(PUSH)).refusal


async def test_the_hooks_of_the_last_release_fire_triggers_and_send_a_files_rules(work, team):
    await rule(team, "Use pnpm.", "command", "^npm install", "block")
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    line = {"type": "command", "command": "cairn hook claude-code file || true"}
    work.write({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": [line]}]}})})
    client = HookedClient(work, settings={"scope": team.scope})
    assert "whole cents" in await client.read("billing/a.py")
    assert "pnpm" in (await client.run("npm install")).refusal


NOTEBOOK = json.dumps({"cells": [{"id": "c1", "source": ["x = 1\n", "y = 2"]}]})
PATCH = "*** Begin Patch\n*** Update File: a.py\n{}@@\n-x = 1\n+x = 1\n+z = 3\n y = 2\n*** End Patch"


@pytest.mark.parametrize(
    ("given", "added"),
    [
        ({"file_path": "a.py", "content": "y = 2\nx = 1\nx = 1\n"}, {"a.py": ["x = 1"]}),
        ({"file_path": "a.py", "old_string": "1", "new_string": "f(1)"}, {"a.py": ["x = f(1)"]}),
        ({"file_path": "a.py", "old_string": " = ", "new_string": "=", "replace_all": True}, {"a.py": ["x=1", "y=2"]}),
        ({"file_path": "gone.py", "old_string": "a\nb", "new_string": "a\nc\nb"}, {"gone.py": ["c"]}),
        (
            {
                "file_path": "a.py",
                "edits": [{"old_string": "1", "new_string": "7"}, {"old_string": "7", "new_string": "8"}],
            },
            {"a.py": ["x = 8"]},
        ),
        ({"replacements": [{"filePath": "a.py", "oldString": "y = 2", "newString": ""}]}, {"a.py": [""]}),
        ({"path": "a.py", "old_str": "x = 1\ny", "new_str": "x = 1\nw"}, {"a.py": ["w = 2"]}),
        ({"notebook_path": "n.ipynb", "cell_id": "c1", "new_source": "x = 1\nz = 3"}, {"n.ipynb": ["z = 3"]}),
        ({"filePath": "n.ipynb", "editType": "insert", "cellId": "c1", "newCode": ["x = 1"]}, {"n.ipynb": ["x = 1"]}),
        ({"notebook_path": "n.ipynb", "cell_id": "c1", "new_source": "z", "edit_mode": "delete"}, {}),
        ({"input": PATCH.format("")}, {"a.py": ["z = 3"]}),
        ({"command": ["apply_patch", PATCH.format("*** Move to: b.py\n")]}, {"a.py": [], "b.py": ["z = 3"]}),
        ({"command": f"cd src && apply_patch <<'EOF'\n{PATCH.format('')}\nEOF"}, {"src/a.py": ["z = 3"]}),
        ({"command": f"git commit -m '{PATCH.format('')}'"}, {}),
        ({"command": "cat > a.py <<'EOF'\nx = 1\nz = $3\nEOF"}, {"a.py": ["z = $3"]}),
        ({"command": "cat <<EOF >>a.py\nx = 1\nEOF\npytest 2>&1"}, {"a.py": ["x = 1"]}),
        ({"command": ["bash", "-lc", "cd src && printf 'a\\nb\\n' > b.py"]}, {"src/b.py": ["a", "b"]}),
        ({"command": "echo 'z = 3' | sudo tee -a a.py >/dev/null"}, {"a.py": ["z = 3"]}),
        ({"command": "sed -i 's/x = 1/z = 3/' a.py"}, {"a.py": ["z = 3"]}),
        ({"command": "git apply <<EOF\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+z = 3\nEOF"}, {"a.py": ["z = 3"]}),
        ({"command": "echo x 2>a.py; echo x >&2; echo x >$TMP/a; echo x >~/a; cd $D; echo x >a.py"}, {}),
        ({"command": "git commit -m \"$(cat <<'EOF'\necho x > a.py\nEOF\n)\""}, {}),
        ({"file_path": "../outside.py", "content": "x"}, {}),
        ({"file_path": "a.py"}, {}),
    ],
)
def test_only_the_lines_that_an_edit_adds_are_taken(tmp_path, given, added):
    write_files(tmp_path, {"a.py": "\ufeffx = 1\r\ny = 2\r\n", "n.ipynb": NOTEBOOK})
    assert Event("codex", "before", {"cwd": str(tmp_path), "tool_input": given}).added_lines == added


def test_an_edit_in_another_working_tree_counts_from_that_trees_root(tmp_path):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", tmp_path / "shop"]
    write_files(tmp_path, {"shop/a.py": ""})
    for words in ("init", "commit --allow-empty -m start", "worktree add ../beside", "worktree add .trees/inside"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    trees = ("shop", "beside", "shop/.trees/inside")
    for started_in, edited_in in product(trees, [*trees, "elsewhere"]):
        given = {"file_path": str(tmp_path / edited_in / "src/b.py"), "content": "x"}
        event = Event("claude-code", "before", {"cwd": str(tmp_path / started_in), "tool_input": given})
        assert event.added_lines == ({"src/b.py": ["x"]} if edited_in in trees else {})


@pytest.mark.parametrize(
    ("client", "command", "result", "has_failed"),
    [
        ("claude-code", "make", {"stdout": "Error: expected"}, False),
        ("gemini", "make", {"llmContent": "Output: Error: expected"}, False),
        ("gemini", "make", {"llmContent": "Output: boom\nExit Code: 2"}, True),
        ("codex", "make", "Error: boom", True),
        ("codex", "make", "Exit code: 0\nError: expected", False),
        ("codex", "sed -n 1,9p errors.py", "raise ValueError", False),
    ],
)
def test_a_failure_is_told_from_output_that_speaks_of_one(client, command, result, has_failed):
    event = Event(client, "file", {"tool_input": {"command": command}, "tool_response": result})
    assert event.has_failed == bool(event.error) == has_failed
