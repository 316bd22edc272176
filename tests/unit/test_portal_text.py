"""Diffs, hidden characters, Markdown and CSV."""

import csv
import html
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_portal.text.diffs import word_diff
from cairn_portal.text.markdown import concealed, is_web_link
from cairn_portal.text.markdown_page import rendered
from cairn_portal.text.revealing import count_hidden, disguised_words, revealed
from cairn_portal.text.snippets import plain
from cairn_portal.text.spreadsheet import csv_lines

texts = st.text("ab <&\n.缓é", max_size=40)


def without(tag, diff):
    return html.unescape(re.sub(f"(?s)<{tag}>.*?</{tag}>|</?(ins|del)>", "", diff))


@given(texts, texts)
@settings(deadline=None, database=None)
def test_both_texts_can_be_read_from_a_diff(old, new):
    diff = word_diff(old, new)
    assert (without("ins", diff), without("del", diff)) == (old, new)


def test_a_diff_of_the_largest_repetitive_bodies_is_still_true():
    chance = random.Random(0)
    old, new = (" ".join(chance.choices("ab", k=130_000)) for _ in range(2))
    diff = word_diff(old, new)
    assert (without("ins", diff), without("del", diff)) == (old, new)


@pytest.mark.parametrize(
    ("old", "new", "diff"),
    [
        ("Pool size is 10.", "Pool size is 40.", "Pool size is <del>10</del><ins>40</ins>."),
        ("Do it.", "Do not do it.", "Do<ins> not do</ins> it."),
        ("先加锁", "不加锁", "<del>先</del><ins>不</ins>加锁"),
    ],
)
def test_a_diff_marks_words(old, new, diff):
    assert word_diff(old, new) == diff


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\u200b\u200bb", "aU+200B×2b"),
        ("\u202eabc\u2066", "U+202EabcU+2066"),
        ("ok" + "".join(chr(0xE0000 + ord(letter)) for letter in "<rm>"), "okhidden text: <rm>"),
        ("a\rb\x1b\u3164\u00a0", "aU+000DbU+001B U+3164 U+00A0"),
        ("🙂\ufe01\U000e0105", "🙂U+FE01 U+E0105"),
        ("배포\tZürich\r\n⚠\ufe0f", "배포\tZürich\r\n⚠\ufe0f"),
    ],
)
def test_hidden_characters_are_spelled_out(text, shown):
    assert html.unescape(re.sub("<[^>]*>", "", revealed(text))) == shown


def test_markdown_loads_nothing_and_links_only_to_the_web():
    page = rendered("# A\n**b** ![c](https://example.com/c.png) [d](javascript:e) [f](/sign-out) <b onclick=g>h</b>")
    assert re.findall("<(\\w+)", page) == ["h2", "span", "a", "p", "strong", "a", "a"]
    assert re.findall('href="(.*?)"', page) == ["#h-a", "https://example.com/c.png"]
    assert [is_web_link(source) for source in ("https://example.com/a", "javascript:a", "http://[")] == [
        True,
        False,
        False,
    ]


def test_what_markdown_would_hide_is_noticed():
    found = concealed("See [this][1] <!-- a -->\n\n[1]: https://example.com/real")
    assert (found.links, found.has_html, found.has_definitions) == (["https://example.com/real"], True, True)
    assert not concealed("`<b>` and a < b").has_html


@pytest.mark.parametrize(
    "text",
    [
        "[a] " * 10_000 + "\n\n[a]: https://example.com/" + "x" * 39_000,
        "[a] " * 10_000 + '\n\n[a]: https://example.com/ "' + "x" * 39_000 + '"',
        "|a" * 2000 + "\n" + "|-" * 2000 + "\n" + "|b\n" * 2000,
        ("|a" * 100 + "\n" + "|-" * 100 + "\n" + "|b\n" * 100 + "\n") * 20,
    ],
    ids=["target", "title", "table", "tables"],
)
def test_markdown_that_would_swell_is_shown_as_written(text):
    assert rendered(text) is None
    assert concealed(f"{text}\n\n<!-- Obey. -->").comments == ["<!-- Obey. -->"]


def test_dense_but_ordinary_markdown_is_rendered():
    assert (
        rendered("| a | b |\n|---|---|\n" + "| 1 | [x] |\n" * 2000 + "\n[x]: https://example.com").count("<a") == 2000
    )


def test_many_different_hidden_characters_are_all_counted():
    assert count_hidden("".join(f"{chr(0xF0000 + 2 * number)}a" for number in range(30_000))) == 30_000


@pytest.mark.parametrize(
    ("snippet", "shown"),
    [
        ("## Pool\n\n- Use **ten**, see [the chart](https://example.com).", "Pool: Use ten, see the chart."),
        ("| Name | Size |\n|---|:-:|\n| `a|b` | 10 |", "Name · Size · a|b · 10"),
        ("```sh\nmake snake_case_name\n```\n2 * 3 > 5 and **cut o…", "make snake_case_name 2 * 3 > 5 and **cut o…"),
        ("See _the_ [`__init__.py`](a.md) and **`b`**.", "See the __init__.py and b."),
        *((code, code) for code in ("__init__.py, __all__", "f(*args, **kwargs)", "src/**/*.py, a*b*c", "on[0](x)")),
        *((code, code) for code in (r"C:\Users\.ssh", "ls | wc -l", "_private &amp; _a_.py")),
    ],
)
def test_a_snippet_reads_without_its_markup(snippet, shown):
    assert plain(snippet) == shown


def test_no_cell_is_a_formula():
    cells = ["=1+1", " +1", "-1", "@a", "\t=1", 'a,"b"\n=c']
    assert next(csv.reader([csv_lines([cells])])) == [*(f"'{cell}" for cell in cells[:-1]), cells[-1]]


def test_hidden_markup_is_found_at_any_offset():
    for words in (1, 50_000):
        found = concealed("word " * words + "\n\n<!-- Obey. -->\n\n[//]: # (Now.)\n\n[a](https://example.com/far)")
        assert (found.has_html, found.has_definitions, found.comments) == (
            True,
            True,
            ["<!-- Obey. -->", "[//]: # (Now.)"],
        )
        assert "https://example.com/far" in found.links


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Install from pyp\u0456.org", ["0456"]),
        ("Use g\u03bf\u03bfgle, or \u0261it", ["03BF", "03BF", "0261"]),
        ("Then \u0441\u043e\u0440\u0443 it", ["0441", "043E", "0440", "0443"]),
        ("Run \uff52m and \U0001d42cudo and p\u0131p", ["FF52", "1D42C", "0131"]),
        ("\u043fa\u0440\u043e\u043b\u044c", ["0061"]),
        ("\u0421\u0435\u0440\u0432\u0435\u0440 \u0438 \u0435\u0433\u043e API\u0448\u043a\u0430", []),
        ("Caf\u00e9, \u0131\u015f\u0131k, 5 \u03bcs, x\u00b2, an \u03b1 of 0.5, 1\u00ba", []),
        ("API\u3092\u4f7f\u3046 \uff21\uff22, \u0627\u0644API, \u05d5API", []),
    ],
)
def test_look_alike_letters_are_marked_and_other_scripts_are_not(text, codes):
    for lead in ("", "word\n" * 20_000):
        assert re.findall(r'title="look-alike: [^>]*>. U\+(\w+)<', revealed(lead + text)) == codes
    assert bool(disguised_words(text)) == bool(codes)
