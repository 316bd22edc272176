"""A fix becomes a lesson."""

import json
import re
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest

from cairn_cli.agents.clients import CLIENTS
from cairn_cli.hooks import rule_copy
from cairn_cli.hooks.error_lines import looks_failed
from cairn_cli.hooks.error_patterns import error_pattern
from cairn_core.triggers.definition import parse_triggers
from cairn_core.triggers.matching import first_match
from tests.cli.hooked_client import HookedClient

MISSING = """Traceback (most recent call last):
  File "{}/report.py", line 3, in <module>
ModuleNotFoundError: No module named '{}'"""
NO_YAML = MISSING.format("/home/ann/shop", "yaml")
WRONG_SUM = "tests/test_sum.py:9: in test_sum\nE   ValueError: the sum is off\n1 failed"


def triggers_in(text):
    found = re.search(r"`triggers` (\[.*\])", text)
    return found and json.loads(found[1])


async def test_a_failure_fixed_in_one_clone_reaches_an_agent_in_another(work, team):
    await work.json("connect", *CLIENTS)
    for name in CLIENTS:
        await (client := HookedClient(work, name, session=name)).start()
        assert not (await client.run("python report.py", error=NO_YAML)).text
        assert not (await client.run("pip install pyyaml")).text
        request = (await client.run("python report.py 2>&1 | tail -5")).text
        assert "memory_create" in request and team.scope in request and triggers_in(request)
        assert not (await client.run("python report.py")).text
    lesson = await team.approved("Install pyyaml first.", kind="lesson", triggers=triggers_in(request))

    shutil.copytree(work.repo, clone := work.repo.with_name("clone"))
    for name in CLIENTS:
        other = HookedClient(work, name, session=f"other {name}", fields={"cwd": str(clone)})
        await other.start()
        assert not (await other.run("python plot.py", error=MISSING.format(clone, "yamlx"))).text
        assert "Install pyyaml" in (await other.run("python report.py", error=MISSING.format(clone, "yaml"))).text
        await other.run("pip install pyyaml")
        assert not (await other.run("python report.py")).text  # the team knows it already
    await HookedClient(work).send("Stop")
    (usage,) = (await team.writer.rule_usage(scope=team.scope))["results"]
    assert (usage["id"], usage["fired"], usage["heeded"]) == (lesson["id"], len(CLIENTS), len(CLIENTS))


FAILS, WRONG = ("pytest", NO_YAML), ("pytest", WRONG_SUM)
STORIES = {
    "a command fixed it": (True, "edit a.py", FAILS, "pip install pyyaml", "pytest"),
    "an edit fixed it": (True, FAILS, "edit setup.cfg", "pytest"),
    "an edit of another file fixed it": (True, "edit a.py", FAILS, "edit setup.cfg", "pytest"),
    "one line fixed and ran it": (True, FAILS, "cd . && pip install pyyaml && pytest"),
    "a variable fixed it": (True, FAILS, "PYTHONPATH=vendor pytest"),
    "the fix uncovered its own mistake": (True, "edit a.py", FAILS, "make deps", WRONG, "edit a.py", "pytest"),
    "it mended its own edit": (False, "edit a.py", WRONG, "edit a.py", "make format", "pytest"),
    "it broke what had passed": (False, "pytest", "edit a.py", WRONG, "edit b.py", "pytest"),
    "it broke and restored by shell": (False, "sed -i s/1/2/ a.py", WRONG, "git checkout -- a.py", "pytest"),
    "it wrote the test first": (False, "edit tests/test_sum.py", WRONG, "edit a.py", "pytest"),
    "it passed by itself": (False, FAILS, "cat a.py; git status", "sleep 5", "pytest"),
    "grep found nothing": (False, ("grep -r 'a|b; c' .", " "), "edit a.py", "grep -r 'a|b; c' ."),
    "another command passed": (False, FAILS, "pip install pyyaml", "pytest tests/other"),
    "it passed in another folder": (False, FAILS, "pip install pyyaml", "cd tests && pytest"),
}


async def test_only_a_fix_is_a_lesson(work, team):
    work.write({"a.py": "", "tests/test_sum.py": ""})
    await work.json("connect", "claude-code")
    for story, (is_lesson, *steps) in STORIES.items():
        client, heard = HookedClient(work, session=story), ""
        for step in steps:
            command, error = (step, "") if isinstance(step, str) else step
            is_edit = command.startswith("edit ")
            heard += (await (client.write(command[5:], "x") if is_edit else client.run(command, error))).text
        assert ("yaml" in str(triggers_in(heard))) == bool(heard) == is_lesson, story


async def test_a_run_that_has_not_passed_is_no_fix_and_not_everyone_is_asked(work, team):
    await work.json("connect", "claude-code")
    for session, settings in enumerate(({}, {"token": team.reader.token}, {"hook_propose": "0"})):
        client = HookedClient(work, session=f"s{session}", settings=settings)
        await client.run("pytest", NO_YAML)
        await client.run("pip install pyyaml")
        for given, after, result in (
            ({"command": "pytest | tail"}, "", {"tool_response": {"stdout": NO_YAML}}),
            ({"command": "pytest", "run_in_background": True}, "", {}),
            ({"command": "pytest"}, "PostToolUseFailure", {"error": "Stopped", "is_interrupt": True}),
        ):
            assert not (await client.call("Bash", given, after, **result)).text
        passed = await client.call("Bash", {"command": "pytest | tail"}, tool_response={"stdout": "3 passed, 0 failed"})
        assert bool(passed.text) == (not settings)


async def test_a_rule_that_was_sent_while_the_copy_lacked_it_is_announced_when_it_ends(work, team):
    await work.json("connect", "claude-code")
    await (client := HookedClient(work, may_complain=True)).start()
    rule = await team.writer.write("Keep amounts in whole cents.", "personal", kind="convention", anchors=["billing"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rule_copy, "renew", Mock(side_effect=TimeoutError))
        assert "whole cents" in await client.read("billing/a.py")
        assert "has ended" not in await client.prompt("Thanks")
    await team.writer.retire(id=rule["id"], expected_revision=1)
    assert "has ended" in await replace(client, may_complain=False).prompt("Thanks")
    assert not await client.prompt("Thanks")


# In each, {path} and {n} differ between machines, and {name} between errors.
OUTPUTS = [
    "{path}:{n}:10: fatal error: {name}/api.h: No such file or directory\ncompilation terminated.",
    "/usr/bin/ld: cannot find -l{name}\ncollect2: error: ld returned 1 exit status\nmake: *** [Makefile:{n}: all] Error 1",
    "warning: unused: x\nerror[E0432]: unresolved import `{name}`\n --> {path}:{n}:5\nerror: could not compile `shop`",
    'npm error code {n}\nnpm error Missing script: "{name}"\nnpm error A complete log of this run can be found in: {path}',
    "Exception in thread main java.lang.RuntimeException: no start\n\tat A.main({path}:{n})\n"
    "Caused by: java.lang.ClassNotFoundException: org.{name}.Driver",
    "{path}:{n}: in <module>\nE   KeyError: '{name}'\nFAILED {path}::test_a - KeyError: '...\n{n} failed in 0.{n}s",
    "____ ERROR collecting {path} ____\n'{name}' not found in `markers`\nERROR a.py - Failed: '...\n{n} error in 1s",
    "ERROR: No matching distribution found for {name}==2.{n}",
    "2031-01-0{n} 10:00:0{n} ERROR {name} gave up on db{n}.internal:543{n} after {n}.5s, see {path}",
    "bash: Zeile {n}: {name}: Kommando nicht gefunden.",
    "make: {name}: Aucun fichier ou dossier de ce type\nmake: *** [Makefile:{n} : all] Erreur 127",
    "{path}:{n}: エラー: パッケージorg.{name}は存在しません\nエラー{n}個",
    "错误：无法读取{path}的第{n}行中的{name}",
    "Сборка…\nНе удалось открыть {path} для {name} за {n} секунд",
]


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_trigger_fires_on_the_same_error_elsewhere_and_on_no_other(output):
    pattern = error_pattern(output.format(path="/home/ann/shop/main.c", n=7, name="ledger"))
    (trigger,) = parse_triggers([{"on": "error", "pattern": pattern}])
    assert not re.search("ann/|shop|main|7", pattern)
    assert first_match(trigger, output.format(path="src/other.c", n=3, name="ledger"))
    for name in ("parcel", "subledger", "ledgers"):
        assert not first_match(trigger, output.format(path="/home/ann/shop/main.c", n=7, name=name))
    others = (other.format(path="a.c", n=7, name="ledger") for other in OUTPUTS if other != output)
    assert not any(first_match(trigger, other) for other in others)


@pytest.mark.parametrize(
    "said",
    [
        "postgres://app:swordfish@db/shop",
        "app:swordfish@10.0.0.1",
        "DB_LOGIN=swordfish",
        "wrong password swordfish",
        "the password is swordfish",
        "the password for the user app is 'a b swordfish'",
        "Authorization: Basic swordfish",
        '{"api_key": "swordfish"}',
        "mysql -pswordfish",
        "curl -u app:swordfish",
        "Passwort swordfish ist falsch",
        "密码swordfish不正确",
        "swordfish7 is the password",
        "ghp_swordfish4Tq9",
        "swordfishQxZrTkLmPvBnWcYd",
        "sword!fish",
        "from-swordfish",
    ],
)
def test_a_trigger_holds_no_secret(said, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "from-swordfish")
    pattern = error_pattern(output := f"LoginError: the ledger refused {said}")
    assert "sword" not in pattern.replace("password", "") and first_match({"on": "error", "pattern": pattern}, output)


@pytest.mark.parametrize("output", ["", "Exit code 1", "Error: /tmp/a", "E  assert total == 2\n1 failed", "x" * 999])
def test_no_trigger_is_made_where_no_error_is_named(output):
    assert not error_pattern(output)


def test_output_that_speaks_of_no_failure_is_none():
    for output in ("12 passed, 0 failed", "make: Nothing to be done for 'all'.", "test_error_page PASSED", "No errors"):
        assert not looks_failed(output)
