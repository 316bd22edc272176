"""What client commands print. Stored text stands on a line of its own or is quoted, so it cannot pass for a label."""

import json
import re
from collections.abc import Callable

TYPE_CHECKING = False  # the hook before a tool call has no time to import `typing`
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

# Stored text must not move the cursor, recolour the terminal or turn its lines around.
_CONTROLS = dict.fromkeys(
    [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)], "\ufffd"
)
_ESCAPES = {ord("\\"): "\\\\"} | dict.fromkeys(map(ord, '"“”„‟″‶ʺ˝ˮ״〃〝〞〟＂❝❞'), '\\"')


def one_line(text: str) -> str:
    return " ".join(text.split()).translate(_CONTROLS)


def quoted(text: str) -> str:
    """On one line, in double quotes that nothing inside can seem to close."""
    return f'"{one_line(text).translate(_ESCAPES)}"'


def code_span(text: str) -> str:
    """`quoted` for Markdown that is rendered, where a backslash would vanish and a tag could hide what follows."""
    line = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def markdown_text(text: str) -> str:
    """One line of rendered Markdown, such as a heading, with no link, tag or emphasis of its own."""
    return re.sub(r"[\\`*\[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])|#$", r"\\\g<0>", one_line(text))


def named(name: str, quote: Callable[[str], str] = quoted) -> str:
    """A person's, token's or tag's name among labels. One plain word needs no quotes."""
    return name if re.fullmatch(r"[^\W_][\w.@+-]*", name) else quote(name)


def _text_lines(text: str) -> list[str]:
    """A body's lines with their indentation, cut wherever a terminal or a model might see a line end."""
    return [line.expandtabs(4).rstrip().translate(_CONTROLS) for line in text.splitlines()]


def block_quote(text: str) -> str:
    """Markdown with its lists and code intact, in which no line can pose as a heading or label of ours."""
    return "\n".join(f"> {line}".rstrip() for line in _text_lines(text.strip("\r\n").rstrip()))


def fenced(text: str) -> str:
    """Every line as it was written, for a model to read, in a fence that the text cannot close."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    lines = "\n".join("\t".join(part.translate(_CONTROLS) for part in line.split("\t")) for line in text.splitlines())
    return f"{fence}\n{lines.strip(chr(10))}\n{fence}"


def print_json(value: Json) -> None:
    print(json.dumps(value, ensure_ascii=False))


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _trust_of(memory: Json, quote: Callable[[str], str] = quoted) -> str:
    return f"approved by {named(memory['approved_by'], quote)}" if memory.get("approved_by") else str(memory["trust"])


def warnings_of(memory: Json) -> list[str]:
    labels = [f"FLAGGED: {flag['kind']} ({flag['count']})" for flag in memory.get("flags", [])]
    if others := memory.get("conflicts_with"):
        labels.append(f"CONFLICTS with {', '.join(others)}")
    if paths := memory.get("quotes_gone"):
        labels.append(f"STALE: the code that it quotes is no longer in {quoted(paths[0])}")
    return labels


def provenance(memory: Json, quote: Callable[[str], str] = quoted) -> str:
    """What a reader needs in order to judge a memory. Pass `code_span` for Markdown that is rendered."""
    labels = [memory["kind"]] if "kind" in memory else []
    labels += [memory["task_state"]] if "task_state" in memory else []
    labels += [_trust_of(memory, quote), memory["scope"], f"by {named(memory['author']['name'], quote)}"]
    labels.append(f"id {memory['id']}, revision {memory['revision']}")
    if memory.get("status", "active") != "active":
        labels.insert(0, memory["status"].upper())
    labels += warnings_of(memory)
    if memory.get("pending_revision"):
        labels.append(f"revision {memory['pending_revision']} awaits review")
    if memory.get("source"):
        labels.append(f"source {quote(memory['source'])}")
    return one_line("; ".join(labels))
