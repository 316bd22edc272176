"""Properties of Cairn's own parsers: any input gives a value or a clear refusal. `make soak` tries more."""

import os
import re
import tempfile
import unicodedata
import uuid
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_cli.check.anchors import WorkingTree
from cairn_cli.importer.decisions.links import Links
from cairn_cli.importer.decisions.status_words import MEANINGS
from cairn_cli.importer.discovery import read_all
from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, InvalidDestination
from cairn_core.scopes import scope_path
from cairn_core.text.analysis import analyze_query, analyze_revision, needles
from cairn_core.times import parse_time
from cairn_embedder.policy import chunk
from cairn_gateway import replies
from cairn_identity.oauth import redirects
from cairn_memory.notes.policy.content import checked, completed
from cairn_memory.notes.policy.listing import decode_cursor, encode_cursor
from cairn_runtime.settings import Limits
from cairn_search.ranking.snippets import Snippets
from tests.support.workplace import write_files

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))
many = settings(max_examples=100 + 50 * SOAK, derandomize=not SOAK, deadline=None, database=None)

PIECES = [*"aZé1 ./\\_-:+#'@,[]\"\n锁한ß\u0301\u202e🙂", "..", "::", "v1.2", "the ", "2026-03-01", "T09:00", "W01"]
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")) | st.lists(
    st.sampled_from(PIECES)
).map("".join)
LIMITS = Limits()


@many
@given(texts)
def test_a_scope_path_is_canonical(typed):
    with suppress(InvalidDestination):
        path = scope_path(typed)
        assert scope_path(path) == path == scope_path(path and f" {path.upper()}/ ")
        assert ".." not in path.split("/")


@many
@given(texts, st.uuids())
def test_cursors_round_trip_and_others_are_refused(title, key):
    assert decode_cursor(encode_cursor("title", title, str(key)), "title") == (title, key)
    for forged in (title, encode_cursor("updated", title, str(key)), encode_cursor("updated", "2026-01-01", title)):
        with suppress(InvalidArgument):
            assert isinstance((decode_cursor(forged, "updated") or ("", key))[1], uuid.UUID)


@many
@given(texts, st.lists(texts, max_size=3), texts)
def test_checked_content_is_stable_and_anchors_stay_inside(body, anchors, day):
    with suppress(InvalidArgument):
        assert not parse_time("since", day) or parse_time("since", day).utcoffset().total_seconds() == 0
    for raw in (Content(body=body, anchors=anchors), Content(body="x", review_by=day)):
        try:
            content = completed(checked(raw, LIMITS))
        except InvalidArgument:
            continue
        assert checked(content, LIMITS) == content
        for path in (anchor.partition("::")[0].replace("\\", "/") for anchor in content.anchors):
            assert not path.startswith("/")
            assert ".." not in path.split("/")


@many
@given(texts)
def test_a_text_holds_every_term_of_itself_as_a_query_in_any_normal_form(text):
    stored = set(analyze_revision("", text).keys)
    assert {term.key for token in analyze_query(unicodedata.normalize("NFD", text)) for term in token} <= stored


@many
@given(texts, texts, st.integers(20, 60))
def test_a_snippet_is_a_short_part_of_the_body(body, query, size):
    snippet = Snippets(needles(query)).of(body * 5, size)
    assert snippet.strip("…") in unicodedata.normalize("NFC", body * 5)
    assert len(snippet) <= size + 2


@many
@given(texts)
def test_chunks_lose_nothing_and_fit(body):
    chunks = chunk("", body * 9, len, 40)
    assert "".join("".join(chunks).split()) == "".join((body * 9).split())
    assert max(map(len, chunks)) <= 40


@many
@given(texts)
def test_pages_of_a_body_fit_and_join_up(text):
    body, pages, offset = text * 20, [], 0
    while offset is not None:
        reply = replies.with_body_page({"memory": {"body": body}}, 120, offset)
        assert replies.chars(reply) <= 120
        pages.append(reply["memory"]["body"])
        offset = reply.get("next_offset")
    assert "".join(pages) == body


def joined(*pieces):
    return st.lists(st.sampled_from(pieces) | texts.filter(lambda text: "\r" not in text), max_size=25).map("".join)


NAMES = (
    *(
        "adr/0001-a.md",
        "AGENTS.md",
        ".cursor/rules/a.mdc",
        "memory/MEMORY.md",
        "notes.MD",
        "memory.jsonl",
        "a/SKILL.md",
    ),
    *("adr/0001-a.rst", "adr/0001-a.adoc", "adr/0001-a.html", "a.mdx", "a.html.md.erb", "a.md.j2", "memory.json"),
)
files = joined(
    *("---\n", "\n", "\n\n", "# ", "## Status\n", "## Decision\n", "```\n", "| Status |", "|---|", "- ", "<!--", "-->"),
    *(
        "title: ",
        "status: ",
        "tags: [",
        "globs: ",
        "cairn: 1\n",
        "Superseded by ",
        "Supersedes ",
        "ADR 2",
        "[2](0002-b.md)",
    ),
    *("![](data:image/png;base64,AA)", '{"type":"entity","name":"a","observations":["b"]}', '{"cairn":1,"body":', "}"),
    *("Accepted", " and ", "Rejected", " (", ")", " 2020-01-01", "last_reviewed_on: ", "review_in: ", "9999 years"),
    *(
        "\n===\n",
        "\n:Status: ",
        "\n.. meta::\n   ",
        "::\n\n  ",
        ":doc:`",
        "`",
        "= ",
        "\n----\n",
        "\n|===\n",
        "[cols=0]",
    ),
    *(
        "<h1>",
        "<main>",
        "</main>",
        "<table><td>",
        "<title>",
        "<%= ",
        "%>",
        "{{",
        "}}",
        "{{< ",
        " >}}",
        "{% ",
        " %}",
        "raw",
    ),
    *(
        "highlight",
        "<A b=",
        "/>",
        "{/*",
        "import a from 'a'\n",
        "@adr/0002-b.md",
        "@",
        "{a,b}",
        "**/",
        "\t",
        "    ",
        "> ",
    ),
)


def imported(name, text):
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), {name: text, "adr/0002-b.md": "# B\n\nStatus: accepted"})
        reading = read_all([Path(folder, name), Path(folder, "adr/0002-b.md")])
        Links(reading.records)
    texts = [(record.content | {"files": []}, record.status) for record in reading.records]  # files keep their bytes
    return texts, len(reading.skipped), len(reading.failed)


@many
@given(st.sampled_from(NAMES), files.filter(lambda text: not text.startswith("\ufeff")))
def test_any_file_is_imported_skipped_or_named_and_alike_when_saved_on_windows(name, text):
    records, skipped, failed = clean = imported(name, text)
    assert len(records) + skipped + failed >= 2
    assert imported(name, "\ufeff" + text.replace("\n", "\r\n")) == clean
    assert all(content["body"].strip() and content["title"].strip() for content, _ in records) or "cairn" in text


@many
@given(
    st.sampled_from(["Accepted. ", "Accepted, ", "Accepted\n\n", "Accepted (", "Accepted - ", "Accepted; the "]),
    st.sampled_from(sorted(word for word, meaning in MEANINGS.items() if meaning in ("retired", "superseded"))),
    st.lists(st.sampled_from(["routes", "clients", "keep", "working", "old", "ADR 2"]), max_size=4),
)
def test_a_status_word_that_describes_something_else_ends_nothing(start, word, rest):
    text = f"# 1. A\n\n## Status\n\n{start}{word} flags {' '.join(rest)}"
    assert [status for _, status in imported("adr/0001-a.md", text)[0]] == ["active", "active"]


@many
@given(st.lists(st.sampled_from(["pool", "=", "50", "5.1", "(", ")", ">=", "锁", "é_1"]), min_size=1), st.data())
def test_a_quote_holds_in_any_layout_and_not_once_its_last_token_grows(tokens, data):
    quote = " ".join([*tokens, "50"])
    laid_out = "".join(token + data.draw(st.sampled_from([" ", "\t", "\r\n  "])) for token in tokens)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), {"same": f"x {laid_out}50;", "other": f"x {laid_out}500;"})
        states = [WorkingTree(Path(folder)).judge(f"{name}::{quote}").state for name in ("same", "other")]
    assert states == ["ok", "stale"]


uris = joined(
    "http://", "https://", "app:/", "localhost", "127.0.0.1", "[::1]", ".evil.example", ":80", "@", "/cb", "?", "#"
)


@many
@given(st.sampled_from(["", "http://localhost", "http://localhost:"]), uris)
def test_a_code_for_a_loopback_client_goes_nowhere_else(start, rest):
    used = start + rest
    if redirects.matches("http://localhost/cb", used):
        assert re.fullmatch(r"http://localhost(:\d*)?/cb\??", used, re.IGNORECASE)
    assert redirects.matches("https://app.example/cb", used) == (used == "https://app.example/cb")
    if redirects.is_allowed(used):
        assert not set(used) & set("#\\ \t\n") and used.isascii()
        assert not used.startswith("http:") or redirects.shown_host(used) in ("localhost", "127.0.0.1", "::1")
