import json
import subprocess
from pathlib import Path

import yaml

from cairn_cli.check.changes import Changes
from tests.cli.hooked_client import HookedClient
from tests.support.workplace import write_files

PRINT = {"on": "edit", "pattern": r"^\s*print\(", "paths": ["src/**"]}


def rule(team, body, *triggers, **fields):
    return team.approved(body, kind="convention", triggers=list(triggers), **fields)


def places(found):
    return sorted((hit["path"], hit["line"]) for hit in found["hits"])


def test_added_lines_are_the_same_whatever_the_files_names_encodings_and_gits_settings(tmp_path, monkeypatch):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=tmp_path, check=True
        )

    odd = ["plain.py", "a b/ c.py", 'tab\t"quote\\.py', "new\nline.py", "日本.py", "-x.py", "caf\udce9.py", "a b/b b/x"]
    long = "".join(f"line {number}\n" for number in range(30))
    before = {"crlf": "a\nb\n", "no_end": "a", "old é": long, "gone": "x\n", "hidden": "a\n", "picture": b"\xff\0"}
    write_files(tmp_path, dict.fromkeys(odd, "a\nb\n") | before | {"wide": "a\r\n".encode("utf-16")})
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Start")
    git("rm", "-q", "gone", "old é")
    after = {
        "crlf": "a\r\nb\r\nnew\r\n",
        "no_end": "a\nnew",
        "moved": long + "new\n",
        ".gitattributes": "hidden -diff\n",
        "hidden": "a\nnew\n",
        "picture": b"\xff\0\nnew\n",
        "stray": "// \0\n",
        "wide": "a\r\nnew\r\n".encode("utf-16"),
        "marked": "\ufeffnew\x0cpage\n",
        "latin": b"caf\xe9\n",
        "patch": "++ b/other\ndiff --git a/x b/x\n@@ -1 +9 @@\n",
    }
    write_files(tmp_path, dict.fromkeys(odd, "new\na\nb\nnew\n") | after)
    (tmp_path / "link").symlink_to("plain.py")
    settings = {"noprefix": "true", "external": "false", "renames": "false", "interHunkContext": "9", "context": "5"}
    for name, value in settings.items():
        git("config", f"diff.{name}", value)
    git("config", "color.ui", "always")
    git("config", "core.quotePath", "false")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u5")

    def added(only_staged):
        return {file.path: file.added for file in Changes(tmp_path, "HEAD", only_staged).files if file.added}

    expected = {name: {1: "new", 4: "new"} for name in odd} | {
        "crlf": {3: "new"},
        "no_end": {2: "new"},
        "moved": {31: "new"},
        ".gitattributes": {1: "hidden -diff"},
        "hidden": {2: "new"},
        "wide": {2: "new"},
        "stray": {1: "// \0"},
        "marked": {1: "new\x0cpage"},
        "latin": {1: "caf\ufffd"},
        "patch": {1: "++ b/other", 2: "diff --git a/x b/x", 3: "@@ -1 +9 @@"},
    }
    git("add", "moved")
    assert added(only_staged=False) == expected
    git("add", "-A")
    git("config", "core.quotePath", "true")
    assert added(only_staged=False) == added(only_staged=True) == expected


async def test_approved_edit_triggers_annotate_the_added_lines_and_a_block_fails(work, team):
    work.write({"src/old.py": "print('old')\n", "scratch.py": "x = 1\nprint(x)\n"})
    base = work.commit()
    stop = await rule(team, "Log, at 100%.\n::error::{0}", PRINT | {"action": "stop"}, PRINT, title="No print")
    await rule(team, "Say who.", {"on": "edit", "pattern": "TODO"}, anchors=["docs"])
    await team.note("Not approved.", kind="convention", triggers=[PRINT | {"action": "block"}])
    work.write({"src/old.py": "print('old')\nprint(1)\nprint(1)  \n# TODO\n", "docs/a,b é.md": "TODO\nprint(1)\n"})
    work.git("mv", "scratch.py", "src/moved_in.py")
    found = await work.json("check", "--diff", base)
    assert places(found) == [("docs/a,b é.md", 1), ("src/moved_in.py", 2), ("src/old.py", 2), ("src/old.py", 3)]

    await rule(team, "No eval.", {"on": "edit", "pattern": r"\beval\(", "action": "block"})
    work.write({"run.py": "eval(x)\n"})

    async def report(*options):
        return (await work.run("check", "--scope", team.scope, "--diff", base, *options, status=1)).out

    assert "error: No eval.\n  run.py:1: eval(x)\n" in await report()
    commands = [line for line in (await report("--format", "github")).splitlines() if line.lstrip().startswith("::")]
    assert [line.partition(",title=")[0] for line in commands if "Cairn rule" in line] == [
        "::error file=run.py,line=1",
        "::warning file=src/moved_in.py,line=2",
        "::warning file=src/old.py,line=2",
        "::warning file=src/old.py,line=3",
        "::notice file=docs/a%2Cb é.md,line=1",
    ]
    assert "100%25" in commands[1]
    issues = json.loads(await report("--format", "gitlab"))
    assert [issue["severity"] for issue in issues[:5]] == ["blocker", "minor", "minor", "minor", "info"]
    assert issues[0]["location"] == {"path": "run.py", "lines": {"begin": 1}}
    assert len({issue["fingerprint"] for issue in issues}) == len(issues)

    work.write({"run.py": "\n\neval(x)\n"})
    (run,) = json.loads(await report("--format", "sarif"))["runs"]
    assert [result["level"] for result in run["results"][:5]] == ["error", "warning", "warning", "warning", "note"]
    assert list(run["results"][0]["partialFingerprints"].values()) == [issues[0]["fingerprint"]]
    assert run["results"][1]["ruleId"] == stop["id"] and "{{0}}" in run["results"][1]["message"]["text"]
    assert run["results"][4]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "docs/a%2Cb%20%C3%A9.md"
    assert {result["ruleId"] for result in run["results"]} == {each["id"] for each in run["tool"]["driver"]["rules"]}

    work.write({"run.py": ""})
    assert (await work.json("check", "--diff", base))["rules"] == 3
    assert not (await work.run("check", "--scope", team.scope, "--diff", base, token="revoked", status=1)).out
    assert "knows no" in (await work.run("check", "--scope", team.scope, "--diff", "", status=2)).err


async def test_a_comment_with_the_rule_and_a_reason_lifts_all_but_a_block(work, team):
    stop = (await rule(team, "No print.", PRINT | {"action": "stop"}))["id"]
    block = (await rule(team, "No eval.", {"on": "edit", "pattern": r"eval\(", "action": "block"}))["id"]
    lines = [
        f"print(1)  # cairn-ignore {stop[:8]}: this is the command's output",
        "print(2)",
        f"/* cairn-ignore: {stop} a usage message */",
        "print(4)",
        f"print(5)  /* cairn-ignore {stop[:8]}: */",
        f"print(6)  # cairn-ignore {block[:8]}: another rule",
        f"print('cairn-ignore {stop[:8]}: in no comment')",
        f"eval(8)  # cairn-ignore {block[:8]}: please",
    ]
    work.git("commit", "-qm", "Start", "--allow-empty")
    work.write({"src/a.py": "\r\n".join(lines)})
    found = await work.json("check", "--diff", "HEAD", status=1)
    assert [line for _, line in places(found)] == [2, 5, 6, 7, 8]
    assert [hit["reason"] for hit in found["lifted"]] == ["this is the command's output", "a usage message"]

    work.write({"src/a.py": "\r".join(["x = 1", "print(2)", lines[0]])})
    found = await work.json("check", "--diff", "HEAD")
    assert [(hit["line"], hit["text"]) for hit in found["hits"]] == [(1, "print(2)")] and len(found["lifted"]) == 1


async def test_the_pre_commit_hook_reads_what_is_staged_and_not_what_a_merge_brings(work, team):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    command = hook["entry"].split()[1:]
    await rule(team, "No print.", PRINT | {"action": "block"})
    work.write({"src/a.py": "print(1)\n"})
    work.git("add", "-A")
    work.write({"src/a.py": "\n", "src/untracked.py": "print(1)\n"})
    assert places(await work.json(*command, status=1)) == [("src/a.py", 1)]

    work.git("clean", "-fq")
    work.commit()
    work.git("checkout", "-qb", "theirs")
    work.write({"src/a.py": "print('theirs')\n"})
    work.commit()
    work.git("checkout", "-q", "-")
    work.git("merge", "-q", "--no-commit", "--no-ff", "theirs")
    assert places(await work.json(*command)) == []
    work.write({"src/a.py": "print('theirs')\nprint('mine')\n"})
    work.git("add", "-A")
    assert places(await work.json(*command, status=1)) == [("src/a.py", 2)]


async def test_a_rule_is_written_tried_on_history_and_changed_in_the_terminal(work, team):
    trigger = ("--on", "edit", "--pattern", r"print\(", "--path", "src/**", "--example", "print(1)")
    refused = await work.run("add", "No print.", *trigger, "--counterexample", "pprint(1)", status=2)
    assert "matches counterexample 1" in refused.err
    made = (await work.json("add", "No print.", *trigger))["memory"]
    short = made["id"][:8]
    assert "no history" in (await work.run("rules", "test", short, status=2)).err
    work.write({"src/a.py": "print(1)\n", "b.py": "print(1)\n"})
    first = work.commit()
    work.git("commit", "-qm", "Nothing", "--allow-empty")
    work.git("mv", "src/a.py", "src/é.py")
    work.commit()
    work.write({"src/é.py": "print(1)\npprint(2)\r\n"})
    last = work.commit()

    async def tried(*options):
        found = await work.json("rules", "test", short, *options)
        return found["commits"], [(hit["commit"], hit["path"], hit["line"], hit["text"]) for hit in found["hits"]]

    assert await tried() == (4, [(last, "src/é.py", 2, "pprint(2)"), (first, "src/a.py", 1, "print(1)")])
    assert await tried("--commits", 2) == (2, [(last, "src/é.py", 2, "pprint(2)")])

    await team.maintainer.approve((await work.json("update", short, "--request-review"))["review"])
    await work.run("update", short, "--pattern", r"\bprint\(")
    await work.run("update", short, "--action", "block")
    assert await tried() == (4, [(first, "src/a.py", 1, "print(1)")])
    (edited,) = (await team.writer.read(made, revision=3))["triggers"]
    assert edited == made["triggers"][0] | {"pattern": r"\bprint\(", "action": "block"}

    work.write({"triggers.json": "\ufeff" + json.dumps([PRINT, {"on": "command", "pattern": "^lpr "}])})
    await work.run("update", short, "--triggers", "triggers.json")
    assert "Not tried: 1 trigger" in (await work.run("rules", "test", short)).out
    assert "whole list" in (await work.run("update", short, "--action", "stop", status=2)).err

    await team.writer.rule_counts(counts=[{"id": made["id"], "sent": 4, "fired": 3, "heeded": 2, "overridden": 1}])
    listed = (await work.run("rules", "list", "--scope", team.scope)).out
    assert f'{short} 4 3 2 1 "No print."' in " ".join(listed.split())


async def test_the_list_of_rules_includes_counts_that_no_hook_has_sent_yet(work, team):
    await rule(team, "Use pnpm.", {"on": "command", "pattern": "^npm install", "action": "block"})
    await work.json("connect", "claude-code")
    client = HookedClient(work)
    await client.start()
    assert (await client.run("npm install")).refusal
    for _ in range(2):
        assert [row["fired"] for row in (await work.json("rules", "list"))["results"]] == [1]
