"""Skills on their way to a repository: `cairn skills sync`, and the hooks."""

import json
import os
import shutil

import pytest

from cairn_cli.skills import folders
from cairn_cli.skills.sync import Sync
from cairn_client.transport import Server, Unreachable
from tests.cli.hooked_client import HookedClient
from tests.support.clients import eventually
from tests.support.skills import SCRIPT, approved_skill, as_sent, edited, skill_files, withdraw


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(work, folder=".claude/skills"):
    return {path.name for path in (work.repo / folder).glob("[!.]*") if not path.name.startswith("cairn-")}


def own(rows):
    return [row["name"] for row in rows if row.get("trust") != "builtin"]


@pytest.fixture
async def claude(work):
    await work.json("connect", "claude-code")
    work.commit()
    return HookedClient(work)


@pytest.fixture
def calls(monkeypatch):
    """The tools that commands call."""
    made, post = [], Server._post
    monkeypatch.setattr(
        Server, "_post", lambda self, body: made.append(json.loads(body)["params"]["name"]) or post(self, body)
    )
    return made


async def test_a_skill_arrives_byte_for_byte_unseen_by_git_and_leaves_with_the_connection(work, team, calls):
    files = {
        "SKILL.md": b"---\r\nname: Add Rate\r\ndescription: Rates.\r\n---\r\nGo.",
        "assets/é a.bin": bytes(range(256)),
    }
    files |= SCRIPT | {"empty": b"", ".gitignore": b"!*\n"}
    await team.approved("", kind="skill", files=as_sent(files))
    await team.note("", kind="skill", files=as_sent(skill_files("unapproved")))
    assert "No client is connected" in (await work.run("skills", "sync", status=2)).err
    await work.json("connect", "claude-code", "codex")
    work.commit()
    assert own((await work.json("skills", "sync", "--dry-run"))["added"]) == ["add-rate"] * 2 and not names(work)

    assert f"Added .claude/skills/add-rate ({team.scope}, revision 1)" in (await work.run("skills", "sync")).out
    for folder in (".claude/skills", ".agents/skills"):
        assert names(work, folder) == {"add-rate"} and tree(work.repo / folder / "add-rate") == files
        assert [os.access(work.repo / folder / "add-rate" / path, os.X_OK) for path in (*SCRIPT, "empty")] == [
            True,
            False,
        ]
        assert len(list((work.repo / folder).glob("cairn-*/SKILL.md"))) == 4
    assert not work.git("status", "--porcelain")

    calls.clear()
    assert (await work.run("skills", "sync")).out.startswith("5 skills are up to date") and calls == ["memory_skills"]
    shutil.rmtree(work.repo / ".agents")
    assert own((await work.json("skills", "sync"))["added"]) == ["add-rate"]

    await work.run("connect", "--remove", "codex")
    assert names(work) == {"add-rate"} and not (work.repo / ".agents").exists()
    await work.run("connect", "--remove")
    assert not (work.repo / ".claude").exists() and "cairn" not in work.read(".git/info/exclude")


async def test_the_nearest_skill_that_acts_wins(work, team, org, claude):
    async def synced(name="deploy"):
        await work.json("skills", "sync")
        return work.read(f".claude/skills/{name}/SKILL.md").splitlines()[-1]

    await org.grant("mai", "", "maintainer")
    wide = await team.maintainers_agent.write("", org.name, kind="skill", files=as_sent(skill_files("deploy", "Wide.")))
    await team.maintainer.approve(await team.maintainers_agent.ask_review(wide))
    near = await team.note("", kind="skill", files=as_sent(skill_files("Deploy!", "Near.")))
    assert await synced() == "Wide."
    await team.maintainer.approve(await team.writer.ask_review(near))
    mine = await team.writer.write("", kind="skill", files=as_sent(skill_files("deploy", "Mine.")))
    await approved_skill(team, "cairn-hand-over", "Ours.")
    assert [await synced(), await synced("cairn-hand-over")] == ["Near.", "Ours."]
    await (await org.browser("wren")).post(f"/memories/{mine['id']}/enable", revision=1)
    assert await synced() == "Mine."
    await team.writer.update(id=mine["id"], expected_revision=1, files=as_sent(skill_files("deploy", "By a token.")))
    assert await synced() == "Near."


async def test_what_is_the_users_stays_and_is_named(work, team, claude, tmp_path):
    skills = work.repo / ".claude/skills"
    made = {
        name: await approved_skill(team, name) for name in ("own", "link", "changed", "extra", "ended", "added", "run")
    }
    work.write({".claude/skills/own/SKILL.md": skill_files("own")["SKILL.md"]})
    (outside := tmp_path / "outside").mkdir()
    (skills / "link").symlink_to(outside)
    await work.json("skills", "sync")
    work.write({f".claude/skills/{path}": "Mine." for path in ("changed/SKILL.md", "extra/notes.md", "ended/SKILL.md")})
    work.write({".claude/skills/run/__pycache__/a.pyc": "Litter."})
    work.git("add", "-f", ".claude/skills/added")
    assert own((await work.json("skills", "sync"))["kept"]) == ["changed", "ended", "extra", "link", "own"]

    for name in ("changed", "extra", "run", "link"):
        await edited(team, made[name], "New.")
    for name in ("ended", "added", "own"):
        await withdraw(team, made[name])
    before = {name: tree(skills / name) for name in made.keys() - {"run"}}
    reply = await work.json("skills", "sync")
    assert own(reply["updated"]) == ["run"] and not reply["removed"] and not tree(outside)
    assert {name: tree(skills / name) for name in before} == before
    assert {row["name"]: row["reason"] for row in reply["kept"]} == {
        **dict.fromkeys(("changed", "extra", "ended"), "it has been edited"),
        "link": "Cairn did not write it",
        "added": "git tracks it",
    }
    told = await claude.start()
    assert "Do not use them: ended." in told and "not updated: changed, extra." in told


async def test_no_link_is_followed(work, team, claude, tmp_path):
    await approved_skill(team, "deploy")
    (outside := tmp_path / "outside").mkdir()
    (link := work.repo / ".claude/skills").symlink_to(outside)
    assert ".claude/skills is a link" in (await work.run("skills", "sync", status=1)).err
    link.unlink()
    link.symlink_to("../.agents/skills")
    (work.repo / ".agents").mkdir()
    (work.repo / ".agents/.cairn-staging").symlink_to(outside)
    await work.run("skills", "sync")
    assert names(work) == names(work, ".agents/skills") == {"deploy"} and not list(outside.iterdir())


async def test_git_sees_nothing_in_a_worktree_or_under_a_gitignore_that_asks_for_skills(work, team, claude):
    skill = await approved_skill(team, "deploy")
    work.write({".gitignore": "!.claude/skills/**\n", ".git/info/exclude": b"caf\xe9"})
    work.commit()
    work.git("worktree", "add", "-q", "../other")
    for checkout in ("repo", "other"):
        work.repo = work.repo.with_name(checkout)
        await work.run("skills", "sync", "--client", "gemini")
        assert names(work) == names(work, ".agents/skills") == {"deploy"} and not work.git("status", "--porcelain")
    await withdraw(team, skill)
    await work.run("skills", "sync")
    assert not names(work)
    work.repo = work.repo.parent / "repo"
    assert names(work) == {"deploy"} and not work.git("status", "--porcelain")
    assert (work.repo / ".git/info/exclude").read_bytes().startswith(b"caf\xe9\n")


async def test_a_failed_request_changes_nothing_and_an_interruption_leaves_each_skill_whole(
    work, team, claude, monkeypatch
):
    made = [await approved_skill(team, name, "Old.", {"old.md": b"Old."}) for name in ("a", "b", "ended")]
    await work.run("skills", "sync")
    skills, old = work.repo / ".claude/skills", tree(work.repo / ".claude")
    for memory in made[:2]:
        await edited(team, memory, "New.", SCRIPT)
    await withdraw(team, made[2])
    call, put = Server.call, folders.put

    def fails_to_read(self, tool, **arguments):
        if tool == "file_read":
            raise Unreachable("It went away.")
        return call(self, tool, **arguments)

    def stops_after_one(staged, target):
        put(staged, target)
        raise KeyboardInterrupt

    await work.run("skills", "sync", token="cairn_wrong", status=1)
    with monkeypatch.context() as patched:
        patched.setattr(Server, "call", fails_to_read)
        await work.run("skills", "sync", status=1)
    assert tree(work.repo / ".claude") == old
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(folders, "put", stops_after_one)
        patched.setattr(shutil, "rmtree", lambda _: None)  # as if it were killed
        await work.run("skills", "sync")
    assert tree(skills / "a") == skill_files("a", "New.", SCRIPT)
    assert tree(skills / "b") == skill_files("b", "Old.", {"old.md": b"Old."}) and not work.git("status", "--porcelain")
    reply = await work.json("skills", "sync")
    assert [own(reply[name]) for name in ("updated", "removed", "kept")] == [["b"], ["ended"], []]
    assert not skills.with_name(".cairn-staging").exists()


async def test_a_start_updates_text_removes_what_ended_and_announces_what_can_act(work, team, claude, calls):
    text, script = await approved_skill(team, "text"), await approved_skill(team, "script", more=SCRIPT)
    await approved_skill(team, "inline", "Today is !`date`.")
    await approved_skill(team, "tools", keys="allowed-tools: Bash\n")
    await HookedClient(work, settings={"hook_skills": "0"}).start()
    assert not (work.repo / ".claude/skills").exists()
    assert "wait for `cairn skills sync`: inline, script, tools." in await claude.start() and names(work) == {"text"}
    calls.clear()
    assert "inline, script, tools." in await claude.start()
    assert calls.count("memory_skills") == 1 and "file_read" not in calls
    await work.run("skills", "sync")

    changed = {"scripts/run.sh": b"#!/bin/sh\necho two\n"}
    review = await edited(team, script, more=changed, approve=False)
    await edited(team, text, "Newer.")
    assert "skills" not in await claude.start() and "Newer." in work.read(".claude/skills/text/SKILL.md")
    await work.run("skills", "sync")
    await team.maintainer.approve(review)
    await edited(team, text, "Now !`date`.")
    assert "`cairn skills sync`: script, text." in await claude.start()
    assert "one" in work.read(".claude/skills/script/scripts/run.sh") and "Newer." in work.read(
        ".claude/skills/text/SKILL.md"
    )
    await work.run("skills", "sync")
    assert "two" in work.read(".claude/skills/script/scripts/run.sh")

    await withdraw(team, text)
    await withdraw(team, script)
    await edited(team, script, "Mended.", SCRIPT)
    assert "Do not use them: text." in await claude.start() and names(work) == {"inline", "tools"}
    assert not work.git("status", "--porcelain")


async def test_a_start_that_runs_out_of_time_finishes_in_the_background(work, team, claude, monkeypatch):
    def is_too_slow(self, *_):
        self.has_listed = True
        raise TimeoutError

    async def is_synced():
        return names(work) == {"text"}

    await approved_skill(team, "script", more=SCRIPT)
    await approved_skill(team, "text")
    monkeypatch.setattr(Sync, "run", is_too_slow)
    await HookedClient(work, may_complain=True).start()
    await eventually(is_synced)


async def test_more_skills_than_a_page_holds_all_arrive(work, team, claude, monkeypatch):
    for name in ("a", "z"):
        await approved_skill(team, name)
    call = Server.call
    monkeypatch.setattr(
        Server,
        "call",
        lambda self, tool, **sent: call(self, tool, **sent | {"limit": 2} if tool == "memory_skills" else sent),
    )
    assert len((await work.json("skills", "sync"))["added"]) == 6 and names(work) == {"a", "z"}


async def test_a_promoted_skill_stays_installed(work, team, org, claude):
    skill = await approved_skill(team, "deploy", more=SCRIPT)
    await work.run("skills", "sync")
    await org.grant("mai", "", "maintainer")
    await team.maintainer.approve((await team.writer.promote(id=skill["id"], revision=1))["review"])
    assert "skills" not in await claude.start()
    assert tree(work.repo / ".claude/skills/deploy") == skill_files("deploy", more=SCRIPT)
    assert (await work.json("skills", "sync"))["unchanged"][-1]["scope"] == org.name


async def test_a_start_keeps_to_the_scope_that_the_command_named(work, team, org, claude):
    await approved_skill(team, "deploy")
    await work.json("skills", "sync", scope=org.name)
    await claude.start()
    assert not names(work)
    await work.run("skills", "sync")
    assert names(work) == {"deploy"}


async def test_use_is_counted_once_in_a_conversation(work, team):
    await approved_skill(team, "deploy")
    await approved_skill(team, "idle")
    await work.json("connect", "claude-code", "codex", "gemini")
    await work.run("skills", "sync")
    claude = HookedClient(work)
    await claude.call("Skill", {"skill": "deploy"})
    await claude.read(".claude/skills/deploy/SKILL.md")
    await claude.call("Skill", {"skill": "cairn-hand-over"})
    await claude.write(".claude/skills/idle/SKILL.md", "An edit is no use.")
    await HookedClient(work, session="two").prompt("/deploy to staging")
    await HookedClient(work, "codex", "three").run("sed -n 1,200p .agents/skills/deploy/SKILL.md")
    await HookedClient(work, "gemini", "four").call("activate_skill", {"name": "deploy"})
    usage = await work.json("rules", "list")
    assert [(skill["title"], skill["used"]) for skill in usage["skills"]] == [("deploy", 4), ("idle", 0)]
    assert '4  "deploy"' in (await work.run("rules", "list")).out
    assert '<td data-label="Used">4</td>' in (await team.maintainer.get("/rules")).text
