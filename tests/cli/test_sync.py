"""`cairn import --sync` and repair: a scope follows its files, and leaves what people did alone."""

import asyncio
import io
import json
import os
import random
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_cli.importer import command
from cairn_cli.importer.sync.references import References, Target, links_in
from cairn_core.errors import SetupError
from cairn_runtime.settings import CacheSettings
from tests.cli.test_import_export import adr
from tests.memory.test_batches import approve_all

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
    for name in ("docs/gone.md", "docs/sparse.md", "docs-old/x.md"):
        (work.repo / name).unlink()
    work.write({"docs/broken.md": b"\xff\0\xe9", "docs/cafe\u0301.md": b"\xff\0\xe9", "docs/emptied.md": ""})
    work.write({"docs/AGENTS.md": rules.partition("## Tests")[0]})
    summary = await run("docs", status=1)
    ended = {title for title, status in (await statuses(work)).items() if status != "active"}
    assert ended == {"Page gone", "Page emptied", "Rules: Tests"}
    assert "not known to be an import" in notes(summary)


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
