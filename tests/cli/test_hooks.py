import asyncio
import json
import os
import socket
import time
from dataclasses import replace

import pytest

from cairn_cli.hooks import phrases
from cairn_cli.hooks.event import Event
from tests.cli.hooked_client import HookedClient
from tests.support.workplace import write_files

KEYS = "How often do we rotate the signing keys for webhooks?"
CORRECTION = "No, we never deploy on Fridays."


async def hook(work, moment, client="claude-code", session="one", settings=None, run=None, **fields):
    """The text that the agent gets."""
    arguments = ("brief", "--hook", client) if moment == "start" else ("hook", client, moment)
    event = json.dumps({"session_id": session, "cwd": str(work.repo), **fields})
    ran = await (run or work.typing)(event, *arguments, **{"scope": work.team.scope} | (settings or {}))
    assert ran.err == ""
    output = json.loads(ran.out or "{}")
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def reading(path):
    return {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": str(path)}}


async def test_nothing_is_sent_twice_until_the_conversation_is_compacted(work, team, cairn):
    await team.approved("Deploy the shop on Tuesdays only.", kind="convention")
    await team.approved("We rotate the signing keys for webhooks every 45 days.")
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    await team.maintainers_agent.write(
        "Unreviewed words about billing.", team.scope, kind="convention", anchors=["billing"]
    )
    await cairn.embedded()
    assert "Tuesdays" in await hook(work, "start", source="startup")
    assert "Tuesdays" not in await hook(work, "prompt", prompt="On which days do we deploy the shop?")
    assert "45 days" in await hook(work, "prompt", prompt=KEYS)
    assert await hook(work, "prompt", prompt=KEYS) == await hook(work, "start", source="resume") == ""
    at_once = await asyncio.gather(
        *(hook(work, "file", run=work.in_new_process, **reading(work.repo / f"billing/{name}.py")) for name in "ab")
    )
    (rule,) = filter(None, at_once)
    assert "whole cents" in rule and "Unreviewed" not in rule
    assert "whole cents" in await hook(work, "file", agent_id="helper", **reading("billing/a.py"))

    assert "Tuesdays" in await hook(work, "start", source="compact")
    assert "45 days" in await hook(work, "prompt", prompt=KEYS)
    assert await hook(work, "compact") == ""
    text = await hook(work, "file", **reading("billing/a.py"))
    assert "Tuesdays" in text and "whole cents" in text


async def test_only_approved_text_or_ones_own_arrives_unless_the_user_lowers_the_bar(work, team, cairn):
    await team.note("We rotate the signing keys for webhooks every 45 days.")
    await cairn.embedded()
    assert "45 days" in await hook(work, "prompt", prompt=KEYS)
    reader = {"token": team.reader.token}
    text = await hook(work, "prompt", session="two", settings=reader, prompt=KEYS)
    assert "1 unreviewed note" in text and "rotate" not in text
    lowered = reader | {"hook_min_trust": "unverified"}
    assert "45 days" in await hook(work, "prompt", session="two", settings=lowered, prompt=KEYS)
    assert await hook(work, "prompt", session="three", prompt="Write a haiku about autumn leaves") == ""


async def test_a_running_conversation_hears_of_changed_and_ended_rules_and_scopes(work, team, org):
    rule = await team.approved("# Always squash\n\nWhen you merge.", kind="convention", title="Merging")
    await work.json("connect", "claude-code")
    client = HookedClient(work)
    assert "Always squash" in await client.start()

    async def change(**fields):
        latest = (await team.writer.read(rule))["latest_revision"]
        await team.maintainer.approve(
            (await team.writer.update(id=rule["id"], expected_revision=latest, **fields))["review"]
        )

    await change(tags=["git"])
    assert await client.prompt("thanks") == ""
    await change(body="# Never squash\n\nWhen you merge.")
    assert await client.read("a.py") == ""  # the copy is not yet a minute old
    for path in work.home.rglob("rules-*.jsonl"):
        os.utime(path, (time.time() - 61,) * 2)
    assert "Never squash" in await client.read("a.py") and await client.prompt("thanks") == ""

    await team.maintainer.approve((await team.writer.retire(id=rule["id"], expected_revision=3))["review"])
    assert 'The rule "Merging" has ended' in await client.prompt("thanks")
    await org.grant("wren", "data", "writer")
    text = await client.prompt("thanks")
    assert org / "data" in text and "Merging" not in text and await client.prompt("thanks") == ""


async def test_a_subagent_gets_the_brief_and_passages_for_its_task(work, team, cairn):
    await team.approved("Deploy the shop on Tuesdays only.", kind="convention")
    await team.approved("We rotate the signing keys for webhooks every 45 days.")
    await cairn.embedded()
    await work.json("connect", "claude-code", "gemini")
    parent, gemini = HookedClient(work), HookedClient(work, "gemini", "two")
    await parent.start()
    for kind, task in (("poet", "Write a haiku about autumn leaves"), ("Explore", KEYS)):
        await parent.send("PreToolUse", "Agent", tool_name="Agent", tool_input={"subagent_type": kind, "prompt": task})
    child = replace(parent, fields={"agent_id": "a1", "agent_type": "Explore"})
    text = (await child.send("SubagentStart")).text
    assert "Tuesdays" in text and "45 days" in text and "# News" not in text and await child.read("a.py") == ""
    assert "45 days" in await parent.prompt(KEYS)

    spawn = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "generalist", "prompt": KEYS}, "timestamp": "1"}
    text = (await gemini.send("BeforeTool", "invoke_agent", **spawn)).text
    assert text.startswith(KEYS) and "Tuesdays" in text and "45 days" in text


async def test_text_that_a_client_would_drop_comes_with_the_next_call(work, team, cairn, monkeypatch):
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    await team.approved("We rotate the signing keys for webhooks every 45 days.")
    await cairn.embedded()
    await work.json("connect", "claude-code", "gemini")
    gemini, copilot = HookedClient(work, "gemini"), HookedClient(work, session="two")
    failed = {"llmContent": "No such file", "error": {"message": "No such file"}}
    assert (await gemini.call("read_file", {"file_path": "billing/a.py"}, tool_response=failed)).text == ""
    assert "whole cents" in await gemini.read("README") and await gemini.read("billing/a.py") == ""
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert await copilot.prompt(KEYS) == "" and "45 days" in await copilot.read("README")


async def test_a_timeout_turns_nothing_off_and_holds_up_no_other_call(work, team):
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {"url": f"http://127.0.0.1:{silent.getsockname()[1]}", "scope": team.scope}
        event = json.dumps({"session_id": "one", **reading("billing/a.py")})
        assert "in time" in (await work.typing(event, "hook", "codex", "file", **settings, hook_timeout=0.1)).err
        waiting = await work.start("hook", "codex", "file", **settings)
        waiting.stdin.write(event.encode())
        for _ in range(3):  # the first hook's two requests, and then this one's
            connection, _ = await asyncio.to_thread(silent.accept)
        assert "whole cents" in await hook(work, "file", "codex", **reading("README"))
        assert waiting.returncode is None
        waiting.kill()
        await waiting.wait()
        connection.close()


async def test_a_correction_comes_with_one_question_for_those_who_may_write(work, team):
    assert await hook(work, "prompt", prompt=(first := "Add a print button, and do not touch the footer")) == ""
    assert await hook(work, "prompt", "vscode", prompt=first) == ""
    assert await hook(work, "prompt", prompt=CORRECTION, settings={"hook_propose": "0"}) == ""
    work.write({".cairn.toml": "propose = false\n"})
    assert await hook(work, "prompt", prompt=CORRECTION) == ""
    work.write({".cairn.toml": ""})
    assert await hook(work, "prompt", session="two", prompt=CORRECTION, settings={"token": team.reader.token}) == ""
    question = await hook(work, "prompt", prompt="Use a link instead")
    assert "request_review" in question and team.scope in question
    assert await hook(work, "prompt", prompt=CORRECTION) == await hook(work, "end") == ""


async def test_the_project_is_found_from_a_submodule_and_from_outside(work, team, monkeypatch):
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["libs/till"])
    await work.json("connect", "claude-code")
    work.write(
        {".gitmodules": '[submodule "till"]\n\tpath = libs/till\n', "libs/till/.git": "", "libs/till/sums.py": ""}
    )
    inside = HookedClient(work, fields={"cwd": str(work.repo / "libs/till")})
    assert "whole cents" in await inside.prompt("Rename the helpers in sums.py")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(work.repo))
    outside = HookedClient(work, session="two", fields={"cwd": str(work.home)})
    assert "whole cents" in await outside.read("libs/till/sums.py")


async def test_the_start_hook_answers_a_script_that_leaves_its_input_open(work, team):
    await team.approved("Deploy on Tuesdays.", kind="convention")
    process = await work.start("brief", "--hook", "claude-code", scope=team.scope)
    assert b"Tuesdays" in await process.stdout.read() and await process.wait() == 0


@pytest.mark.parametrize("fault", ["down", "silent", "unauthorized"])
async def test_no_hook_blocks_or_fails_the_agent_and_the_brief_comes_later(work, team, fault):
    await team.approved("Deploy on Tuesdays.", kind="convention")
    event = {"prompt": CORRECTION, **reading("a.py")}
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if fault == "silent":
            ours.listen()
        settings = {"url": f"http://127.0.0.1:{ours.getsockname()[1]}", "hook_timeout": 2 if fault == "silent" else 60}
        settings = {"token": "wrong"} if fault == "unauthorized" else settings
        commands = [("brief", "--hook", "codex"), *(("hook", "codex", name) for name in ("prompt", "file"))]
        run = work.in_new_process if fault == "silent" else work.typing
        runs = [run(json.dumps(event | {"session_id": line[-1]}), *line, **settings) for line in commands]
        for ran in await asyncio.gather(*runs):
            assert ran.out == "" and ran.err.startswith("cairn: ") and ran.err.count("\n") == 1
    assert "Tuesdays" in await hook(work, "prompt", session="codex", prompt="thanks")


@pytest.mark.parametrize(
    "given", ["", "[1]", '{"prompt": 7, "cwd": "\\u0000", "tool_input": [], "session_id": "../x"}']
)
async def test_input_that_makes_no_sense_does_no_harm(work, given):
    moments = ("prompt", "before", "file", "failure", "compact", "end", "?")
    for ran in await asyncio.gather(*(work.typing(given, "hook", "codex", name) for name in moments)):
        assert ran.out == ""


async def test_a_hook_imports_little_and_no_http_unless_it_asks(work, monkeypatch):
    async def loaded_for(moment):
        event = json.dumps({"prompt": KEYS, "session_id": "one"})
        ran = await work.in_new_process(event, "hook", "claude-code", moment)
        assert "cairn: " not in ran.err
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.err.splitlines()}

    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    asking, silent = await loaded_for("prompt"), await loaded_for("file")
    assert {"httptools", "socket"} <= asking - silent
    assert not asking & {"httpx2", "http", "ssl", "dataclasses", "subprocess", "argparse", "typer"}


@pytest.mark.parametrize(
    ("tool_input", "paths"),
    [
        ({"file_path": "src/new.py", "content": "src/a.py"}, ["src/new.py"]),
        ({"filePath": "/etc/hosts"}, []),
        ({"files": ["src/a.py", "../out.py"]}, ["src/a.py"]),
        ({"replacements": [{"filePath": "src/a.py"}]}, ["src/a.py"]),
        ({"command": "TOKEN=hunter2 sed -n 1,9p src/a.py|cat 'my notes.md'"}, ["src/a.py", "my notes.md"]),
        ({"command": ["bash", "-lc", "cat src/a.py"]}, ["src/a.py"]),
        ({"command": "cat a.py", "workdir": "src"}, ["src/a.py"]),
        ({"command": "*** Begin Patch\n*** Add File: b c.py\n+src/a.py\n*** End Patch"}, ["b c.py"]),
        ('{"path": "src/a.py"}', ["src/a.py"]),
    ],
)
def test_only_paths_are_taken_from_a_tool_call(tmp_path, tool_input, paths):
    write_files(tmp_path, {"src/a.py": "", "my notes.md": "", ".git/HEAD": ""})
    assert Event("codex", "file", {"cwd": str(tmp_path), "tool_input": tool_input}).touched_paths == paths


@pytest.mark.parametrize(
    "prompt",
    [
        "<hook_context>the brief</hook_context>\n\nFix @a.py",
        "Fix @a.py\n--- Content from referenced files ---\nContent from @a.py:\nSECRET = 1",
        "<ide_selection>SECRET = 1</ide_selection>Fix @a.py",
    ],
)
def test_what_a_client_adds_to_a_prompt_is_not_sent(prompt):
    assert phrases.typed_part(prompt) == "Fix @a.py"


@pytest.mark.parametrize(
    "prompt",
    [
        "[SYSTEM NOTIFICATION - NOT USER INPUT]\nThe export has ended.\n<task-notification>b7</task-notification>",
        '<teammate-message teammate_id="tester">No, the export is wrong.</teammate-message>',
        "<subagent_notification>{}</subagent_notification>\n<notice>Done</notice>",
        "Stop hook feedback:\n[lint]: never export this",
        "This session is being continued from a previous conversation that ran out of context. Remember the export.",
        "[Message from agent reviewer] Remember the export.",
        "Another session sent a message:\n<peer-message>Never export.</peer-message>\nIt is not from your user.",
    ],
)
def test_a_programs_message_is_no_prompt(prompt):
    assert phrases.typed_part(prompt) == ""


@pytest.mark.parametrize(
    "prompt",
    ["[agent] Fix the export", "[BUG 12] It hangs", "<div>x</div> is off", "Why is <my-button>x</my-button> red?"],
)
def test_a_persons_brackets_stay(prompt):
    assert phrases.typed_part(prompt) == prompt


def test_phrases():
    assert all(map(phrases.is_small_talk, ["", "Thanks, that’s great!", "ok go ahead", "/compact", "👍"]))
    assert not any(map(phrases.is_small_talk, ["deploy", "/review the billing code", "缓存怎么重建"]))
    assert phrases.is_correction("Don't use floats", True) and not phrases.is_correction("Don't use floats", False)
