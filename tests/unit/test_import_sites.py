"""Documentation as site generators and vaults keep it: what a reader of the site sees is what is imported."""

import subprocess

import pytest

from tests.unit.test_import_formats import one, read

PAGE = "# Build agents\n\n## Sizes\n\nTwo cores.\n\n## Idle time\n\nTen minutes.\n"


def kinds(folder, files):
    subprocess.run(["git", "init", "-q", folder], check=True)
    return {(record.kind, record.is_private) for record in read(folder, files).records}


@pytest.mark.parametrize(
    ("name", "others", "kind"),
    [
        ("docs/ci/agents.md", {}, "fact"),
        ("src/content/docs/models/Claude.md", {}, "fact"),
        ("integrations/gemini.md", {"docs.json": "{}"}, "fact"),
        ("book/src/agent.config.md", {"book/book.toml": ""}, "fact"),
        ("docs/copilot-instructions.md", {}, "fact"),
        ("docs/setup.instructions.md", {}, "fact"),
        ("docs/tuning/memory.md", {}, "fact"),
        ("Agents.md", {".obsidian/app.json": "{}"}, "fact"),
        ("docs/AGENTS.md", {"mkdocs.yml": "nav:\n  - Agents: AGENTS.md"}, "fact"),
        ("docs/AGENTS.md", {"mkdocs.yml": "exclude_docs: AGENTS.md"}, "convention"),
        ("docs/CLAUDE.md", {}, "convention"),
        ("agents.md", {"mkdocs.yml": ""}, "convention"),
        ("api/claude.md", {}, "convention"),
        ("docs/.cursor/rules/style.md", {}, "convention"),
        (".github/copilot-instructions.md", {"mkdocs.yml": ""}, "convention"),
    ],
)
def test_a_page_is_told_from_an_instruction_file_of_the_same_name(tmp_path, name, others, kind):
    assert kinds(tmp_path, {name: PAGE} | others) == {(kind, False)}


@pytest.mark.parametrize(
    ("name", "front"), [("docs/CLAUDE.md", "sidebar_position: 2"), ("docs/cli.md", "name: cli\ntype: reference")]
)
def test_a_sites_front_matter_makes_neither_rules_nor_private_notes(tmp_path, name, front):
    assert kinds(tmp_path, {name: f"---\n{front}\n---\n{PAGE}"}) == {("fact", False)}


@pytest.mark.parametrize(
    ("name", "text", "body"),
    [
        (
            "a.mdx",
            '<Tabs>\n<TabItem value="test" default>\nWipe.\n</TabItem>\n<TabItem value="p" label="Live">\nCopy.\n'
            "</TabItem>\n</Tabs>\n\n<Do>Tell us.</Do>\n<Dont>Restart.</Dont>",
            "**test**\nWipe.\n**Live**\nCopy.\n[end of Tabs]\n\n**Do:** Tell us.\n**Dont:** Restart.",
        ),
        (
            "a.mdx",
            "<Tabs items={['Gas', \"Wood\"]}>\n<Tabs.Tab>Open it.</Tabs.Tab>\n<Tabs.Tab>Stack it.</Tabs.Tab>\n</Tabs>",
            "**Gas** Open it.\n**Wood** Stack it.",
        ),
        (
            "a.mdx",
            '<Aside type="danger" title="Hot">Wait.</Aside>\n<ParamField path="cone" type="int" required>Heat.</ParamField>',
            "**Danger: Hot** Wait.\n**ParamField (path: cone, type: int, required):** Heat.",
        ),
        (
            "a.mdx",
            "<Only platforms={['linux']} className=\"x\">\nMount.\n\nCopy.\n</Only>\n\nReboot.",
            "**Only (platforms: linux):**\nMount.\n\nCopy.\n[end of Only]\n\nReboot.",
        ),
        (
            "a.mdx",
            '| Gas | <Yes /> | <No/> |\n\n<CardGroup cols={2}>\n<Card title="Go" icon="x" href="/go" />\n</CardGroup>',
            "| Gas | **Yes** | **No** |\n\n**[Go](/go)**",
        ),
        (
            "a.md",
            '{{< tabs >}}\n{{% tab "Gas" %}}\nOpen.\n{{% /tab %}}\n{{< /tabs >}}\n{{< hint danger >}}Hot.{{< /hint >}}',
            "**Gas**\nOpen.\n[end of tabs]\n**Danger:** Hot.",
        ),
        (
            "a.md",
            '{% hint style="warning" %}\nHot.\n{% endhint %}\n{% ifversion old %}Wait.{% endif %}',
            "**Warning:**\nHot.\n[ifversion old]Wait.[end if]",
        ),
        ("a.md", '{% callout type="caution" %}\nHot.\n{% /callout %}', "**Caution:**\nHot."),
    ],
)
def test_a_component_keeps_what_it_says_of_its_text(tmp_path, name, text, body):
    assert one(tmp_path, name, text)[0].body == body


@pytest.mark.parametrize(
    ("name", "comment"),
    [
        ("CLAUDE.md", "<!--\n## Old\n\nOn Fridays.\n\n```\ngo\n```\n-->"),
        (".cursor/rules/a.mdc", "- <!-- On Fridays. -->"),
        ("a.md", "[//]: # (On Fridays.)\n[comment]: <> (On Fridays.)"),
        ("a.md", "%%\nOn Fridays.\n\nToo.\n%%"),
        ("a.md", "{# On Fridays. #}\n{{/* On Fridays. */}}"),
        ("a.md", "#+BEGIN_COMMENT\nOn Fridays.\n#+END_COMMENT"),
        ("a.mdx", "{/*\n<Note>On Fridays.</Note>\n\n`x`\n*/}"),
        ("a.rst", ".. On Fridays.\n   Too.\n\n   And more."),
        ("a.rst", "..\n   .. note:: On Fridays."),
        (
            "a.adoc",
            "// On Fridays.\n////\nOn Fridays.\n////\n[comment]\n--\nOn Fridays.\n\nToo.\n--\n[comment]\nOn Fridays.",
        ),
        ("a.html", "<!-- On Fridays. -->"),
    ],
)
def test_what_is_commented_out_is_left_out(tmp_path, name, comment):
    record, _ = one(tmp_path, name, f"Deploy on Tuesdays.\n\n{comment}\n\nAnd tell us.\n")
    assert record.body.split() == ["Deploy", "on", "Tuesdays.", "And", "tell", "us."]


def test_a_comment_goes_from_a_sentence_and_an_included_file_and_is_accounted_for(tmp_path):
    files = {"CLAUDE.md": "Deploy <!-- or not --> daily. %%sic%%\n\n@more.md", "more.md": "<!-- Never. -->\nTell us."}
    reading = read(tmp_path, files)
    assert [record.body for record in reading.records] == ["Deploy daily.\n\nTell us."]
    assert [note.cause.partition(": ")[2] for note in reading.notes if not note.is_routine] == [
        "<!-- or not -->",
        "%%sic%%",
        "<!-- Never. -->",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "Write `<!-- a -->`.\n\n- ```html\n  <!-- b -->\n  ```\n\nOr:\n\n    <!-- c -->"),
        ("a.md", "Open with <!-- and\n\nclose with --> later. 100%% of 5%% {#id} ${# a #}\n\n[top]: #top"),
        ("a.md", "Keep this.\n\n<!-- and all that follows an open comment"),
        (
            "a.rst",
            ".. _label:\n\n.. |x| replace:: y\n\n.. note::\n   Hot.\n\n.. [1] Foot.\n\nLike so::\n\n   .. a comment",
        ),
        ("a.rst", "Wait\n.. and see.\n\n.. code-block:: rst\n\n   .. a comment"),
    ],
)
def test_what_only_looks_like_a_comment_stays(tmp_path, name, text):
    assert one(tmp_path, name, text)[0].body == text


@pytest.mark.parametrize(
    ("today", "earlier"),
    [
        ("docs", ["versioned_docs/version-2.0", "site/api_versioned_docs/version-1.0"]),
        ("docs", ["docs/1.0", "docs/v0.9", "docs/versions/2.x", "docs/archive"]),
        ("content/v1.10/en", ["content/v1.9/en"]),
        ("site/latest", ["site/release-3.1"]),
        ("pages", ["logseq/bak/pages"]),
    ],
)
def test_earlier_versions_are_passed_over_unless_named(tmp_path, today, earlier):
    files = {f"{folder}/uploads.md": f"# Uploads\n\nAs in {folder}." for folder in (today, *earlier)}
    reading = read(tmp_path, files)
    assert [record.body for record in reading.records] == [f"# Uploads\n\nAs in {today}."]
    assert ["earlier version" in remark.cause for remark in reading.skipped] == [True] * len(earlier)
    assert len(read(tmp_path / earlier[0], {}).records) == 1


def test_folders_of_releases_that_are_no_copies_stay(tmp_path):
    files = {f"releases/{number}/index.md": f"# Release {number}\n\nNew." for number in ("1.0", "2.0")}
    files |= {f"blog/{year}/plans.md": f"# Plans\n\nOf {year}." for year in (2024, 2025)}
    assert len(read(tmp_path, files).records) == 4


@pytest.mark.parametrize("nothing", ["null", "Null", "NULL", "~", "None", "[]", "[ ]", "{}", '""', "", "null # later"])
def test_an_empty_value_in_front_matter_is_no_value(tmp_path, nothing):
    keys = ("title", "tags", "anchors", "aliases", "kind", "status", "review_by", "description", "globs")
    front = "---\n" + "".join(f"{key}: {nothing}\n" for key in keys) + "---\n"
    page, notes = one(tmp_path / "1", "dock.md", f"{front}Chock it.")
    assert (page.title, page.body, page.tags, page.anchors, page.review_by, notes) == (
        "dock",
        "Chock it.",
        [],
        [],
        "",
        [],
    )
    rule, _ = one(tmp_path / "2", ".cursor/rules/dock.mdc", f"{front}Chock it.")
    assert (rule.title, rule.body, rule.tags, rule.anchors) == ("Chock it.", "Chock it.", [], [])


@pytest.mark.parametrize(
    ("tags", "kept"),
    [("[a, null, ~]", ["a"]), ("\n- a\n- null\n-\n- ~", ["a"]), ('["null", null, ""]', ["null"]), ("none", [])],
)
def test_an_empty_item_is_no_tag_but_a_quoted_null_is(tmp_path, tags, kept):
    assert one(tmp_path, "a.md", f"---\ntags: {tags}\n---\nText.")[0].tags == kept


def test_an_antora_page_takes_attributes_links_and_images_from_its_site(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = {
        "antora.yml": "name: pottery\nasciidoc:\n  attributes:\n    top-heat: '1222@'\n",
        "modules/kiln/images/cone.svg": "<svg/>",
        "modules/kiln/pages/gas/fire.adoc": (
            "Up to {top-heat}.\nxref:load.adoc[]\nxref:glaze:mix.adoc#dry[Mix]\nxref:pottery::index.adoc[Home]\n"
            "xref:shop::index.adoc[Shop]\nimage:cone.svg[Cone,200]"
        ),
    }
    (record,) = read(tmp_path, files).records
    assert record.body.split("\n") == [
        *("Up to 1222.", "[](../load.adoc)", "[Mix](../../../glaze/pages/mix.adoc#dry)"),
        *("[Home](../../../ROOT/pages/index.adoc)", "[Shop](shop::index.adoc)", "![Cone](../../images/cone.svg)"),
    ]
    assert len(record.files) == 1


def test_a_docusaurus_page_finds_the_images_of_the_site_beside_it(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    page = "![A](/img/a.svg){' '}![B](@site/static/img/b.svg)"
    files = {"docs/a.mdx": page, "website/static/img/a.svg": "<svg/>", "website/static/img/b.svg": "<svg />"}
    (record,) = read(tmp_path, files).records
    assert (record.body, len(record.files)) == (page.replace("{' '}", " "), 2)
