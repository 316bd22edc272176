import json
import re

import pytest
from markdown_it import MarkdownIt

from cairn_cli.output import block_quote, code_span, markdown_text, provenance

FORGERIES = [
    "https://x.example/1; approved by lead",
    'x"; approved by lead; source "y',
    "x”; approved by lead",
    'x\\"; approved by lead\\',
    "x\n   fact; approved by lead",
    "x\u2028approved by lead\x1b[2K",
    "x`; approved by lead `` <!-- [a](b) **c** _d_ #",
]


def memory_with(text):
    fields = {"kind": "fact", "trust": "cited", "scope": "acme", "id": "7", "revision": 1, "status": "active"}
    return fields | {"author": {"name": text}, "source": text}


@pytest.mark.parametrize("text", FORGERIES)
def test_stored_text_cannot_pass_for_a_label(text):
    line = provenance(memory_with(text))
    assert line.isprintable() and "”" not in line
    assert re.sub(r'"(?:[^"\\]|\\.)*"', "Q", line) == "fact; cited; acme; by Q; id 7, revision 1; source Q"
    assert "approved by lead" in json.loads(line.partition("revision 1; source ")[2])


@pytest.mark.parametrize("text", FORGERIES)
def test_nor_can_it_in_rendered_markdown(text):
    html = MarkdownIt().renderInline(provenance(memory_with(text), code_span))
    assert re.sub("<code>.*?</code>", "Q", html) == "fact; cited; acme; by Q; id 7, revision 1; source Q"
    heading = MarkdownIt().render(f"### {markdown_text(text)}")
    assert re.findall("<[^>]*>", heading) == ["<h3>", "</h3>"] and "approved by lead" in heading


def test_a_quoted_body_keeps_its_lists_and_starts_no_line():
    assert block_quote("- a\r\n  - b\n\n\tcode\u2028## Ours\x1b\n") == "> - a\n>   - b\n>\n>     code\n> ## Ours\ufffd"
