"""What the importer makes of files, before any server is involved."""

import json
import subprocess

import pytest

from cairn_cli.importer.decisions.links import Links
from cairn_cli.importer.discovery import read_all
from tests.support.workplace import write_files

REST = "\n\n## Context\n\nLoad grew.\n\n## Decision\n\nUse a queue.\n"
NEW = "[9. New](0009-new.md)"


def read(folder, files):
    write_files(folder, files)
    return read_all([folder])


@pytest.mark.parametrize(
    ("head", "status", "is_linked"),
    [
        ("# Old\n\n## Status\n\nAccepted", "active", False),
        (f"# Old\n\n## Status\n\nAccepted\n\nSuperceded by {NEW}", "superseded", True),
        (f"# Old\n\n## Status\n\n⌛️ **Superseded** by\n{NEW}", "superseded", True),
        (f"# Old\n\n## Status\n\n~~Accepted~~ Replaced by {NEW}", "superseded", True),
        (f"# Old\n\n## Status\n\nSuperseded\n\nSee {NEW}.", "superseded", True),
        (f"# Old\n\n## Status\n\nSuperseded (see {NEW})", "superseded", True),
        ("# Old\n\n## Status\n\nSuperseded by ADR-0009 on 2024-03-01", "superseded", True),
        ("# Old\n\n## Status\n\nSuperseded on 2024-03-01 by ADR 9", "superseded", True),
        ("# Old\n\n## Status\n\nSuperseded by [ADR 9][next]\n\n[next]: 0009-new.md", "superseded", True),
        (
            "# Old\n\n## Status\n\nSuperseded by [it](https://example.com/r/blob/main/adr/0009-new.md)",
            "superseded",
            True,
        ),
        ("# Old\n\n## Status\n\nSuperseded by https://example.com/r/pull/9", "superseded", False),
        ("#Old\n\n## Status\n\nSuperseded", "superseded", False),
        ("# Old\n\n## Status\n\nSuperseded by ADR-0404", "superseded", False),
        ("# Old\n\n## Status: superseded by 0009", "superseded", True),
        (f"Old\n===\n\nStatus\n------\n\nSuperseded by {NEW}", "superseded", True),
        (f"# Old\n\n**Status**\n\nSuperseded by {NEW}", "superseded", True),
        (f"# Old\n\n- Status: superseded by {NEW}\n- Date: 2024-01-01", "superseded", True),
        (f"# Old\n\n- Status: accepted\n\n## Links\n\n- Superseded by {NEW}", "superseded", True),
        (f"# Old\n\n> **Note:** This ADR has been superseded by {NEW}.", "superseded", True),
        (f"---\nstatus: superseded by {NEW}\n---\n# Old", "superseded", True),
        ('---\nStatus: "Superseded"\nsuperseded-by: 9\n---\n# Old', "superseded", True),
        (f"# Old\n\n| | |\n|--|--|\n| Status | Approved |\n| Superseded by: | {NEW} |", "superseded", True),
        (f"# Old\n\n| Date | Status |\n|--|--|\n| 2024 | Superseded by {NEW} |", "superseded", True),
        ("# [Superseded] Old", "superseded", False),
        ("# Old\n\n| | |\n|--|--|\n| Status | Approved |\n| Superseded by: | N/A |", "active", False),
        ("# Old\n\n- Status: accepted\n- Superseded by: -\n- Supersedes: none", "active", False),
        ("# Old\n\n## Status\n\nAccepted\n\n## Superseded by\n\nNone", "active", False),
        (f"# Old\n\n## Status\n\nPartially superseded by {NEW}", "active", False),
        (f"# Old\n\n## Status\n\nSuperseded in part by {NEW}", "active", False),
        (f"# Old\n\n## Status\n\nAccepted. Will be superseded by {NEW}", "active", False),
        (f"# Old\n\n## Status\n\nAccepted, amended by {NEW}", "active", False),
        ("# Old\n\n## Status\n\nAccepted <!-- or superseded by ADR-9 -->", "active", False),
        ("# Old\n\n## Status\n\n- [x] Accepted\n- [ ] Superseded\n- [ ] Rejected", "active", False),
        ("# Old\n\nStatus: proposed | accepted | rejected | superseded", "active", False),
        ("# Old\n\n## Example\n\n```\n## Status\nSuperseded by ADR-9\n```\n\nStatus: rejected", "active", False),
        ("# Old\n\n## Status\n\nAccepted, since the other way was rejected", "active", False),
        ("# Old\n\n## Status\n\nAccepted. The cache was replaced by a table.", "active", False),
        ("# Old\n\n## Status\n\nAccepted. ADR-9 is superseded by this one.", "active", False),
        ("# Old\n\n## Status\n\nThis decision has been superseded by ADR-9.", "superseded", True),
        ("# Old\n\nSuperseded records are kept.\n\n## Options\n\nThis proposal was rejected.", "active", False),
        ("# Old\n\nStatus: Accepted; retry policy superseded by ADR-9", "active", False),
        ("# Old\n\n## Status\n\nAccepted. Its point 2 is\nsuperseded by ADR-9.", "active", False),
        ("# Old\n\nStatus: Accepted\nSuperseded by: none (but see ADR-9)", "active", False),
        ("# Old\n\n**Date:** 2024 · **Status:** Superseded by ADR-9 — some jobs moved", "superseded", True),
        ("# Old\n\nDate: 2024 | Status: Accepted (by vote) and later superseded by ADR009", "superseded", True),
        ("# Old\n\n## Status\n\n❌ Rejected (too slow)", "retired", False),
        ("# Old\n\n## Status\n\nAccepted 2020-01-01, deprecated 2022-01-01", "retired", False),
        ("---\nstatus: { deprecated }\n---\n# Old", "retired", False),
    ],
)
def test_a_records_status_and_successor(tmp_path, head, status, is_linked):
    old, new = read(tmp_path, {"adr/0001-old.md": head + REST, "adr/0009-new.md": "# New" + REST}).records
    assert (old.kind, old.status) == ("decision", status)
    meant = {path for words in old.superseded_by for path in Links([old, new]).meant_by(words, old.path)}
    assert meant == ({new.path} if is_linked else set())


@pytest.mark.parametrize(
    ("head", "numbers"),
    [
        ("Status: Accepted (supersedes ADR-1)", [1]),
        ("Status: Accepted\n\n## Why\n\nThis supersedes ADR-0001: it was slow.", [1]),
        ("- Supersedes: ADR-1, ADR-2\n- Related: ADR-3", [1, 2]),
        ("## Status\n\nAccepted. ADR-2 is superseded by this decision.", [2]),
        ("Status: Accepted\n\n## Links\n\n- Supersedes [One](0001-a.md)\n- Refines [Two](0002-a.md)", [1]),
        ("Status: Accepted. Supersedes ADR-1's retry rule.", []),
        ("Status: Accepted. Supersedes the retry rule of [ADR-1](0001-a.md).", []),
        ("Status: Accepted. In part supersedes ADR-1.", []),
        ("Supersedes: — · Related: ADR-1", []),
    ],
)
def test_what_a_record_supersedes(tmp_path, head, numbers):
    files = {f"adr/000{number}-a.md": f"# R{number}{REST}" for number in (1, 2, 3)}
    *olds, new = read(tmp_path, files | {"adr/0009-new.md": f"# New\n\n{head}{REST}"}).records
    meant = [path for words in new.supersedes for path in Links([*olds, new]).meant_by(words, new.path)]
    assert (new.status, meant) == ("active", [olds[number - 1].path for number in numbers])


def test_a_repeated_number_names_no_record(tmp_path):
    files = {f"adr/{name}.md": f"# {name}{REST}" for name in ("0001-a", "0002-b", "0002-c", "0003-d")}
    records = read(tmp_path, files).records
    assert Links(records).meant_by("ADR-2 and ADR-3", records[0].path) == [records[3].path]


def test_indexes_and_templates_are_skipped_but_records_about_them_are_not(tmp_path):
    skipped = {
        "README.md": "# Decisions\n\n## Status\n\nOne of accepted or superseded.",
        "log.md": "# Log\n\n- [One](0001-prompt-template.md)\n",
        "adr-template.md": "# Name it" + REST,
        "ACME-ADR-0000-template.md": "# Ours" + REST,
        "0000-blank.md": "# {short title of the problem}" + REST,
    }
    kept = {
        "0001-prompt-template.md": "# Prompt template" + REST,
        "0002-index.md": "# Index" + REST,
        "0003-queue/README.md": "# Queue" + REST,
        "0002-left-in.md": "# {short title of the problem}" + REST,
    }
    reading = read(tmp_path / "adr", skipped | kept)
    assert {remark.path.name for remark in reading.skipped} == set(skipped)
    assert [(r.title, r.kind) for r in reading.records] == [
        (t, "decision") for t in ("Prompt template", "Index", "0002-left-in", "Queue")
    ]


CLEAN = "---\ntitle: Café rules\ntags: [ci, db]\nstatus: deprecated\n---\n\n# Heading" + REST


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("---\n", "--- \n") + "\n\n",
        CLEAN.replace("title: Café rules", 'Title:\t"Café rules"  # short').replace("[ci, db]", "ci, db"),
        CLEAN.replace("[ci, db]", "\n- ci\n- 'db'").replace("status:", "owner: {a: [\nstatus :"),
        CLEAN.replace("title: Café rules", "title: >\n  Café\n  rules").replace("\n---\n", "\n...\n"),
    ],
)
def test_files_as_people_save_them_equal_clean_ones(tmp_path, saved):
    clean, twin = read(tmp_path, {"a.md": CLEAN, "b Zürich (copy).MD": saved}).records
    assert (twin.content, twin.status) == (clean.content, "retired")
    assert (clean.title, clean.tags) == ("Café rules", ["ci", "db"])


def test_no_break_spaces_hide_no_heading_or_status(tmp_path):
    text = ("# 1. Use a queue\n\n## Status\n\nSuperseded by ADR 9" + REST).replace(" ", "\xa0")
    (record,) = read(tmp_path, {"0001-a.md": text}).records
    assert (record.title, record.kind, record.status) == ("1. Use a queue", "decision", "superseded")
    assert record.body == text.strip()


@pytest.mark.parametrize("title", ["Deploys: the order", "2026-01-05", "no", "Fix #12", "[WIP] *new*", "1.10"])
def test_front_matter_is_text_as_written(tmp_path, title):
    (record,) = read(tmp_path, {"a.md": f"---\ntitle: {title}\ntags: [3.10, no]\n---\nText."}).records
    assert (record.title, record.tags, record.body) == (title, ["3.10", "no"], "Text.")


def test_instruction_files_are_split_by_section_and_anchored_to_what_they_govern(tmp_path):
    agents = "# AGENTS.md\n\nBe brief.\n\n## Tests\n\n```sh\n## no heading\n```\n\n### Slow\n\nMark them.\n\n## Empty\n\n## Tests\n\nAgain."
    files = {
        "CLAUDE.md": "@api/AGENTS.md\n",
        "api/AGENTS.md": agents,
        ".cursor/rules/web.mdc": "---\ndescription: Web: style\nglobs: *.ts,api/**/*.ts\n---\nNo default exports.",
        "node_modules/x/AGENTS.md": "Not ours.",
    }
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    rule, intro, tests, again = read(tmp_path, files).records
    assert (rule.title, rule.kind, rule.anchors) == ("Web: style", "convention", ["*.ts", "api/**/*.ts"])
    assert (intro.title, tests.title, again.part, tests.anchors) == ("Be brief.", "Tests", "tests-1", ["api"])
    assert "## no heading" in tests.body and tests.body.endswith("Mark them.")


def test_a_deep_list_hides_no_later_section_and_a_quoted_heading_starts_none(tmp_path):
    deep = "".join(f"{'  ' * depth}- Step\n" for depth in range(15))
    text = f"## Build\n\n{deep}\n> ## Quoted\n\n- Listed\n  ---\n\n***\nTests\n-----\n\nRun them."
    assert [record.title for record in read(tmp_path, {"AGENTS.md": text}).records] == ["Build", "Tests"]


def test_claude_codes_memory_folder(tmp_path):
    files = {
        "MEMORY.md": "# Memory\n\n- [Real database](db.md) — no mocks\n- [Board](board.md) — bugs\n",
        "db.md": "---\nname: Real database\ndescription: No mocks\nmetadata:\n  type: feedback\n---\nThey hid a bug.",
        "board.md": "Bugs go on the board.",
    }
    board, database = read(tmp_path / "memory", files).records
    assert (database.title, database.kind, database.body) == ("Real database", "lesson", "No mocks\n\nThey hid a bug.")
    assert board.is_private and database.is_private


def test_the_reference_servers_graph_with_a_bad_line(tmp_path):
    rows = [
        {"type": "relation", "from": "api", "to": "db", "relationType": "reads"},
        {"type": "entity", "name": "api", "entityType": "service", "observations": ["Port 80"]},
        {"type": "entity", "name": "db", "observations": "oops"},
    ]
    reading = read(tmp_path, {"memory.jsonl": "\n".join(map(json.dumps, rows)) + "\n{", "log.jsonl": '{"a": 1}'})
    assert [record.body for record in reading.records] == ["api (service)\n\n- api reads db\n- Port 80"]
    assert [remark.cause[:7] for remark in reading.failed] == ["Line 3:", "Line 4:"]


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    write_files(tmp_path, {"private.md": "Private.", "docs/a.md": "Public."})
    (tmp_path / "docs/b.md").symlink_to(tmp_path / "private.md")
    (tmp_path / "docs/c.md").symlink_to("a.md")
    assert [record.body for record in read_all([tmp_path / "docs"]).records] == ["Public."]
