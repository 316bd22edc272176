"""Edits JSON that may have comments and trailing commas, and leaves the rest of the text as it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cairn_client.files import line_end_of

Keys = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\\n]|\\.)*"|(,)(?=\s*[]}])')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[][{}]|[^][{}\s,:]+')


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Replaces what the pattern's group matches with spaces, so that all positions stay the same."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def loads(text: str) -> Any:
    """Raises json.JSONDecodeError. A file with no value is an empty object."""
    plain = _blanked(_STRING_OR_LAST_COMMA, _blanked(_STRING_OR_COMMENT, text))
    return json.loads(plain) if plain.strip() else {}


@dataclass
class _Node:
    start: int  # of its key, where it has one
    value_start: int
    end: int
    key: str | int
    children: list["_Node"] = field(default_factory=list)


def _node_at(code: str, keys: Keys) -> _Node:
    """`code` is valid, and has its comments blanked."""
    open_nodes = [_Node(0, 0, 0, 0)]
    name = None
    for token in _TOKEN.finditer(code):
        parent = open_nodes[-1]
        if token[0] in ("}", "]"):
            open_nodes.pop().end = token.end()
        elif name is None and len(open_nodes) > 1 and code[parent.value_start] == "{":
            name = token
        else:
            key = json.loads(name[0]) if name else len(parent.children)
            parent.children.append(_Node((name or token).start(), token.start(), token.end(), key))
            name = None
            if token[0] in ("{", "["):
                open_nodes.append(parent.children[-1])
    node = open_nodes[0].children[0]
    for key in keys:
        node = next(child for child in reversed(node.children) if child.key == key)  # the last of a name counts
    return node


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _step(code: str) -> str:
    found = re.search(r'^([ \t]+)"', code, re.MULTILINE)
    return found[1] if found else "  "


def replace(text: str, keys: Keys, value: Any) -> str:
    node = _node_at(_blanked(_STRING_OR_COMMENT, text), keys)
    return text[: node.value_start] + json.dumps(value, ensure_ascii=False) + text[node.end :]


def add(text: str, keys: Keys, name: str | None, value: Any) -> str:
    """Appends to the object that the keys lead to, or to the array if there is no name."""
    line_end = line_end_of(text)
    if not _blanked(_STRING_OR_COMMENT, text).strip():
        text = (text.rstrip() + line_end).lstrip() + "{}" + line_end
    code = _blanked(_STRING_OR_COMMENT, text)
    parent, step = _node_at(code, keys), _step(code)
    outer = _indent_at(text, parent.start)
    label = "" if name is None else f"{json.dumps(name)}: "
    close = parent.end - 1
    at = len(text[:close].rstrip())  # after any comment on the last item
    last = parent.children[-1] if parent.children else None
    if last and "\n" not in text[parent.value_start : close]:
        item = " " + label + json.dumps(value, ensure_ascii=False)
    else:
        indent = _indent_at(text, last.start) if last and "\n" in text[parent.start : last.start] else outer + step
        lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
        item = "".join(line_end + indent + line for line in lines)
    tail = line_end + outer if "\n" in item and not last and "\n" not in text[at:close] else ""
    if last and "," not in code[last.end : close]:
        return text[: last.end] + "," + text[last.end : at] + item + text[at:]
    return text[:at] + item + ("," if last else "") + tail + text[at:]


def remove(text: str, keys: Keys) -> str:
    code = _blanked(_STRING_OR_COMMENT, text)
    parent, node = _node_at(code, keys[:-1]), _node_at(code, keys)
    start, end = len(text[: node.start].rstrip()), node.end
    if code[end:].lstrip().startswith(","):
        comma = code.index(",", end)
    elif len(parent.children) > 1:
        comma = code.rindex(",", 0, node.start)
    else:
        comma = None
    rest_of_line = text[end:].partition("\n")[0].strip().removeprefix(",")
    if rest_of_line and "\n" in text[start : node.start]:  # which must not join a comment on the line above
        start = node.start
    if comma is None and not (text[parent.value_start + 1 : start] + text[end : parent.end - 1]).strip():
        start, end = parent.value_start + 1, parent.end - 1
    for begin, stop in sorted([(start, end), *([] if comma is None else [(comma, comma + 1)])], reverse=True):
        text = text[:begin] + text[stop:]
    return text


def has_comments(text: str, keys: Keys) -> bool:
    code = _blanked(_STRING_OR_COMMENT, text)
    node = _node_at(code, keys)
    return code[node.start : node.end] != text[node.start : node.end]
