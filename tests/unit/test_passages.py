"""Where a body's sections lie, and where it is cut into passages."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn_core.text.passages import WHOLE_CHARS, split
from cairn_core.text.sections import named, sections

MARKDOWN = """\
---
title: Not a heading
---
Before any heading.

# Runbook #

## The `restore` job {#restore}

```sh
# a comment
```
<!--
# hidden
-->
### C#
Text.

Rollback
--------
Two lines
above a rule
---
#hashtag
"""
RST = """\
.. _top:

=======
Runbook
=======

Restoring
~~~~~~~~~
Run this::

    # a comment
    Indented
    ~~~~~~~~

.. _flags:

``--force``
```````````
Text.

----

Rollback
~~~~~~~~
Text.
"""


def names(body):
    return [section.name for section in sections(body)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_headings_are_found_in_both_formats(line_end, mark):
    restore = "Runbook > The `restore` job"
    assert names(mark + MARKDOWN.replace("\n", line_end)) == [
        "",
        "Runbook",
        restore,
        f"{restore} > C#",
        "Runbook > Rollback",
    ]
    found = [passage.section for passage in split(mark + RST.replace("\n", line_end))]
    assert found == ["Runbook > Restoring", "Runbook > Restoring > ``--force``", "Runbook > Rollback"]


def test_markdown_that_quotes_restructured_text_is_still_markdown():
    assert names(f"# Style\n\n```rst\n{RST.replace('`', '^')}```\n\n## Next\n") == ["Style", "Style > Next"]


def test_a_section_is_named_by_its_heading_or_the_end_of_its_trail():
    every = sections("# A\n## Setup\n## B\n### Setup\n### The `x` [flag](u)\n")
    assert [section.name for section in named(every, "setup")] == ["A > Setup", "A > B > Setup"]
    assert [section.name for section in named(every, "b>Setup")] == ["A > B > Setup"]
    assert named(every, "### the x flag") == every[-1:]
    assert named(every, "up") == []


def test_a_short_note_without_headings_is_one_passage():
    body = "A paragraph of a note.\n\n" * 80
    assert split(body) == [("", body.strip())]


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("| Name | Use |\n|---|---|\n", "| row{0} | What it does. And more about it. |\n"),
        ("+------+-----+\n| Name | Use |\n+======+=====+\n", "| row{0} | one |\n|      | two |\n+------+-----+\n"),
        ("", "- Item {0} starts here.\n  - It has a part.\n\n  And a second paragraph.\n"),
        ("", "```py\nfirst({0})\n\nsecond()\n```\n\n"),
    ],
)
def test_a_cut_keeps_rows_items_and_code_whole_and_rows_keep_their_header(header, unit):
    units = [unit.format(number) for number in range(90)]
    passages = split("# Title\n\n" + header + "".join(units))
    assert len(passages) > 2
    assert all(header in passage.text and passage.section == "Title" for passage in passages)
    assert all(any(unit.strip() in passage.text for passage in passages) for unit in units)


def test_each_part_of_a_long_code_block_is_fenced():
    passages = split("```py\n" + "call(something)\n" * 400 + "```")
    assert len(passages) > 2
    assert all(re.fullmatch(r"```py\n(call\(something\)\n)+```", passage.text) for passage in passages)


def test_very_many_tiny_sections_are_taken_together():
    assert len(split("# a\nb\n" * 5000)) <= 501


PIECES = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "\r",
    "- ",
    "  ",
    "```",
    "~~~",
    "===",
    "--",
    "|",
    "+-+",
    "== ==",
    "::",
    ". ",
    "x" * 700,
]


@given(st.lists(st.sampled_from([*PIECES, "WORD"] * 2), max_size=150))
def test_no_word_is_lost_and_no_passage_is_huge(pieces):
    body = "".join(f" w{at}w " if piece == "WORD" else piece for at, piece in enumerate(pieces))
    passages = split(body)
    assert all(len(passage.text) <= 2 * WHOLE_CHARS for passage in passages)
    kept = " ".join(f"{passage.section} {passage.text}" for passage in passages)
    assert set(re.findall(r"w\d+w", body)) <= set(re.findall(r"w\d+w", kept))
    assert "".join(body[section.start : section.end] for section in sections(body)) == body


@pytest.mark.parametrize("lead_in", ["The steps are as follows:", "**Steps:**", "步骤如下："])
@pytest.mark.parametrize("block", ["- Do one thing, and then wait.\n" * 40, "```\n" + "make all\n" * 220 + "```"])
def test_a_lead_in_stays_with_what_it_introduces(lead_in, block):
    for words in range(0, 200, 10):
        texts = [passage.text for passage in split(f"# Deploy\n\n{'Some words. ' * words}\n\n{lead_in}\n\n{block}")]
        assert any(f"{lead_in}\n\n{block[:20]}" in text for text in texts), words
        assert block.startswith("-") or any(block in text for text in texts), words
