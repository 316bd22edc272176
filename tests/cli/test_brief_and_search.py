import json
import socket

import pytest

from cairn_core.vocabulary import NOTICE


async def test_the_brief_ranks_by_paths_keeps_its_budget_and_says_what_it_left_out(work, team):
    await team.approved("Lock before rebuilding. " * 20, title="Cache", anchors=["src/cache"])
    for number in range(3):
        await team.approved(f"Rule {number}. " * 50, kind="convention")
    await team.note("Never approved.")
    text = (await work.run("brief", "src/cache/lock.py", "--scope", team.scope, "--max-chars", 2000)).out
    assert text.startswith(NOTICE) and len(text) <= 2000
    assert "# Standing rules" in text and "2 standing rules did not fit" in text and "Never approved" not in text
    text = (await work.run("brief", "src/cache/lock.py", "--scope", team.scope)).out
    assert "Cache" in text and "did not fit" not in text
    assert f"- {team.scope} (writer)" in text and "Never invent a scope" in text


async def test_a_hook_prints_its_clients_format_and_loads_no_service_code(work, team, monkeypatch):
    await team.approved("Deploy on Tuesdays.")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    ran = await work.in_new_process("", "brief", "--hook", "claude-code")
    output = json.loads(ran.out)["hookSpecificOutput"]
    assert output["hookEventName"] == "SessionStart" and "Tuesdays" in output["additionalContext"]
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.err.splitlines()}
    assert {name for name in loaded if name.startswith("cairn")} == {"cairn_cli", "cairn_client", "cairn_core"}
    assert not loaded & {"mcp", "pydantic", "grpc", "typer", "psycopg"}
    assert json.loads((await work.run("brief", "--hook", "cursor")).out)["additional_context"].startswith(NOTICE)


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
async def test_a_hook_gives_up_with_one_line(work, listens):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        ran = await work.in_new_process(
            "", "brief", "--hook", "codex", url=f"http://127.0.0.1:{ours.getsockname()[1]}", hook_timeout=None
        )
    assert ran.out == "" and ran.err.startswith("cairn: no brief") and ran.err.count("\n") == 1
    assert not listens or "did not answer in time" in ran.err


async def test_search_shows_provenance_and_keeps_stored_text_from_the_terminal(work, team):
    memory = await team.note(
        "Zebra \x1b[2J crossing", title="Zebra\x1b]0;x\x07\n2. Forged", source="https://example.com/1"
    )
    text = (await work.run("search", "zebra", "crossing")).out
    assert text.startswith(NOTICE) and "\x1b" not in text and "\n2. Forged" not in text
    assert all(label in text for label in ("cited", "by wren", team.scope, memory["id"], "https://example.com/1"))
    assert "nothing" in (await work.run("search", "sourdough starter")).out
