"""Finds the added lines that match an edit trigger, and the `cairn-ignore` comments that silence them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from cairn_cli.check.patches import ChangedFile
from cairn_cli.output import Json
from cairn_core.triggers.definition import ACTIONS
from cairn_core.triggers.matching import matching_lines, watches
from cairn_core.triggers.prefilter import may_match, required_words, searchable

_COMMENT_START = re.compile(r"#|//|/\*|--|[;%]|\(\*|^\s*[*'!]")
_IGNORE = re.compile(r"cairn-ignore\W+", re.IGNORECASE)
_ID_AND_REASON = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]+)*)\b[\s:,\])-]*(.*?)(?:\*/|-->|\*\)|[#%]}|$)", re.IGNORECASE)
_BLOCK_LINES = 100
_words_of = cache(required_words)


@dataclass(frozen=True)
class Hit:
    rule: Json
    file: ChangedFile
    line: int
    text: str
    action: str

    @property
    def reason_to_lift(self) -> str:
        """The reason in a `cairn-ignore` comment on this line, or alone above it. A `block` has none."""
        if self.action == "block":
            return ""
        above = "".join(self.file.lines[max(self.line - 2, 0) : self.line - 1])
        is_alone = not any(map(str.isalnum, _IGNORE.split(above)[0]))
        return _reason(self.text, self.rule["id"]) or (_reason(above, self.rule["id"]) if is_alone else "")


def _reason(line: str, rule_id: str) -> str:
    before, *notes = _IGNORE.split(line)
    for note in notes if _COMMENT_START.search(before) else []:
        found = _ID_AND_REASON.match(note)
        if found and rule_id.startswith(found[1].lower()) and any(map(str.isalpha, found[2])):
            return found[2].strip()
    return ""


class _Lines:
    def __init__(self, numbered: list[tuple[int, str]]) -> None:
        # To a compiler a lone CR ends a line. To git and code hosts it does not, so the parts share a number.
        parts = [(number, part) for number, line in numbered for part in line.split("\r")]
        self.numbers, self.texts = [number for number, _ in parts], [part for _, part in parts]
        self.searchable = searchable(self.texts)


def _blocks(numbered: list[tuple[int, str]]) -> list[_Lines]:
    """Cuts lines into blocks. A whole long file has every pattern's words somewhere, so none could be skipped."""
    return [_Lines(numbered[at : at + _BLOCK_LINES]) for at in range(0, len(numbered), _BLOCK_LINES)]


def hits_in(files: Iterable[ChangedFile], rules: list[Json]) -> Iterator[Hit]:
    """Yields one hit for each rule and line, with the strongest action among the triggers that match."""
    triggers = [(rule, trigger) for rule in rules for trigger in rule.get("triggers", []) if trigger["on"] == "edit"]
    triggers.sort(key=lambda pair: ACTIONS.index(pair[1]["action"]))
    for file in files:
        hits: dict[tuple[int, str, str], Hit] = {}
        read: dict[bool, list[_Lines]] = {}
        for rule, trigger in triggers:
            anchors = rule.get("anchors", [])
            if not watches(trigger, file.path, anchors):
                continue
            # Every line of a file that moves in among the watched ones is new there.
            has_moved_in = bool(file.renamed_from) and not watches(trigger, file.renamed_from, anchors)
            if has_moved_in not in read:
                read[has_moved_in] = _blocks(list(enumerate(file.lines, 1) if has_moved_in else file.added.items()))
            words = _words_of(trigger["pattern"])
            for lines in (block for block in read[has_moved_in] if may_match(words, block.searchable)):
                for index in matching_lines(trigger, lines.texts):
                    hit = Hit(rule, file, lines.numbers[index], lines.texts[index], trigger["action"])
                    hits[hit.line, rule["id"], hit.text] = hit
        yield from (hits[place] for place in sorted(hits))
