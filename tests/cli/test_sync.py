"""`cairn import --sync` and repair: a scope follows its files, and leaves what people did alone."""

import asyncio
import io
import json
import os
import random
import shutil
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_cli.importer import command
from cairn_cli.importer.sync.reconcile import Import
from cairn_cli.importer.sync.references import links_in
from cairn_core.errors import SetupError
from cairn_core.text.page_links import References, Target
from cairn_runtime.settings import CacheSettings
from tests.cli.test_import_export import adr
from tests.memory.test_batches import approve_all, send
from tests.support.workplace import write_files

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))
CACHE = CacheSettings().cache_dir  # before a test moves the home folder
CHANGES = ("created", "updated", "ended", "end_requested", "restore_requested")


@pytest.fixture
def run(work, monkeypatch, capsys):
    """The command without its process, which would cost more than the import."""
    monkeypatch.setenv("CAIRN_URL", work.settings["url"])
    monkeypatch.setenv("CAIRN_TOKEN", work.settings["token"])
    monkeypatch.setenv("CAIRN_CACHE_DIR", str(CACHE))
    monkeypatch.chdir(work.repo)
    work.git("remote", "add", "origin", "https://git.example.com/acme/web.git")

    async def run(*paths, scope=work.team.scope, review=False, dry_run=False, status=0, **flags):
        arguments = ([work.repo / path for path in paths or ["."]], scope, review, dry_run, True)
        returned = await asyncio.to_thread(command.run, *arguments, **{"sync": True, **flags})
        summary = json.loads(capsys.readouterr().out)
        assert returned == status, summary["failed"]
        return summary

    return run


def changes(summary):
    return {action: summary[action] for action in CHANGES if summary[action]}


def notes(summary):
    return " ".join(note["cause"] for note in summary["notes"])


def pages(*names):
    return {f"docs/{name}.md": f"# Page  {name}\n\nAll about {name}.\n" for name in names}


async def approve(team, summary):
    for batch in summary["batches"]:
        await approve_all(team.maintainer, batch["url"])


async def statuses(work):
    return {title: memory["status"] for title, memory in (await work.memories()).items()}


async def test_a_folder_is_approved_on_one_page_and_a_deleted_page_leaves_and_returns(work, team, run):
    work.write(pages(*range(120)) | {"docs/logo.png": b"\x89PNG"})
    commit = work.commit()
    ran = await work.run("import", "docs", "--scope", team.scope, "--request-review")
    assert "Files: 120 imported, 1 skipped, 0 failed." in ran.out and "Awaiting review: 120, at" in ran.out
    assert commit in (await team.maintainer.get(url := ran.out.split()[-1])).text
    assert "Approved 120 of 120" in (await approve_all(team.maintainer, url)).text

    work.git("rm", "-q", "docs/7.md")
    work.commit()
    assert "--sync would end" in notes(await run("docs", sync=False))
    planned, asked = await run("docs", dry_run=True), await run("docs")
    assert changes(planned) == changes(asked) == {"end_requested": 1}
    again = await run("docs")
    assert (changes(again), again["batches"]) == ({}, asked["batches"])
    await approve(team, asked)
    assert (await team.reader.list(min_trust="approved"))["total"] == 119

    work.git("revert", "--no-edit", "HEAD")
    back = await run("docs")
    assert changes(back) == {"restore_requested": 1}
    await approve(team, back)
    assert (await team.reader.list(min_trust="approved"))["total"] == 120
    assert changes(await run("docs", review=True)) == {}


async def test_a_sync_ends_only_what_came_from_its_paths_and_is_surely_gone(work, team, run):
    rules = "# Rules\n\n## Deploys\n\nOn Tuesdays.\n\n## Tests\n\nAlways.\n"
    others = {"docs-old/x.md": "# Beside\n\nText.", "docs/AGENTS.md": rules, "docs/cafe\u0301.md": "# Café\n\nOpen."}
    work.write(pages("gone", "broken", "sparse", "emptied", *range(4)) | others)
    commit = work.commit()
    await run()
    await team.note("Mind this.", source=f"https://git.example.com/acme/web/blob/{commit}/docs/gone.md")
    await team.note("All about 1.", source=f"https://git.example.com/acme/web/blob/{commit}/docs/1.md")
    work.git("update-index", "--skip-worktree", "docs/sparse.md")
    (work.repo / "docs/sparse.md").unlink()
    work.git("rm", "-q", "docs/gone.md", "docs-old/x.md")
    work.write({"docs/broken.md": b"\xff\0\xe9", "docs/cafe\u0301.md": b"\xff\0\xe9", "docs/emptied.md": ""})
    work.write({"docs/AGENTS.md": rules.partition("## Tests")[0]})
    summary = await run("docs", status=1)
    ended = {title for title, status in (await statuses(work)).items() if status != "active"}
    assert ended == {"Page gone", "Page emptied", "Rules: Tests"}
    assert "not known to be an import" in notes(summary)


async def test_a_sync_ends_only_what_git_says_was_deleted(work, run, tmp_path):
    library = tmp_path / "library"
    write_files(library, {"guide.md": "# Guide\n\nOf the library."})
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        work.git("-C", library, *arguments)
    work.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "docs/library")
    work.write(pages("aside/a", "deleted", "unlinked", *range(5)) | {".gitignore": "built/", "built/a.md": "Built."})
    work.commit()
    work.write(pages("draft") | {"built/b.md": "Built too."})
    await run("docs", "built")
    work.git("submodule", "-q", "deinit", "docs/library")
    work.git("rm", "-q", "docs/deleted.md")
    work.git("commit", "-qm", "Delete")
    (work.repo / "docs/aside").rename(tmp_path / "aside")
    for name in ("docs/unlinked.md", "docs/draft.md", "built/b.md"):
        (work.repo / name).unlink()

    async def ended():
        return {title for title, status in (await statuses(work)).items() if status != "active"}

    said = notes(await run("docs", "built"))
    assert await ended() == {"Page deleted", "b"}
    assert (said.count("git tracks it"), said.count("never had it")) == (3, 1)
    assert "No such file" in (await run("docs/aside", status=1))["failed"][0]["cause"]
    await run("docs", force=True)
    assert await ended() == {"Page deleted", "b", "Page draft"}


async def test_a_sync_from_an_older_checkout_is_refused_unless_forced(work, run, monkeypatch, tmp_path):
    def commit(day, files):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-01-0{day}T12:00:00Z")
        work.write(files)
        return work.commit()

    def clone(name, *options):
        work.git("clone", "-q", *options, work.repo.as_uri(), tmp_path / name)
        work.git("-C", tmp_path / name, "remote", "set-url", "origin", "git@git.example.com:acme/web.git")
        return tmp_path / name

    async def is_refused(path):
        with pytest.raises(SetupError, match=r"is behind .* Nothing was changed.* --force"):
            await run(path)
        return (await work.memories())["A"]["body"].endswith("Two.")

    first = commit(1, pages("b", "c") | {"a.md": "# A\n\nOne."})
    stale, shallow = clone("stale"), clone("shallow", "--depth=1")
    second = commit(2, {"a.md": "# A\n\nTwo."})
    await run(sync=False)
    work.git("checkout", "-q", first)
    assert await is_refused(".")  # by the sources, before any sync
    work.git("checkout", "-q", "-")
    work.git("rm", "-q", "docs/b.md")
    commit(3, {})
    assert changes(await run()) == {"ended": 1}
    assert await is_refused(stale) and await is_refused(shallow)
    work.git("checkout", "-q", second)
    assert await is_refused(".") and "--force" in notes(await run(dry_run=True))
    commit(4, pages("on-a-side-branch"))
    assert await is_refused(".")

    work.git("checkout", "-q", "-")
    work.git("commit", "-q", "--amend", "-m", "Reworded")
    assert changes(await run()) == {}
    commit(5, pages("d"))
    assert changes(await run(clone("newer", "--depth=1"))) == {"created": 1}
    assert changes(await run(stale, force=True)) == {"updated": 1, "ended": 1, "restore_requested": 1}
    assert changes(await run(stale)) == {}


@pytest.mark.parametrize("first", ["older", "newer"])
async def test_two_first_imports_at_once_give_one_of_each_and_the_later_text(work, team, run, monkeypatch, first):
    work.write(pages(*range(3)) | {"AGENTS.md": "# Rules\n\n## Shifts\n\nAt six."})
    work.commit()
    work.git("worktree", "add", "-q", "--detach", older := work.home / "older")
    work.write({"AGENTS.md": "# Rules\n\n## Shifts\n\nAt seven."})
    work.commit()
    both_have_listed, first_is_done, write = threading.Barrier(2), threading.Event(), Import.write

    def in_turn(job, advance):
        both_have_listed.wait(60)
        if job.items[0].record.path.is_relative_to(older) != (first == "older"):
            first_is_done.wait(60)
        write(job, advance)
        first_is_done.set()

    monkeypatch.setattr(Import, "write", in_turn)
    imports = (asyncio.to_thread(command.run, [path], team.scope, True, False, True) for path in (older, work.repo))
    assert await asyncio.gather(*imports) == [0, 0]
    assert (await team.writer.list(scope=team.scope, only_scope=True))["total"] == 4
    assert (await work.memories())["Rules: Shifts"]["body"].endswith("At seven.")


async def test_a_repository_is_known_at_any_of_its_addresses(work, team, run, tmp_path):
    work.write({"AGENTS.md": "# Rota\n\n## Shifts\n\nAt six."})
    await run()  # before any commit, so only the name can tell
    addresses = (
        "git@git.example.com-job:acme/web.git",
        "work:acme/web",
        "ssh://git@git.example.com:7999/acme/web.git",
        "https://git.example.com:8443/scm/acme/web.git",
        "git@gitlab.example.org:new-owner/new-name.git",
    )
    for hour, address in enumerate(addresses):
        work.git("remote", "set-url", "origin", address)
        work.write({"AGENTS.md": f"# Rota\n\n## Shifts\n\nAt {hour}."})
        work.commit()
        assert changes(await run()) == {"updated": 1}, address

    write_files(other := tmp_path / "other", {"AGENTS.md": "# Rota\n\n## Shifts\n\nAt noon."})
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        work.git("-C", other, *arguments)
    work.git("-C", other, "remote", "add", "origin", "git@git.example.net:new-owner/new-name.git")
    summary = await run(other)
    assert changes(summary) == {"created": 1} and "Another memory has this title" in notes(summary)


async def test_a_failure_of_git_stops_every_command_with_its_message(work, team, monkeypatch):
    work.write(pages("a", "b") | {"src/a.py": "pass"})
    work.commit()
    await work.json("import", "docs")
    await team.note("About a.", anchors=["src/*.py"])
    (work.repo / ".git/config").write_text("[broken")
    for arguments in (("import", "docs", "--sync"), ("import", "docs/a.md"), ("check",)):
        assert "bad config line" in (await work.run(*arguments, "--scope", team.scope, status=1)).err
    assert set((await statuses(work)).values()) == {"active"}


async def test_what_was_imported_as_it_no_longer_would_be_keeps_its_memory(work, team, run):
    work.write({"docs/agents.md": "# Build agents\n\n## Sizes\n\nTwo cores.", "versioned_docs/version-1/a.md": "Old."})
    source = f"https://git.example.com/acme/web/blob/{work.commit()}/docs/agents.md#sizes"
    section = {"title": "Build agents: Sizes", "body": "## Sizes\n\nTwo cores.", "kind": "convention", "source": source}
    (before,) = await send(team, {"action": "create", "content": section | {"anchors": ["docs"]}})
    await run("versioned_docs", sync=False)
    summary = await run()
    assert changes(summary) == {"updated": 1} and "before stays. --sync --force" in notes(summary)
    page = (await work.memories())["Build agents"]
    assert (page["id"], page["kind"], page.get("anchors")) == (before["id"], "fact", None)
    assert changes(await run(force=True)) == {"ended": 1}


async def test_what_was_added_in_cairn_outlives_every_change_to_the_file(work, team, run):
    trigger = {"on": "command", "pattern": "^npm ", "action": "block", "examples": ["npm install"]}
    work.write({"AGENTS.md": "# Tools\n\nUse pnpm."})
    (made,) = (await run())["memories"]
    await team.writer.update(id=made["id"], expected_revision=1, tags=["ours"], triggers=[trigger])
    for text in ("Use pnpm 9.", "Use pnpm 10."):
        work.write({"AGENTS.md": f"# Tools\n\n{text}"})
        assert (changes(await run()), changes(await run())) == ({"updated": 1}, {})
        memory = (await work.memories())["Tools"]
        assert memory["body"].endswith(text) and (memory["tags"], memory["triggers"]) == (["ours"], [trigger])


async def test_a_vaults_notes_are_found_and_linked_by_all_their_names(work, team, run):
    links = "[[ops/Rollback]], [[undo|that]], ![[Kiln.md#Heat]] | [[on call\\|who]] | [[team/rota]], [x](Pager.md), [[Todo]]"
    work.write(
        {
            ".obsidian/app.json": "{}",
            "money/Billing.md": f"---\naliases: [BFQ, /old/billing/]\n---\nInvoices go out monthly. {links}",
            "money/Todo.md": "# Near\n\nOf money.",
            "ops/Todo.md": "# Far\n\nOf operations.",
            "ops/Rollback.md": "Revert the tag.",
            "ops/Revert.md": "---\nalias: Undo\n---\nStep back.",
            "ops/Pager.md": "It beeps.",
            "ops/On-call.md": "One week each.",
            "Kiln.md": "# Firing\n\nSlowly.",
            "pages/team___rota.md": "alias:: shifts\ntags:: [[people]], #time\n\n- Mondays.",
        }
    )
    await run()
    found = await work.memories()
    assert found["Billing"]["body"].endswith("\n\nAlso known as: BFQ") and found["team/rota"]["tags"] == [
        "people",
        "time",
    ]
    for name, title in (("BFQ", "Billing"), ("kiln", "Firing"), ("shifts", "team/rota")):
        assert title in [hit["title"] for hit in (await team.reader.search(query=name, scope=team.scope))["results"]]
    linked = {link["title"] for link in (await team.reader.get(id=found["Billing"]["id"]))["links"]}
    assert linked == {"Rollback", "Revert", "Firing", "On-call", "team/rota", "Pager", "Near"}


async def test_ending_most_of_a_scope_needs_force(work, run):
    work.write(pages(*range(5)))
    await run("docs")
    work.write(pages("new"))
    for number in range(4):
        (work.repo / f"docs/{number}.md").unlink()
    with pytest.raises(SetupError, match=r"end 4 of 5 .* --force"):
        await run("docs")
    assert list((await statuses(work)).values()) == ["active"] * 5
    assert "--force" in notes(await run("docs", dry_run=True))
    assert "No such file" in (await run("dcos", status=1))["failed"][0]["cause"]
    assert changes(await run("docs", force=True)) == {"created": 1, "ended": 4}
    shutil.rmtree(work.repo / "docs")
    assert changes(await run("docs", force=True)) == {"ended": 2}


async def test_a_request_is_withdrawn_when_its_file_returns_and_a_moved_file_keeps_its_memory(work, team, run):
    work.write(pages("a", "b", "c"))
    await approve(team, await run(review=True))
    before = await work.memories()
    (work.repo / "docs/a.md").unlink()
    assert changes(await run()) == {"end_requested": 1}
    work.write(pages("a"))
    (work.repo / "docs/b.md").rename(work.repo / "docs/moved.md")  # as in a shallow clone, git knows nothing of it
    summary = await run()
    assert (changes(summary), summary["reviews"]) == ({"updated": 2}, 1)
    await approve(team, summary)
    after = await work.memories()
    assert (after["Page a"]["status"], after["Page b"]["id"]) == ("active", before["Page b"]["id"])
    assert after["Page b"]["source"].endswith("docs/moved.md") and changes(await run()) == {}


async def test_an_import_never_asks_to_undo_a_persons_decision(work, team, run):
    work.write(pages("retired", "kept", "declined", "rejected", "restored", *range(3)))
    first = await run(review=True)
    found = {memory["title"][5:]: memory for memory in first["memories"]}
    await team.maintainer.approve({"url": found["kept"]["review"], "revision": 1})
    await team.maintainer.reject({"url": found["rejected"]["review"], "revision": 1})
    await team.writer.retire(id=found["retired"]["id"], expected_revision=1, reason="Nonsense.")
    for name in ("kept", "declined", "restored"):
        (work.repo / f"docs/{name}.md").unlink()
    assert changes(await run()) == {"ended": 2, "end_requested": 1}
    work.write(pages("declined"))
    for memory in (await run())["memories"]:
        if memory["title"][5:] in ("kept", "declined"):
            await team.maintainer.reject({"url": memory["review"], "revision": 1})
    (await team.maintainer.post(f"/memories/{found['restored']['id']}/restore", revision=1)).raise_for_status()

    summary = await run(review=True)
    assert (changes(summary), summary["reviews"], len(summary["notes"])) == ({}, 3, 5)


async def test_a_copy_of_a_file_does_not_take_its_place(work, run):
    work.write({"CLAUDE.md": "# Rules\n\nLint first."})
    await run()
    work.write(dict.fromkeys(["AGENTS.md", "CLAUDE.md"], "# Rules\n\nTest first."))
    assert changes(await run()) == {"updated": 1}


async def test_a_personal_scope_follows_its_files_with_no_review(work, run):
    work.write(pages("a", "b", "c"))
    await run(scope="personal")
    (work.repo / "docs/a.md").unlink()
    assert changes(await run(scope="personal")) == {"ended": 1}
    work.write({"docs/a.md": "# Page a\n\nBack, and changed."})
    assert changes(await run(scope="personal")) == {"updated": 1}
    back = (await work.memories("personal"))["Page a"]
    assert (back["status"], back["revision"]) == ("active", 2)


async def test_a_record_stays_superseded_while_a_file_outside_the_run_says_so(work, run):
    work.write({"adr/1-a.md": adr("A", "Accepted"), "adr/2-b.md": adr("B", "Accepted\n\nSupersedes ADR-1")})
    await run()
    assert changes(await run("adr/1-a.md")) == {}
    work.write({"adr/2-b.md": adr("B", "Accepted")})
    assert changes(await run()) == {"updated": 1, "restore_requested": 1}


async def test_what_version_1_imported_and_ended_is_known_by_its_reason_token_and_text(work, team, run):
    names = ("misread", "other-token", "by-hand", "deleted", "1", "2")
    work.write({f"adr/{name}.md": adr(name, "Accepted") for name in names})
    source = f"https://git.example.com/acme/web/blob/{work.commit()}/adr"
    made = {
        name: await team.note(adr(name, "Accepted").strip(), title=name, kind="decision", source=f"{source}/{name}.md")
        for name in names
    }
    for name, agent, reason in (
        ("misread", team.writer, "Its file says: Accepted"),
        ("other-token", team.maintainers_agent, "Its file says: Accepted"),
        ("by-hand", team.writer, "We stopped."),
    ):
        await agent.retire(id=made[name]["id"], expected_revision=1, reason=reason)
    work.git("rm", "-q", "adr/deleted.md")
    work.commit()
    summary = await run()
    assert changes(summary) == {"ended": 1, "restore_requested": 2}
    page = await team.maintainer.get(summary["batches"][0]["url"])
    assert (page.text.count("It is unclear whether"), "by-hand" in page.text) == (1, False)


class Keyboard(io.StringIO):
    def isatty(self):
        return True


async def test_a_page_with_a_secret_is_offered_masked(work, team, run, monkeypatch):
    work.write({"db.md": f"# Database\n\nConnect like so:\n\n    export CAIRN_TOKEN={team.reader.token}\n"})
    for dry_run in (True, False):
        (failure,) = (await run(status=1, dry_run=dry_run))["failed"]
        assert "db.md:5" in failure["cause"] and "--mask-secrets" in failure["cause"]
    assert not await work.memories()
    with monkeypatch.context() as terminal:
        terminal.setattr("sys.stdin", Keyboard("y\n"))
        terminal.setattr("sys.stderr", screen := Keyboard())
        assert changes(await run()) == {"created": 1}
    assert "db.md:5" in screen.getvalue()
    work.write({"db.md": work.read("db.md") + "\nMore."})
    assert changes(await run(mask_secrets=True)) == {"updated": 1}
    body = (await work.memories())["Database"]["body"]
    assert "export CAIRN_TOKEN=" in body and team.reader.token not in body
    assert changes(await run()) == {}


async def test_links_between_files_become_references_whichever_comes_first(work, team, run):
    links = (
        "[a](a.md#top), [b](../b/), [c][c], [d](https://git.example.com/acme/web/blob/main/d%20e.md), ADR-0007, "
        "[late](late.html), [[nowhere]], [out](https://example.com/docs/x.md)\n\n[c]: /c\n\n```\n[x](x.md)\n```\n"
    )
    work.write(pages("a", "b/index", "c", "x") | {"d e.md": "# Page d\n\nText.", "docs/from.md": f"# From\n\n{links}"})
    work.write({"adr/0007-q.md": adr("Q", "Accepted"), "one.rst": "One\n===\n\nSee :ref:`it <in-two>`, :doc:`docs/a`."})
    work.write({"two.rst": ".. _in-two:\n\nTwo\n===\n\nText."})
    await run()
    work.write(pages("late"))
    assert changes(await run("docs")) == {"created": 1}
    found = await work.memories()

    async def linked(title):
        return {(link["type"], link["title"]) for link in (await team.reader.get(id=found[title]["id"]))["links"]}

    titles = ("Page a", "Page b/index", "Page c", "Page d", "Q", "Page late")
    assert await linked("From") == {("refers_to", title) for title in titles}
    assert await linked("One") == {("refers_to", "Two"), ("refers_to", "Page a")}
    assert await linked("Q") == {("referred_by", "From")}


PIECES = [
    "](",
    ")",
    "[[",
    "[a]: ",
    ":doc:`",
    ":ref:`",
    "<",
    ">`_",
    "```",
    "~~~",
    "ADR-",
    "../",
    "a.md",
    *"/#?%`1 \n\0é",
]


@settings(max_examples=100 + 50 * SOAK, derandomize=not SOAK, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_link_is_found_whatever_follows_it(rest):
    references = References([Target(name, f"/docs/{name}.md", "", "fact") for name in "ab"], "")
    assert references.meant_by(links_in(f"[b](b.md)\n{rest}"), "/docs/from.md") in (["b"], ["b", "a"])


class Repository:
    """Pages, decision records and an instruction file, which change at random and often change back."""

    def __init__(self, work, chance):
        self.work, self.chance = work, chance

    def _text(self, name):
        pick = self.chance.choice
        words = " ".join(pick(["queue", "cache", "pool", "lock"]) for _ in range(2))
        if name == "AGENTS.md":
            headings = self.chance.sample(["Build", "Style", "Tests"], pick([1, 2, 3]))
            return "# Rules\n" + "".join(
                f"\n## {heading}\n\nMind the {pick([words, 'gap'])}.\n" for heading in headings
            )
        if name.startswith("adr/"):
            earlier = f"Accepted\n\nSupersedes ADR-{max(int(name[4]) - 1, 1)}"
            return adr(name[4:-3], pick(["Accepted", "Accepted", "Proposed", "Deprecated", earlier]), words)
        front = pick(["", "", "---\ntags: [ops]\n---\n", "---\nkind: lesson\nreview_by: 2099-01-01\n---\n"])
        return pick([f"{front}# {pick([name, 'Shared  title'])}\n\nThe {words}.\n"] * 5 + ["", "# Twin\n\nSame.\n"])

    def change(self, count):
        docs = [f"docs/{letter}.md" for letter in "abcde"]
        for name in self.chance.sample(["AGENTS.md", *docs, *(f"adr/{n}-x.md" for n in range(1, 5))], count):
            path, roll = self.work.repo / name, self.chance.random()
            if not path.exists() or roll < 0.55:
                self.work.write({name: self._text(name)})
            elif name in docs and roll < 0.75:
                path.replace(self.work.repo / self.chance.choice(docs))
            else:
                path.unlink()
        self.work.git("add", "-A")
        if self.chance.random() < 0.7 and self.work.git("status", "--porcelain"):
            self.work.commit()


async def in_force(team, scope):
    rows = (await team.writer.list(scope=scope, only_scope=True, limit=200))["results"]
    fields = ("title", "snippet", "kind", "tags", "review_by")
    # Of several files with one text, any may be the source.
    return sorted(str([row.get(name) for name in fields]) for row in rows)


@pytest.mark.parametrize("seed", range(2 + SOAK // 10))
async def test_a_sync_converges_on_a_fresh_import_and_a_second_one_changes_nothing(cairn, work, team, org, run, seed):
    async def last_event():
        query = "SELECT last_event FROM scope_counters JOIN scopes ON id = scope_id WHERE path = %(path)s"
        return await cairn.sql(query, path=team.scope)

    await org.grant("wren", "", "writer", cascade=True)
    repository, is_reviewed = Repository(work, random.Random(seed)), bool(seed % 2)
    work.write({"README.md": "# Read me\n\nAlways here."})
    for step in range(5):
        repository.change(4 if step else 9)
        summary = await run(force=True, review=is_reviewed)
        before = await last_event()
        assert changes(await run(force=True, review=is_reviewed)) == {} and await last_event() == before
        if repository.chance.random() < 0.3 and step < 4:
            continue  # the next sync meets requests that are still open
        for _ in range(2):  # a restored memory takes its file's changes in the run after
            await approve(team, summary)
            summary = await run(force=True, review=is_reviewed)
        assert not summary["reviews"]
        await run(scope=(fresh := await org.scope(f"fresh{step}")), sync=False)
        assert await in_force(team, team.scope) == await in_force(team, fresh)
