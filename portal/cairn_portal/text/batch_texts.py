"""Revisions as a batch's page shows them, where there are too many to read each in full."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from cairn_api.v1.types_pb2 import Memory
from cairn_core.content import FIELDS
from cairn_portal.text import markdown
from cairn_portal.text.diffs import word_diff
from cairn_portal.text.exact import texts_of
from cairn_portal.text.reading import MAX_PARSED_CHARS
from cairn_portal.text.revealing import count_hidden, disguised_words, revealed, samples

_CONTEXT_LINES = 2
_MARK = re.compile(r"<(/?)(?:ins|del)>")
_LABEL = re.compile("<mark .*?</mark>")
_MAX_PARSED_CHARS = 1_000_000  # of one page


@dataclass(frozen=True)
class Warned:
    hidden_characters: int = 0
    comments: int = 0
    has_markup: bool = False  # HTML or link definitions, which are common, and in which text can hide too
    samples: Sequence[Markup] = ()  # of what is hidden, so that a harmless comment need not be opened
    disguised_words: Sequence[str] = ()

    @property
    def is_grave(self) -> bool:
        return bool(self.hidden_characters or self.comments or self.disguised_words)


@dataclass(frozen=True)
class Texts:
    body: Markup
    changed_fields: dict[str, Markup]


def _labels(memory: Memory) -> dict[str, str]:
    """Every field but the body."""
    return {FIELDS[name].label: text for name, text in texts_of(memory).items() if name != "body"}


class Inspector:
    """Finds hidden markup. It parses a limited amount of text; after that, it also warns of markup in code samples."""

    def __init__(self) -> None:
        self._chars_left = _MAX_PARSED_CHARS

    def warnings(self, memory: Memory) -> Warned:
        body, found = memory.body, markdown.Concealed([])
        if markdown.may_have_markup(body):
            may_parse = len(body) <= min(self._chars_left, MAX_PARSED_CHARS)
            self._chars_left -= len(body) * may_parse
            found = markdown.concealed(body) if may_parse else markdown.concealed_at_most(body)
        hidden = count_hidden(text := "\n".join([body, *_labels(memory).values()]))
        labels = [Markup(label).striptags() for label in set(_LABEL.findall(revealed(text)))] if hidden else []
        shown = samples(labels) + samples(found.comments)
        return Warned(
            hidden, len(found.comments), found.has_html or found.has_definitions, shown, disguised_words(text)
        )


def _without_commit(text: str) -> str:
    return re.sub(r"/(?:[0-9a-f]{40,64}|HEAD)/|\?revision=\d+", "", text)


def _changed_fields(memory: Memory, before: Memory | None) -> dict[str, Markup]:
    """Ignores a source that differs only in its commit, since every sync changes that."""
    new, old = _labels(memory), _labels(before or memory)
    if _without_commit(new["Source"]) == _without_commit(old["Source"]):
        del new["Source"]
    return {name: word_diff(old[name], text) for name, text in new.items() if text != old[name]}


def in_full(memory: Memory, before: Memory | None) -> Texts:
    body = word_diff(before.body, memory.body) if before else revealed(memory.body)
    label = FIELDS["spec"].label
    settings = {label: revealed(text)} if (text := _labels(memory)[label]) else {}
    return Texts(body, settings | _changed_fields(memory, before))


def changes_only(memory: Memory, before: Memory) -> Texts:
    return Texts(changed_lines(before.body, memory.body), _changed_fields(memory, before))


def changed_lines(old: str, new: str) -> Markup:
    """The lines that changed, with a few lines of context."""
    lines, kept, is_inside_mark = word_diff(old, new).split("\n"), set[int](), False
    for number, line in enumerate(lines):
        marks = _MARK.findall(line)
        if marks or is_inside_mark:
            kept.update(range(max(number - _CONTEXT_LINES, 0), min(number + _CONTEXT_LINES + 1, len(lines))))
        if marks:
            is_inside_mark = not marks[-1]
    shown, done = [], 0
    for number in (*sorted(kept), len(lines)) if kept else ():
        if left_out := number - done:
            label = f"{left_out:,} unchanged {'line' if left_out == 1 else 'lines'}"
            shown.append(Markup('<span class="badge">{}</span>').format(label))
        shown += lines[number : number + 1]
        done = number + 1
    return Markup("\n").join(shown)
