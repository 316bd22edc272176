"""Markup as a page for reading."""

import re

import pytest

from cairn_cli.importer.formats import asciidoc
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_core.text.page_links import References, Target
from cairn_portal.text import markdown_page, restructured_text
from cairn_portal.text.imported_files import imported_file
from cairn_portal.text.reading import Links, Writer


def tidy(page):
    return re.sub(r' rel="[^"]*"|<a class="anchor".*?</a>|<span id="s-[\w-]+"></span>|\n(?=<)|(?<=>)\n', "", str(page))


def rst(text):
    page = restructured_text.rendered(text, Writer(text))
    return page and tidy(page)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Top\n===\n\nPart\n~~~~\n\nText.", '<h2 id="h-top">Top</h2><h3 id="h-part">Part</h3><p>Text.</p>'),
        ("Title\n====\n\nText.", '<h2 id="h-title">Title</h2><p>Text.</p>'),
        ("Run::\n\n  a <b>", "<p>Run:</p><pre><code>a &lt;b&gt;</code></pre>"),
        (
            ".. code-block:: sh\n   :caption: Go\n\n   ls *",
            '<p class="callout-title">Go</p><pre><code>ls *</code></pre>',
        ),
        (":class:`~kiln.Shelf` and ``x``", "<p><code>Shelf</code> and <code>x</code></p>"),
        (
            "`A`_ b__\n\n.. _a: https://a.example\n__ https://b.example",
            '<p><a href="https://a.example">A</a> <a href="https://b.example">b</a></p>',
        ),
        (
            ".. class:: Kiln\n\n   *Hot*",
            "<dl><dt><em>class</em> <code>Kiln</code></dt><dd><p><em>Hot</em></p></dd></dl>",
        ),
        (".. warning:: Hot", '<div class="callout caution"><p class="callout-title">Warning</p><p>Hot</p></div>'),
        ("|a|\n\n.. |a| replace:: x |a|", "<p>x |a|</p>"),
        ("`a <javascript:b>`_ `c </sign-out>`_", "<p><a>a</a> <a>c</a></p>"),
        (".. raw:: html\n\n   <script>", "<pre><code>&lt;script&gt;</code></pre>"),
    ],
)
def test_restructured_text_shows_as_it_was_meant(text, shown):
    assert rst(text) == shown


@pytest.mark.parametrize("directive", ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}"])
def test_restructured_text_reads_no_file(tmp_path, directive):
    (path := tmp_path / "private").write_text("Not for readers")
    assert "Not for readers" not in rst(f".. {directive.format(path)}")


def test_a_role_that_one_page_defines_changes_no_other():
    rst(".. role:: func(strong)\n\n:func:`a`")
    assert rst(":func:`a`") == "<p><code>a</code></p>"


@pytest.mark.parametrize(
    "text",
    [
        "*a\n" * 20_000,
        "|n0|\n\n" + "".join(f".. |n{n}| replace:: |n{n + 1}| |n{n + 1}|\n" for n in range(40)),
        "a_\n\n" * 3000 + ".. _a: https://example.com/" + "x" * 2000,
        "- " * 2000 + "a",
    ],
    ids=["marks", "substitutions", "target", "depth"],
)
def test_restructured_text_that_would_swell_is_shown_as_written(text):
    assert rst(text) is None


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("# A\n# A\n# B {#c}", '<h2 id="h-a">A</h2><h2 id="h-a-1">A</h2><h2 id="h-c">B</h2>'),
        ("[a](#%C3%9Cber_Uns)", '<p><a href="#h-über-uns">a</a></p>'),
        ("[![CI](https://a.example/b.svg)](https://a.example)", '<p><a href="https://a.example">CI</a></p>'),
        ('<img src="https://a.example" alt="A" onerror=b>', '<p><a href="https://a.example">A</a></p>'),
        ("a<br>b [[c]] [d](/files/e/f) <i>", "<p>a<br>b [[c]] <a>d</a> &lt;i&gt;</p>"),
        ("> [!NOTE]\n> A", '<div class="callout"><p class="callout-title">Note</p><p>A</p></div>'),
        ("!!! danger\n    A", '<div class="callout caution"><p class="callout-title">Danger</p><p>A</p></div>'),
        (
            "```{note}\n{func}`~a.b`\n```",
            '<div class="callout"><p class="callout-title">Note</p><p><code>b</code></p></div>',
        ),
        ("(a)=\n# B", '<p><span id="h-a"></span></p><h2 id="h-b">B</h2>'),
        ("- a\n- b", "<ul><li>a</li><li>b</li></ul>"),
    ],
)
def test_markdown_shows_as_its_site_would(text, shown):
    assert tidy(markdown_page.rendered(text)) == shown


def in_a_file(text):
    links = Links()
    links.is_in_file = True
    return tidy(markdown_page.rendered(text, Writer(text, links)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "<table style={{ a: 'b' }}>\n  <tr>\n    <td colSpan={2}><a href=\"#c\">`c`</a></td></tr></table>",
            '<table tabindex="0"><tbody><tr><td colspan="2"><a href="#h-c"><code>c</code></a></td></tr></tbody></table>',
        ),
        ('<div hidden onclick="a()">\n\n*Seen*\n\n</div>', "<div><p><em>Seen</em></p></div>"),
        ('<iframe\n  src="https://a.example"\n  title="A"\n></iframe>', '<p><a href="https://a.example">A</a></p>'),
        ('<a href="javascript:a()">b</a> <script>c</script>', "<p><a>b</a> &lt;script&gt;c&lt;/script&gt;</p>"),
        ("Copy <source> to <table>.", "<p>Copy &lt;source&gt; to &lt;table&gt;.</p>"),
        ("[end of Tabs]", "<p></p><hr><p></p>"),
        ("[Ask](slack://c)", "<p><a>Ask</a> (<code>slack://c</code>)</p>"),
        ('```js title="a.js"\n<b>\n```', '<p class="callout-title">a.js</p><pre><code>&lt;b&gt;</code></pre>'),
    ],
)
def test_an_imported_page_shows_its_html_safely(text, shown):
    assert in_a_file(text) == shown


def test_html_in_a_note_stays_text():
    assert tidy(markdown_page.rendered("<div>a</div>")) == "<p>&lt;div&gt;a&lt;/div&gt;</p>"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (":a: https://a.example\n:b: {a}/b\n\n{b}[B^]", '<p><a href="https://a.example/b">B</a></p>'),
        (":a: 1\nifdef::site[:a: 2]\nifndef::site[]\n:b: 3\nendif::[]\n\n{a}{b}", "<p>13</p>"),
        ("ifdef::beta[]\nNew.\nendif::[]", "<p>[if beta]\nNew.\n[end if]</p>"),
        (
            ". A\n+\n----\n+\n----\n. B\n* C\n\nD\n\n* E",
            "<ol><li><p>A</p><pre><code>+</code></pre></li><li><p>B</p><ul><li>C</li></ul></li></ol>"
            "<p>D</p><ul><li>E</li></ul>",
        ),
        ("Run:\n\n $ ls *a*", "<p>Run:</p><pre><code>$ ls *a*</code></pre>"),
        ("<a>:: B\nC:: D", "<p><strong>&lt;a&gt;:</strong> B</p><p><strong>C:</strong> D</p>"),
        ('"`A`" [.b]#c# [.path]_d_ menu:E[F]', "<p>“A” c <em>d</em> <strong>E &gt; F</strong></p>"),
        ("[#a]\n== B c\n<<B c>>", '<h3 id="h-a">B c</h3><p><a href="#h-a">B c</a></p>'),
        ("[#a]\nB <<a,C>>", '<p><span id="h-a"></span>B <a href="#h-a">C</a></p>'),
        ("A\n\n[comment]\n--\n B\n\nC\n--\n", "<p>A</p>"),
        (
            "[cols=2*]\n|===\n2+^|A\n|B a|\n* C\n|===",
            '<table tabindex="0"><tbody><tr><td colspan="2">A</td></tr>'
            "<tr><td>B</td><td><ul><li>C</li></ul></td></tr></tbody></table>",
        ),
    ],
)
def test_asciidoc_shows_as_it_was_meant(text, shown):
    assert in_a_file(asciidoc.read(FrontMatter.of({}), text).body) == shown


def test_asciidoc_keeps_its_emphasis_and_cross_references():
    body = asciidoc.read(FrontMatter.of({}), "TIP: *Do* see <<load>> and `+*a*+`.\n\n[[load]]\n== Loading\n").body
    assert tidy(markdown_page.rendered(body)) == (
        '<p><strong>TIP:</strong> <strong>Do</strong> see <a href="#h-load">Loading</a> and <code>*a*</code>.</p>'
        '<h3 id="h-load">Loading</h3>'
    )


@pytest.mark.parametrize(
    ("link", "meant"),
    [("../api/hooks", "id"), ("/docs/api/hooks", "id"), ("/start", "slug"), ("../start", "slug"), ("wheel", "number")],
)
def test_a_link_may_use_the_address_that_a_page_has_on_its_site(link, meant):
    targets = [
        Target("id", "/docs/api/use-hooks.md", "", "", address="hooks"),
        Target("slug", "/docs/intro/first.md", "", "", address="/start"),
        Target("number", "/docs/02-guides/01-wheel.md", "", ""),
    ]
    assert References(targets, "").meant_by([("path", link)], "/docs/02-guides/from.md") == [meant]


@pytest.mark.parametrize(
    ("link", "path"), [("../src/a b.py#L1", "/src/a%20b.py#L1"), ("/LICENSE", "/LICENSE"), ("../../../other", None)]
)
def test_a_link_to_code_stays_within_its_repository_and_commit(link, path):
    base = f"https://gitlab.example/a/b/-/blob/{'0' * 40}"
    assert imported_file(f"{base}/docs/a.md?revision=2#part").at_source(link) == (base + path if path else "")
