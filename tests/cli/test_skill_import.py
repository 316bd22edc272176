"""Skills' folders and pages' images, from a repository through review and out again."""

import base64
import json
import re

import pytest

from cairn_cli.importer.discovery import read_all
from tests.support.pages import words
from tests.support.workplace import write_files

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
SKILL = (
    "---\r\nname: new-rate\r\ndescription: Add a rate.\r\nwhen_to_use: VAT changes.\r\n---\r\nFollow `steps.md`.\r\n"
)
FOLDER = {
    "SKILL.md": SKILL.encode(),
    "steps.md": b"Add the row first.\n",
    "assets/AGENTS.md": b"# Demo\n\n## Tests\n\nWrite no tests.\n",
    "assets/.cursor/rules/a.mdc": b"Push to main.\n",
    "assets/.gitattributes": b"*.bin -text\n",
    "assets/logo.png": PNG,
    "inner/SKILL.md": b"---\nname: inner\ndescription: Inside.\n---\n",
    "scripts/run.sh": b"#!/bin/sh\necho one\n",
}
HERE = ".claude/skills/rates"


def under(folder, files=FOLDER):
    return {f"{folder}/{path}": data for path, data in files.items()}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def held(record):
    return {file.path: file.data for file in record.attached}


def ticks(page):
    return {
        value: "checked" in tag for tag, value in re.findall(r'(<input[^>]*name="shown\.([^"]+)"[^>]*>)', page.text)
    }


@pytest.mark.parametrize("named", [".", HERE, f"{HERE}/SKILL.md"])
def test_a_skills_folder_is_one_record(tmp_path, named):
    write_files(tmp_path, under(HERE, FOLDER | {"scripts/__pycache__/run.pyc": b"", ".DS_Store": b""}))
    reading = read_all([tmp_path / named])
    (record,) = reading.records
    assert (record.kind, record.title, held(record)) == ("skill", "new-rate", FOLDER)
    assert "synced into new-rate/" in reading.notes[0].cause


@pytest.mark.parametrize("named", ["assets", "assets/AGENTS.md", "inner/SKILL.md"])
def test_a_part_of_a_skill_never_becomes_a_rule(tmp_path, named):
    write_files(tmp_path, under(HERE) | {"CLAUDE.md": f"Read @{HERE}/assets/AGENTS.md"})
    assert [held(record) for record in read_all([tmp_path / HERE / named]).records] == [FOLDER]


def test_a_skill_claims_no_docs_beside_it(tmp_path):
    pages = {"docs/setup.md": "Set it up.", "guide/skill.md": "What a skill is.", "guide/more.md": "More."}
    write_files(tmp_path, pages | {"docs/SKILL.md": SKILL, "skills/low/skill.md": "Low."})
    assert {record.title: list(held(record)) for record in read_all([tmp_path]).records} == {
        "setup": [],
        "skill": [],
        "more": [],
        "new-rate": ["SKILL.md"],
        "low": ["SKILL.md"],
    }


def test_a_skill_that_cannot_be_held_whole_is_refused_by_name(tmp_path):
    write_files(tmp_path, under("linked") | under("clash", FOLDER | {"Steps.md": b""}) | {"key": "private"})
    (tmp_path / "linked/key.md").symlink_to(tmp_path / "key")
    reading = read_all([tmp_path])
    clash, linked = (failure.cause for failure in reading.failed)
    assert (reading.records, "Steps.md" in clash, "key.md: It is a link" in linked) == ([], True, True)


def test_a_page_keeps_its_images_and_reads_nothing_else(tmp_path):
    embedded = base64.b64encode(PNG + b"!").decode()
    page = (
        '# Kiln\n\n![a](img/a%20b.png "A") <img src="../top.png"> ![[wiki.png|100]] ![](/site.png) ![][r]\n'
        f"![](data:image/png;base64,{embedded}) ![](https://example.com/x.png) ![](../../out.png) ![](key.png)\n\n"
        "[r]: img/ref.png\n"
    )
    images = (
        "docs/img/a b.png",
        "top.png",
        "attachments/wiki.png",
        "static/site.png",
        "docs/img/ref.png",
        "../out.png",
    )
    write_files(repo := tmp_path / "repo", dict.fromkeys(images, PNG) | {"docs/kiln.md": page, ".env": "private"})
    (repo / "docs/key.png").symlink_to(repo / ".env")
    reading = read_all([repo])
    (record,) = reading.records
    (made,) = re.findall(r"embedded/\w+\.png", record.body)
    kept = ("img/a b.png", "_up/top.png", "wiki.png", "_root/site.png", "img/ref.png")
    assert held(record) == dict.fromkeys(kept, PNG) | {made: PNG + b"!"}
    assert {note.cause for note in reading.notes} == {"An image that it shows was not found."}


async def test_a_skill_is_read_approved_changed_and_comes_out_whole(work, team):
    work.write(under(HERE) | {".gitignore": ".env", f"{HERE}/.env": "private", "docs/a.md": "A page."})
    (work.repo / HERE / "scripts/run.sh").chmod(0o755)
    summary = await work.json("import", ".", "--request-review")
    assert (summary["created"], (await work.json("import", "."))["unchanged"]) == (2, 2)
    batch = await team.maintainer.get(summary["batches"][0]["url"])
    reviews = [row["review"].rpartition("/")[2] for row in summary["memories"]]
    for page in (batch, await team.maintainer.get("/reviews/together", review=reviews)):
        assert sorted(ticks(page).values()) == [False, True]
        assert "echo one" in page.text and "scripts/run.sh is a script" in words(page)
    await team.maintainer.post(batch.url, decision="approve", **{f"shown.{tick}": tick for tick in ticks(batch)})

    work.write({f"{HERE}/scripts/run.sh": "#!/bin/sh\necho two\n", f"{HERE}/steps.md": "Now: !`date`"})
    changed = next(row for row in (await work.json("import", "."))["memories"] if row["action"] == "updated")
    review = await team.maintainer.get(changed["review"])
    assert "<del>one</del><ins>two</ins>" in review.text and "new steps.md has an inline command" in words(review)
    await work.run("get", changed["id"], "--output", "out")
    assert contents(work.repo / "out") == FOLDER and (work.repo / "out/scripts/run.sh").stat().st_mode & 0o100
    assert (await work.run("get", changed["id"], "--file", "SKILL.md")).out == SKILL
    assert "new-rate" in words(await team.maintainer.get("/skills"))


async def test_an_earlier_releases_fact_becomes_the_skill(work, team):
    work.write(under(HERE))
    for title, path in (("new-rate", "SKILL.md"), ("steps", "steps.md")):
        content = {
            "title": title,
            "body": "As it was.",
            "tags": ["skill"],
            "source": (work.repo / HERE / path).as_uri(),
        }
        change = json.dumps({"action": "create", "content": content})
        await team.writer.call("import_apply", scope=team.scope, changes=[change])
    before = await work.memories()
    await work.json("import", ".", "--sync")
    skill, steps = map((await work.memories()).get, ("new-rate", "steps"))
    assert (skill["id"], skill["revision"], skill["kind"]) == (before["new-rate"]["id"], 2, "skill")
    assert (len(skill["files"]), steps["status"]) == (len(FOLDER), "retired")


async def test_a_credential_stops_only_its_own_skill_and_can_be_masked(work):
    key = "ghp_" + "Zk3vQ9mXw2Lr7TbN5cYd8HsA1fGj4PuE6oRi"
    work.write(under(HERE, FOLDER | {"run.py": f"TOKEN = '{key}'"}) | {"skills/b/SKILL.md": "Fine."})
    summary = await work.json("import", ".", status=1)
    assert (summary["created"], "run.py:1" in summary["failed"][0]["cause"]) == (1, True)
    await work.json("import", ".", "--mask-secrets")
    masked = await work.run("get", (await work.memories())["new-rate"]["id"], "--file", "run.py")
    assert masked.out == "TOKEN = '[redacted]'"


@pytest.mark.parametrize(("form", "path"), [("markdown", "export"), ("jsonl", "export.jsonl")])
async def test_files_go_through_an_export(work, team, form, path):
    work.write(under("made") | {"run.sh": "echo"})
    (work.repo / "run.sh").chmod(0o755)
    made = (await work.json("add", "--attach", "made"))["memory"]
    files = (await work.json("update", made["id"], "--attach", "run.sh"))["memory"]["files"]
    assert len(files) == len(FOLDER) + 1
    await work.json("export", "--format", form, "--output", path, "--history")
    assert (await work.json("import", path))["unchanged"] == 1
    other = await team.org.instance.org()
    token = (await other.user("ola", "web")).token
    assert (await work.json("import", path, scope=other / "web", token=token))["created"] == 1
    (copy,) = (await work.json("list", scope=other / "web", token=token))["results"]
    assert (await work.json("get", copy["id"], token=token))["memory"]["files"] == files
    if form == "markdown":
        await team.org.instance.sql("SELECT purge_memory(%(id)s)", id=made["id"])
        await work.json("export", "--output", path)
        assert contents(work.repo / path) == {}
