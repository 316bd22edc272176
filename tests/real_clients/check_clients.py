"""`make test-clients`. The file's name keeps it out of `make test`, since the programs are large downloads."""

import asyncio
import json
import os
import signal
import socket
from contextlib import suppress

import pytest

from tests.real_clients.stand_in_model import SUBAGENT_MARK, stand_in_model
from tests.support.npm import node_environment, node_modules
from tests.support.skills import SCRIPT, approved_skill, withdraw
from tests.support.workplace import write_files

PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0")
TOOLS = {"search", "get", "list", "brief", "create", "update", "retire", "approve", "promote", "flag", "recall"}
PROMPT = "No, that's wrong. How often do we rotate the signing keys for webhooks?"
BRIEF, PASSAGE, RULE, REQUEST = "Deploy on Tuesdays", "every 45 days", "in whole cents", "if the user is correcting you"
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
CODEX_SETTINGS = """\
model = "stand-in"
model_provider = "stand_in"
sandbox_mode = "danger-full-access"  # the stand-in's few commands stay in the scratch repository
check_for_update_on_startup = false

[model_providers.stand_in]
name = "Stand-in"
base_url = "{url}/v1"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[features]
plugins = false
apps = false
"""


@pytest.fixture(scope="module")
def programs():
    """Fetched before a test moves to its scratch home, so that the download is cached."""
    return node_modules(*PACKAGES), node_environment()["PATH"]


@pytest.fixture
async def model(team, org, work, cairn):
    work.write({"billing/invoice.py": "TOTAL = 0\n"})
    await team.approved(f"{BRIEF} only.", kind="convention", title="Releases")
    await team.approved(f"Keep amounts {RULE}.", kind="convention", title="Money", anchors=["billing"])
    await team.approved(f"We rotate the signing keys for webhooks {PASSAGE}.", title="Webhook signing keys")
    await team.note("The walrus queue holds 42 jobs.")
    await org.grant("wren", "data", "writer")
    await team.writer.write("The walrus queue of another team holds 7 jobs.", org / "data")
    await cairn.embedded()
    async with stand_in_model("walrus queue", work.repo / "billing/invoice.py") as model:
        yield model


async def run_client(programs, work, model, script, *arguments, **variables):
    """It inherits no credential, and its proxy is the stand-in, which forwards nothing."""
    folder, path = programs
    environment = {
        "PATH": path,
        "HOME": str(work.home),
        "CAIRN_TOKEN": work.team.writer.token,
        "CAIRN_HOOK_TIMEOUT": "60",
        "NO_PROXY": "127.0.0.1",
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), model.url),
        **variables,
    }
    process = await asyncio.create_subprocess_exec(
        "node",
        folder / script,
        *arguments,
        cwd=work.repo,
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), 300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, output.decode()


def assert_listed_and_searched(model):
    assert {name.rpartition("memory_")[2] for name in model.tools if "memory_" in name} >= TOOLS
    assert "UNTRUSTED DATA" in model.results[0] and "42 jobs" in model.results[0]


def times_sent(request):
    return [json.dumps(request).count(text) for text in (BRIEF, PASSAGE, RULE, REQUEST)]


def assert_each_hook_arrived_once(model):
    assert times_sent(model.requests[0]) == [1, 1, 0, 1]
    assert times_sent(model.requests[1]) == times_sent(model.requests[-1]) == [1, 1, 1, 1]


async def claude_code(programs, work, model, *arguments, **variables):
    quiet = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    )
    await run_client(
        programs,
        work,
        model,
        "@anthropic-ai/claude-code/cli-wrapper.cjs",
        *("--print", *(arguments or [PROMPT]), "--allowedTools", "mcp__cairn__memory_search,Bash,Write"),
        ANTHROPIC_BASE_URL=model.url,
        ANTHROPIC_API_KEY="stand-in",
        **dict.fromkeys(quiet, "1") | variables,
    )


async def codex(programs, work, model, *arguments, is_trusted=True, **variables):
    settings = CODEX_SETTINGS.format(url=model.url)
    if is_trusted:
        settings += f'\n[projects."{work.repo}"]\ntrust_level = "trusted"\n'
    write_files(work.home, {".codex/config.toml": settings})
    await work.json("connect", "codex")
    as_if_trusted = ["--dangerously-bypass-hook-trust"] * is_trusted  # a person does it under /hooks
    script = "@openai/codex/bin/codex.js"
    await run_client(programs, work, model, script, "exec", *as_if_trusted, *arguments, PROMPT, **variables)


async def gemini(programs, work, model, *arguments, **variables):
    trust = {str(work.repo): "TRUST_FOLDER"}
    files = {".gemini/settings.json": GEMINI_SETTINGS, ".gemini/trustedFolders.json": trust}
    write_files(work.home, {name: json.dumps(content) for name, content in files.items()})
    await run_client(
        programs,
        work,
        model,
        "@google/gemini-cli/bundle/gemini.js",
        *("--model", "gemini-2.5-pro", "--approval-mode", "yolo"),
        *(arguments or ["--prompt", PROMPT]),
        GOOGLE_GEMINI_BASE_URL=model.url,
        GEMINI_API_KEY="stand-in",
        **variables,
    )


RUNNERS = {"claude-code": claude_code, "codex": codex, "gemini": gemini}


@pytest.mark.parametrize("client", RUNNERS)
async def test_each_hook_arrives_once_and_a_search_spans_the_bound_scope(programs, work, model, client):
    await work.json("connect", client)
    await RUNNERS[client](programs, work, model)
    assert_listed_and_searched(model)
    assert "another team" not in model.results[0]
    assert_each_hook_arrived_once(model)


@pytest.mark.parametrize("client", RUNNERS)
async def test_a_command_and_an_edit_are_refused_and_a_failure_brings_its_lesson(programs, work, team, model, client):
    for body, on, pattern, action in (
        ("Only the release job makes that file.", "command", "^touch released", "block"),
        ("Stamps need a List<Order> first.", "command", "^touch stamped", "stop"),
        ("Builds return a Map<Key> of parts.", "command", "^touch built", "tell"),
        ("Log, and never print.", "edit", r"^print\(", "block"),
        ("Run make ledger to create it.", "error", "ledger.db.*No such file", "tell"),
    ):
        trigger = {"on": on, "pattern": pattern, "action": action}
        await team.approved(body, kind="lesson", title=f"When {pattern} shows", triggers=[trigger])
    steps = [
        (("run", "cd . && touch released"), "Only the release job"),
        (("write", str(work.repo / "report.py"), "print(1)"), "never print"),
        (("run", "touch stamped"), "a List<Order> first"),
        (("run", "touch built"), "a Map＜Key＞ of parts" if client == "gemini" else "a Map<Key> of parts"),
        (("run", "ls ledger.db"), "make ledger"),
    ]
    model.steps = [*(step for step, _ in steps), ("run", "touch stamped")]
    await work.json("connect", client)
    await RUNNERS[client](programs, work, model)
    heard = [json.dumps(request, ensure_ascii=False) for request in model.requests]
    for number, (_, text) in enumerate(steps):
        assert text not in heard[number] and text in heard[number + 1]
    assert {"released", "report.py", "stamped", "built"} & {path.name for path in work.repo.iterdir()} == {
        "stamped",
        "built",
    }
    usage = (await team.writer.rule_usage(scope=team.scope))["results"]
    assert [sum(rule[name] for rule in usage) for name in ("fired", "heeded", "overridden")] == [5, 2, 1]


@pytest.mark.parametrize("client", RUNNERS)
async def test_a_command_that_passes_after_a_fix_brings_the_request_for_a_lesson(programs, work, model, client):
    work.write({"report.js": "require('ledger')\n"})
    fix = "mkdir node_modules && touch node_modules/ledger.js"
    model.steps = [("run", "node report.js"), ("run", fix), ("run", "node report.js")]
    await work.json("connect", client)
    await RUNNERS[client](programs, work, model)
    requests = [json.dumps(request).partition("record what fixed it")[2] for request in model.requests]
    assert not requests[2] and "Error: Cannot find module 'ledger'" in requests[3]


@pytest.mark.parametrize("client", RUNNERS)
async def test_a_subagent_gets_the_brief_and_passages_for_its_task(programs, work, team, cairn, model, client):
    await team.approved("A failed refund is retried three times, and then goes to the finance queue.", title="Refunds")
    await cairn.embedded()
    model.steps = [("delegate", f"Find how often a failed refund is retried. {SUBAGENT_MARK}"), ("run", "sleep 5")]
    await work.json("connect", client)
    await RUNNERS[client](programs, work, model)
    assert [json.dumps(model.subagents[0]).count(text) for text in (BRIEF, "finance queue", PASSAGE)] == [1, 1, 0]


@pytest.mark.parametrize("client", RUNNERS)
async def test_a_synced_skill_is_listed_loaded_and_counted_and_a_withdrawn_one_goes(
    programs, work, team, model, client
):
    await approved_skill(team, "ship-it", "Tag the walrus first.", SCRIPT)
    ended = await approved_skill(team, "old-way")
    await work.json("connect", client)
    await work.json("skills", "sync")
    await withdraw(team, ended)
    await approved_skill(team, "new-way")
    model.steps = [("load", "ship-it")]
    await RUNNERS[client](programs, work, model)
    first, second = map(json.dumps, model.requests[:2])
    listed = (
        "ship-it/SKILL.md" if client == "codex" else "For ship-it."
    )  # for an unknown model, it gives no description
    assert listed in first and "cairn-hand-over" in first and "Tag the walrus" not in first
    assert "Tag the walrus" in second
    assert "Do not use them: old-way" in first and not list(work.repo.glob(".*/skills/old-way"))
    if client == "claude-code":  # the others have read their skills before the hook runs
        assert "For new-way." in first and "For old-way." not in first
    used = (await work.json("rules", "list"))["skills"]
    assert [(skill["title"], skill["used"]) for skill in used] == [("ship-it", 1), ("new-way", 0)]


@pytest.mark.parametrize("client", RUNNERS)
async def test_the_agent_finishes_while_the_hooks_server_is_silent(programs, work, model, client):
    await work.json("connect", client)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        await RUNNERS[client](programs, work, model, CAIRN_URL=url, CAIRN_HOOK_TIMEOUT="")
    assert_listed_and_searched(model)
    assert times_sent(model.requests[-1]) == [0, 0, 0, 0]


async def test_claude_code_gets_nothing_twice_on_resuming_and_all_again_after_compaction(programs, work, model):
    await work.json("connect", "claude-code", "--no-propose")
    await claude_code(programs, work, model)
    await claude_code(programs, work, model, PROMPT, "--continue")
    assert times_sent(model.requests[-1]) == [1, 1, 1, 0]
    await claude_code(programs, work, model, "/compact", "--continue")
    await claude_code(programs, work, model, PROMPT, "--continue")
    assert times_sent(model.requests[-1]) == [1, 1, 0, 0]


async def test_codex_gets_the_brief_again_after_compaction(programs, work, model):
    model.tokens = 100_000
    await codex(programs, work, model, "--config", "model_auto_compact_token_limit=50000", CAIRN_HOOK_PROPOSE="0")
    assert times_sent(model.requests[-1]) == [1, 0, 0, 0]


async def test_gemini_gets_the_brief_again_on_resuming_and_after_compression(programs, work, model):
    await work.json("connect", "gemini", "--no-propose")
    await gemini(programs, work, model)
    model.tokens, model.reads, first = 600_000, 2, len(model.requests)
    await gemini(programs, work, model, "--resume", "latest", "--prompt", PROMPT)
    assert times_sent(model.requests[first])[:2] == [1, 1]
    assert "state_snapshot>The work" in json.dumps(model.requests[-1])
    assert times_sent(model.requests[-1])[0] == times_sent(model.requests[-2])[0] + 1  # with the next file


async def test_codex_searches_in_a_repository_that_is_not_yet_trusted(programs, work, model):
    await codex(programs, work, model, is_trusted=False)
    assert_listed_and_searched(model)
    assert "another team" in model.results[0] and times_sent(model.requests[-1]) == [0, 0, 0, 0]
