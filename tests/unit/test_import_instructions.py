"""Agents' instruction files: each rule is kept, with the condition that it applies under."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_cli.importer.discovery import read_all
from tests.support.workplace import write_files

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))


def read(folder, files, *names):
    write_files(folder, files)
    subprocess.run(["git", "init", "-q", folder], check=True)
    return read_all([folder / name for name in names or ["."]])


def test_each_agents_rule_files_are_conventions(tmp_path):
    names = (
        *(".clinerules/a.md", ".windsurfrules", ".windsurf/rules/a.md", ".kiro/steering/a.md", ".roo/rules/a.txt"),
        *(".roorules", ".continue/rules/a.md", ".amazonq/rules/a.md", ".junie/guidelines.md", ".goosehints"),
    )
    records = read(tmp_path, {name: f"Obey {name}." for name in names}).records
    assert sorted((r.body, r.kind, r.anchors) for r in records) == sorted(
        (f"Obey {name}.", "convention", []) for name in names
    )


@pytest.mark.parametrize(
    ("name", "fields", "anchors", "condition"),
    [
        (".cursor/rules/a.mdc", "globs: app/{web,api}/**, docs/**/*", ["app/web", "app/api", "docs"], ""),
        (".cursor/rules/a.mdc", "globs: *.{c,h}", ["*.c", "*.h"], "Applies to `*.{c,h}`."),
        (".cursor/rules/a.mdc", "globs: *.c\nalwaysApply: true", [], ""),
        (
            "app/.cursor/rules/a.mdc",
            "globs: ['db/**', '!db/old/**']",
            ["app/db"],
            "Applies to `db/**`, not `db/old/**`.",
        ),
        (".cursor/rules/a.mdc", "description: Locks\nglobs:\nalwaysApply: false", [], "Applies when relevant: Locks"),
        (
            ".claude/rules/a.md",
            "paths:\n  - src/**/*.{go,s}",
            ["src/**/*.go", "src/**/*.s"],
            "Applies to `src/**/*.{go,s}`.",
        ),
        (".github/instructions/a.instructions.md", "applyTo: '**'", [], ""),
        (
            ".github/instructions/a.instructions.md",
            'applyTo: "**/*_test.go,e2e/**"',
            ["**/*_test.go", "e2e"],
            "Applies to `**/*_test.go`, `e2e/**`.",
        ),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: 'ui/**'", ["ui"], ""),
        (".windsurf/rules/a.md", "trigger: manual", [], "Applies only when asked for."),
        (".roo/rules-debug/a.md", "", [], "Applies in the `debug` mode."),
        (".cursor/rules/a.mdc", "globs: v{1..99999999}/**", [], "Applies to `v{1..99999999}/**`."),
    ],
)
def test_a_rule_keeps_its_condition(tmp_path, name, fields, anchors, condition):
    (record,) = read(tmp_path, {name: f"---\n{fields}\n---\nLock first."}).records
    assert (record.anchors, record.body) == (anchors, f"Lock first.\n\n{condition}".strip())


def test_a_title_has_no_bullet(tmp_path):
    (record,) = read(tmp_path, {".cursorrules": "- Vent the kiln.\n"}).records
    assert (record.title, record.body) == ("Vent the kiln.", "- Vent the kiln.")


def test_a_heading_may_be_a_rule_a_chapter_or_an_empty_label(tmp_path):
    text = "# Never fire a wet pot\n\n## Wear gloves\n\n## Todo\n\n# Glazing\n\n## Dips\n\n- Stir\n  - well\n- Dip"
    reading = read(tmp_path, {"AGENTS.md": text})
    assert [(record.title, record.body) for record in reading.records] == [
        ("Never fire a wet pot", "# Never fire a wet pot"),
        ("Wear gloves", "## Wear gloves"),
        ("Glazing: Dips", "## Dips\n\n- Stir\n  - well\n- Dip"),
    ]
    assert [note.cause for note in reading.notes] == ["“Todo” has no text of its own, and is left out."]


def test_a_link_with_an_instruction_files_name_makes_its_target_one(tmp_path):
    write_files(tmp_path, {"docs/guide.md": "## Kiln\n\nVent it.\n\n## Wheel\n\nWipe it."})
    (tmp_path / "CLAUDE.md").symlink_to("docs/guide.md")
    for given_path in ("CLAUDE.md", "."):
        records = read(tmp_path, {}, given_path).records
        assert [(r.path.name, r.kind, r.anchors) for r in records] == [("guide.md", "convention", [])] * 2


@pytest.mark.parametrize("target", [".env", "mine/notes.md"])
def test_a_link_brings_in_nothing_private(tmp_path, target):
    (tmp_path / "AGENTS.md").symlink_to(target)
    reading = read(tmp_path, {target: "Private.", ".gitignore": "mine/"})
    assert (reading.records, "AGENTS.md" in [remark.path.name for remark in reading.skipped]) == ([], True)


def test_includes_are_taken_once_and_other_names_are_text(tmp_path):
    files = {
        "CLAUDE.md": "@AGENTS.md\n\n## Git\n\n@docs/git.md\n\n## Ask\n\n@potters\n\n## Map\n\nSee @docs/map.md for `@docs/x.md`.",
        "AGENTS.md": "Be brief.",
        "docs/git.md": "---\ntitle: Git\n---\nRebase.\n\n- tags @tags.md\n\n@../CLAUDE.md",
        "docs/tags.md": "Sign them.\n\n@git.md",
        "docs/map.md": "The kiln is outside.",
    }
    for given_path in ("CLAUDE.md", "."):
        bodies = {record.body: record.kind for record in read(tmp_path, files, given_path).records}
        assert bodies == {
            "## Git\n\nRebase.\n\n- tags @tags.md\n\nSign them.\n\n@git.md\n\n\n@../CLAUDE.md": "convention",
            "## Ask\n\n@potters": "convention",
            "## Map\n\nSee @docs/map.md for `@docs/x.md`.": "convention",
            "Be brief.": "convention",
            "The kiln is outside.": "fact",
        }


@pytest.mark.parametrize("name", ["../outside.md", "{top}/outside.md", "link.md", "mine.md", ".env", ".git/note.md"])
def test_an_include_reads_nothing_outside_the_repository_or_private(tmp_path, name):
    name, repository = name.format(top=tmp_path), tmp_path / "repository"
    write_files(tmp_path, {"outside.md": "Private.", "repository/.gitignore": "mine.md"})
    (repository / "link.md").symlink_to(tmp_path / "outside.md")
    files = dict.fromkeys(("mine.md", ".env", ".git/note.md"), "Private.") | {"CLAUDE.md": f"Be brief.\n\n@{name}"}
    reading = read(repository, files, "CLAUDE.md")
    assert [record.body for record in reading.records] == [files["CLAUDE.md"]]
    assert [name in note.cause for note in reading.notes] == [True]


LINES = (
    *(
        "# {}",
        "## {}",
        "### {}",
        "#### {}",
        "## Never {}",
        "# {} now please",
        "{}\n---",
        "{}\n===",
        "## {} " + "long " * 70,
    ),
    *(
        "{}",
        "- {}",
        "    {}",
        "> {}",
        "@{}",
        "- @{}.md",
        "| {} |",
        "<div>{}",
        "```{}",
        "```",
        "",
        "",
        "---",
        "@more.md",
    ),
)


@settings(max_examples=300 + 100 * SOAK, derandomize=not SOAK, deadline=None, database=None)
@given(st.sampled_from(["", "description: {}", "globs: {}/*.c", "{}: x"]), st.lists(st.sampled_from(LINES), max_size=9))
def test_every_line_is_in_a_memory_or_reported(field, lines):
    lines = [f"---\n{field}\n---"] * bool(field) + lines
    words = [f"word{chr(ord('a') + number)}" for number in range(len(lines))]
    text = "\n".join(line.format(word) for line, word in zip(lines, words, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), {"AGENTS.md": text, "more.md": "Included."})
        reading = read_all([Path(folder, "AGENTS.md")])
    said = str([record.content for record in reading.records] + [note.cause for note in reading.notes])
    words = words[bool(field) :] if reading.skipped else words  # a condition with no rule is reported with its file
    assert [word for word in words if word in text and word not in said] == []
    assert len({record.part for record in reading.records}) == len(reading.records)
