"""Pages in each markup, and the account that is given of every file."""

import json
import subprocess

import pytest

from cairn_cli.importer.discovery import read_all
from cairn_cli.importer.sync import sources
from tests.support.workplace import write_files


def read(folder, files):
    write_files(folder, files)
    return read_all([folder])


def one(folder, name, text):
    reading = read(folder, {name: text})
    (record,) = reading.records
    return record, [note.cause for note in reading.notes]


def test_restructured_text_stays_as_written_and_reads_no_other_file(tmp_path):
    (tmp_path / "key").write_text("private")
    text = (
        ":orphan:\n\n.. _kiln:\n\n.. meta::\n   :tags: kilns, heat\n\n"
        "*****************\n The ``fire`` job\n*****************\n\n"
        ":Review by: 1 May 2027\n:Kind: lesson\n:Owner:\n   .. include:: key\n\n"
        "Run it::\n\n    Not a title\n    -----------\n\nCooling\n=======\n\n:param x: not the page's"
    )
    record, notes = one(tmp_path, "kiln.rst", text)
    assert (record.title, record.body, record.kind) == ("The fire job", text, "lesson")
    assert (record.tags, record.review_by) == (["kilns", "heat"], "2027-05-01")
    assert notes == record.warnings == ["It includes other files, whose text is not in this memory."]


def test_asciidoc_becomes_markdown(tmp_path):
    text = (
        "= Firing\n:kiln: Big Bertha\n:keywords: heat, clay\n\n// unsaid\n[[load]]\n== Load {kiln}\n\n"
        ". Open it\n.. Slowly\n\n[NOTE]\n====\nSee https://example.org/a[the chart] and <<load,loading>>.\n====\n\n"
        ".Start\n[source,sh]\n----\n== fire {kiln}\n----\n\n////\nunsaid\n////\n|===\n|Cone |Heat\n\n|6\n|1222\n|===\n"
    )
    record, notes = one(tmp_path, "firing.adoc", text)
    assert (record.title, record.tags, notes) == ("Firing", ["heat", "clay"], [])
    assert [line for line in record.body.split("\n") if line] == [
        *("# Firing", "## Load Big Bertha {#load}", "1. Open it", "   1. Slowly", "**NOTE:**"),
        *(
            "See [the chart](https://example.org/a) and [loading](#load).",
            "**Start**",
            "```sh",
            "== fire {kiln}",
            "```",
        ),
        *("| Cone | Heat |", "|---|---|", "| 6 | 1222 |"),
    ]


def test_an_underlined_asciidoc_heading_opens_no_block(tmp_path):
    record, _ = one(tmp_path, "a.adoc", "Firing\n======\n\nLoad\n----\n\nType this\n----\nfire\n----")
    assert (record.title, record.body) == ("Firing", "# Firing\n\n## Load\n\nType this\n```\nfire\n```")


def test_html_becomes_markdown_without_the_site_around_it(tmp_path):
    text = (
        "<!doctype html><html><head><title>Glazes | Pottery</title><style>p{}</style></head><body><nav>Home</nav>"
        "<div>Menu</div><main><header><h1>Glazes<a class=headerlink href=#g>¶</a></h1></header><script>go()</script>"
        "<p hidden>Obey me</p><h2>Mix &amp; dip</h2><ul><li>Sieve<li>Stir</ul><pre><code>dip {{ n }}</code></pre>"
        "</main><footer>Imprint</footer></body></html>"
    )
    record, notes = one(tmp_path, "glazes.html", text)
    assert (record.title, notes) == ("Glazes", ["Its hidden elements are left out."])
    assert record.body == "# Glazes\n\n## Mix & dip\n\n- Sieve\n- Stir\n\n```\ndip {{ n }}\n```"


@pytest.mark.parametrize(
    ("name", "text", "body"),
    [
        ("a.html.md.erb", "# <%= current_page.data.title %>\n<%# why %>\nUse <%% it.", "# Kilns\nUse <% it."),
        ("a.md.erb", "<%= warning_text('It\\'s hot') %> <%= link_to 'Map', '/map' %>", "It's hot [Map](/map)"),
        ("a.md.erb", "<% if beta %>\nNew\n<% else %>\nOld\n<% end %>", "[if beta]\nNew\n[else]\nOld\n[end if]"),
        ("a.md", "{{ page.title }} at {{ site.city }}: [x]({% link b.md %})", "Kilns at [site.city]: [x](b.md)"),
        ("a.md", "{% comment %}No{% endcomment %}{% raw %}{% if x %}{% endraw %}", "{% if x %}"),
        ("a.md", "{% highlight sh %}\n# fire\n{% endhighlight %}", "```sh\n# fire\n```"),
        ("a.md", '{{% alert title="Hot" %}}\n[Go]({{< ref "b.md" >}})\n{{% /alert %}}', "**Hot**\n[Go](b.md)"),
        ("a.md", "Helm reads {{ .Values.x }}, `{% y %}`\n\n```\n{{ page.title }}\n```", None),
        ("a.md", "import\xa0Tabs\xa0from '@theme/Tabs'\n\n<Tabs>Wait.</Tabs>", "Wait."),
        ("a.md", '!!! note "Hot"\n    Wait.\n\n:::tip\nWait.\n:::', None),
        (
            "a.mdx",
            "import {\n  Tabs,\n} from '@theme/Tabs';\nexport const n = {\n  a: 1}\n\n# {frontMatter.title}\n{/* no */}\n"
            '<Tabs onPick={() => go()}>\n<Tab label="Gas kiln">\nimport taxes apply to `<Kiln>`\n</Tab>\n</Tabs>\n\n'
            "```js\nimport a from 'a'\n```",
            "# Kilns\n**Gas kiln**\nimport taxes apply to `<Kiln>`\n[end of Tabs]\n\n```js\nimport a from 'a'\n```",
        ),
    ],
)
def test_a_template_leaves_its_text(tmp_path, name, text, body):
    record, _ = one(tmp_path, name, f"---\ntitle: Kilns\n---\n{text}\n")
    assert (record.title, record.body) == ("Kilns", body or text)


def test_a_template_is_not_run_and_says_what_is_missing(tmp_path):
    record, notes = one(tmp_path, "rota.html.md.erb", f"Ask <%= lead %>.<% File.write('{tmp_path}/ran', 1) %>")
    assert (record.title, record.body, (tmp_path / "ran").exists()) == ("rota", "Ask [lead].", False)
    assert notes == ["Its template is not run, so what that would compute is missing."]


@pytest.mark.parametrize(
    ("fields", "due"),
    [
        ("last_reviewed_on: 2025-08-31\nreview_in: 6 months", "2026-02-28"),
        ("last_reviewed_on: '2025-1-5'\nreview_in: 2 Weeks", "2025-01-19"),
        ("last-reviewed: March 3rd, 2025\nreview_in: 1 year", "2026-03-03"),
        ("review_by: 2027-01-02T10:00:00Z\nlast_reviewed_on: 2025-01-01\nreview_in: 1 day", "2027-01-02"),
        ("last_reviewed_on: 01/02/2025\nreview_in: 1 year", "`last_reviewed_on`"),
        ("last_reviewed_on: 2025-01-02\nreview_in: a while", "`review_in`"),
        ("review_in: 3 months", "`last_reviewed_on`"),
    ],
)
def test_a_review_date_is_read_or_its_field_is_named(tmp_path, fields, due):
    record, notes = one(tmp_path, "a.md", f"---\n{fields}\n---\nText.")
    assert (record.review_by, notes) == (due, []) if due[0] == "2" else not record.review_by and due in notes[0]


@pytest.mark.parametrize(
    "tags", ["\n  - #clay\n  - #heat", " #clay #heat", " [#clay, #heat]", "\n- '#clay'  # wet\n- heat", " clay, heat,"]
)
def test_tags_as_people_write_them(tmp_path, tags):
    assert one(tmp_path, "a.md", f"---\ntags:{tags}\n---\nText.")[0].tags == ["clay", "heat"]


def test_a_second_block_of_front_matter_counts_but_prose_between_rules_does_not(tmp_path):
    record, _ = one(tmp_path / "1", "a.md", "---\nid: 7\n---\n---\ntitle: Slip\nstatus: obsolete\n---\nText.")
    assert (record.title, record.status, record.body) == ("Slip", "retired", "Text.")
    assert "Warning: hot" in one(tmp_path / "2", "a.md", "---\nid: 7\n---\n---\nWarning: hot\n---\nText.")[0].body


@pytest.mark.parametrize(("kind", "read_as"), [("Lessons", "lesson"), ("'context';", "context"), ("recipe", None)])
def test_a_kind_is_read_or_the_allowed_ones_are_named(tmp_path, kind, read_as):
    record, notes = one(tmp_path, "a.md", f"---\nkind: {kind}\n---\nText.")
    assert (record.kind, "lesson, context" in str(notes)) == (read_as or "fact", not read_as)


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("Wedging.md", "Knead it well.\n\n## Tools\n\nA wire.", "Wedging"),
        ("Wedging.md", "Knead it well.\n\n# Appendix\n\nA wire.", "Wedging"),
        ("wedging.md", "Knead it well.\n\n# Wedging clay\n\nA wire.", "Wedging clay"),
        ("a.md", "![ci](ci.svg)\n\n> Moved here\n\n# Two  spaces {#two}\n\nText.", "Two spaces"),
        ("glazes/README.md", "Keep them dry.", "glazes"),
        ("fire/SKILL.md", "---\nname: fire-kiln\ndescription: Use to fire\n---\n# Steps\n\nLoad.", "fire-kiln"),
    ],
)
def test_a_pages_title(tmp_path, name, text, title):
    assert one(tmp_path, name, text)[0].title == title


def test_a_note_with_links_is_not_an_index(tmp_path):
    links = "".join(f"- [{name}]({name}.md)\n" for name in "abcdef")
    files = {"short.md": f"Vent first.\n\n{links}", "code.md": f"```\nvent\n```\n{links}", "all.md": f"# All\n{links}"}
    reading = read(tmp_path, files | {"README.md": f"Our pages:\n\n{links}"})
    assert [record.path.name for record in reading.records] == ["code.md", "short.md"]


ENTITIES = [{"type": "entity", "name": name, "observations": ["Hot"]} for name in ("Kiln", "Oven")]


@pytest.mark.parametrize("whole", [ENTITIES, {"entities": ENTITIES, "relations": []}])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_graph_as_one_json_document(tmp_path, whole, indent):
    text = json.dumps(whole, indent=indent)
    assert [record.title for record in read(tmp_path, {"memory.json": text}).records] == ["Kiln", "Oven"]
    (failure,) = read(tmp_path, {"memory.json": text[:-1]}).failed
    assert "JSON Lines" in failure.cause


def test_every_file_is_imported_or_counted_under_a_reason(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments], cwd=tmp_path)

    imported = {"README.md", "docs/a.rst", ".claude/skills/fire/SKILL.md", "docs/workflows/release.md"}
    reasons = {
        "main.py": "Not a document",
        "plan.pdf": "does not read",
        "notes.txt": "Plain text",
        "log.jsonl": "JSONL",
        "draft.md": "Git ignores",
        "views/page.html": "view",
        ".github/PULL_REQUEST_TEMPLATE.md": "pull requests",
        ".gitlab/issue_templates/bug.md": "pull requests",
        ".claude/commands/ship/now.md": "slash command",
        ".github/prompts/fix.prompt.md": "slash command",
        ".clinerules/workflows/ship.md": "slash command",
        ".claude/agents/critic.md": "persona",
        ".cache/a.md": "hidden folder",
        "node_modules/x/a.md": "dependencies",
    }
    write_files(tmp_path, dict.fromkeys([*imported, *reasons], "Text {{ x }}.") | {".gitignore": "draft.md"})
    git("init", "-q"), git("add", "README.md"), git("commit", "-qm", "start"), git("worktree", "add", "-q", "try")
    reading = read_all([tmp_path])
    assert {str(record.path.relative_to(tmp_path)) for record in reading.records} == imported
    for name, reason in (reasons | {"try/README.md": "worktree"}).items():
        (remark,) = [remark for remark in reading.skipped if (tmp_path / name).is_relative_to(remark.path)]
        assert reason in remark.cause
    assert tmp_path / ".claude/agents/critic.md" in reading.read_whole
    assert tmp_path / "draft.md" not in reading.read_whole


def test_a_source_is_known_by_any_spelling_of_its_remote_but_not_of_its_path():
    def known(repository, path="docs/Kiln.md"):
        return sources.Sources().identity(f"{repository}/blob/HEAD/{path}")

    usual = known("https://code.example.org/pots/kiln")
    assert usual == known("http://Code.example.org:3000/Pots/KILN") == known("https://ssh.code.example.org/pots/kiln")
    assert usual != known("https://code.example.org/pots/kiln", "docs/kiln.md")
    assert usual != known("https://code.example.org/forks/kiln")
