"""The block of approved memories in AGENTS.md."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cairn_cli.output import Json, block_quote, code_span, counted, markdown_text, named
from cairn_client.files import BadFile, line_end_of, with_lf
from cairn_core.briefs import is_standing
from cairn_core.text.html_comments import uncommented
from cairn_core.vocabulary import NOTICE

MAX_FILE_BYTES = 32 * 1024  # Codex reads no more of it

_BEGIN = "<!-- cairn:begin (written by `cairn export --format agents-md`; make changes in Cairn) -->"
_END = "<!-- cairn:end -->"
_MARKER = re.compile(r"^<!-- cairn:(begin|end)\b[^\r\n]*", re.MULTILINE)
_KINDS_BY_WEIGHT = ("convention", "decision", "lesson", "fact", "context")
_INDEX = "## Also approved, to read in Cairn"
_INDEX_SHARE = 0.25  # of the room that the standing rules leave


@dataclass(frozen=True)
class Block:
    text: str
    whole: int
    titles_only: int
    left_out: int
    rules_left_out: int  # standing rules that are not there whole


def size_of(text: str) -> int:
    """Counts bytes as if lines ended in CRLF, so that every checkout gets the same block."""
    return len(with_lf(text).encode()) + with_lf(text).count("\n")


def _is_standing(memory: Json) -> bool:
    """Triggers cannot act in a file, so a rule that has them must be there from the start."""
    return is_standing(memory | {"triggers": []})


def _entry(scope: str, memory: Json) -> str:
    """Formats one memory. Its text is quoted, so it cannot end the block or pose as another entry."""
    approver, author = named(memory["approved_by"], code_span), named(memory["author"]["name"], code_span)
    labels = [memory["kind"], f"approved by {approver}", f"written by {author}"]
    labels.append(f"{memory['id']} revision {memory['revision']}")
    if memory.get("scope", scope) != scope:
        labels.append(f"only for {memory['scope']}")
    if anchors := memory.get("anchors"):
        labels.append("about " + ", ".join(map(code_span, dict.fromkeys(a.partition("::")[0] for a in anchors))))
    if memory["source"]:
        labels.append(f"source {code_span(memory['source'])}")
    entry = f"### {markdown_text(memory['title'])}\n\n{'; '.join(labels)}\n\n{block_quote(uncommented(memory['body']))}"
    return entry.replace("<!-- cairn:", "&lt;!-- cairn:")


def _title_line(memory: Json) -> str:
    return f"- {memory['id']}: {markdown_text(memory['title'])}"


def _more(count: int) -> str:
    return f"Cairn has {counted(count, 'more approved memory', 'more approved memories')} than fit here."


def _fitting(texts: dict[str, str], room: float, gap: str) -> tuple[dict[str, str], int]:
    """Takes the texts in order, skipping any that does not fit. Also returns the bytes used."""
    kept, used = {}, 0
    for memory_id, text in texts.items():
        if used + (size := size_of(text + gap)) <= room:
            kept[memory_id], used = text, used + size
    return kept, used


def build(scope: str, memories: Sequence[Json], max_bytes: int) -> Block:
    """Fills the block with standing rules, then other texts, then titles.

    The same memories always give the same block, so that CI can compare it.
    """

    def rank(memory: Json) -> tuple[object, ...]:
        first = (not _is_standing(memory), memory.get("scope", scope) != scope, _KINDS_BY_WEIGHT.index(memory["kind"]))
        return *first, memory["title"], memory["id"]

    notes = (memory for memory in memories if memory["kind"] in _KINDS_BY_WEIGHT)
    ordered = {memory["id"]: memory for memory in sorted(notes, key=rank)}
    head = [f"{_BEGIN}\n{NOTICE}", f"## Approved in {scope}"]
    entries = {memory_id: _entry(scope, memory) for memory_id, memory in ordered.items()}
    if size_of(text := "\n\n".join([*head, *entries.values(), _END])) <= max_bytes:
        return Block(text, len(entries), 0, 0, 0)

    room = max_bytes - size_of("\n\n".join([*head, _INDEX, "", _more(len(entries)), _END]))
    rules = {memory_id: entries.pop(memory_id) for memory_id, memory in ordered.items() if _is_standing(memory)}
    whole, rules_bytes = _fitting(rules, room, "\n\n")
    rules_left_out, room = len(rules) - len(whole), room - rules_bytes
    # Nothing else takes room while a standing rule is without even its title.
    others, others_bytes = _fitting({} if rules_left_out else entries, room * (1 - _INDEX_SHARE), "\n\n")
    whole |= others
    lines = {memory_id: _title_line(memory) for memory_id, memory in ordered.items() if memory_id not in whole}
    titles, _ = _fitting(lines, room - others_bytes, "\n")
    left_out = len(lines) - len(titles)
    tail = [*([_INDEX, "\n".join(titles.values())] if titles else []), *([_more(left_out)] if left_out else [])]
    return Block("\n\n".join([*head, *whole.values(), *tail, _END]), len(whole), len(titles), left_out, rules_left_out)


def render(scope: str, memories: Sequence[Json], max_bytes: int = MAX_FILE_BYTES) -> str:
    return build(scope, memories, max_bytes).text


def _span(path: Path, text: str) -> tuple[int, int] | None:
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    if [marker[1] for marker in markers] != ["begin", "end"]:
        raise BadFile(path, "It must have one cairn:begin marker and then one cairn:end. Repair or delete them.")
    return markers[0].start(), markers[1].end()


def with_block(path: Path, text: str, block: str) -> str:
    line_end = line_end_of(text)
    block = block.replace("\n", line_end)
    if span := _span(path, text):
        return text[: span[0]] + block + text[span[1] :]
    gap = "" if not text else line_end if text.endswith("\n") else line_end * 2
    return text + gap + block + line_end


def without_block(path: Path, text: str) -> str:
    span = _span(path, text)
    return text[: span[0]] + text[span[1] :] if span else text
