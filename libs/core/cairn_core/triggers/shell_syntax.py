"""Splits a script into its simple commands, as the shell would before it expands anything."""

from __future__ import annotations

import re
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tree_sitter import Node


def _compiled_part(name: str) -> Any:
    """Without the package around it, whose imports take as long as Python's start. Both packages have a ceiling."""
    package: Any = PathFinder.find_spec(name)
    binding: Any = PathFinder.find_spec(f"{name}._binding", package.submodule_search_locations)
    module = binding.loader.create_module(binding)
    binding.loader.exec_module(module)
    return module


_TREE_SITTER = _compiled_part("tree_sitter")
_BASH = _TREE_SITTER.Language(_compiled_part("tree_sitter_bash").language())
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_ENDING_IN_COMMAND = {"list", "pipeline", "negated_command", "redirected_statement"}
_MAX_EXPANSION_BYTES = 200  # a longer one stays out of its word, or nested ones would take quadratic time
# In a here-document the grammar goes back over the line at each `$`, which is quadratic in a long line. So its reading
# is rationed, and a script that uses up the ration is read once more without its long lines.
_READ_BYTES = 256
_MAX_PASSES = 100
_LONG_LINE_CHARS = 500


def simple_commands(script: str) -> list[tuple[list[str], str]]:
    """Each one's words, without quotes or redirections, and the text that the script gives it as input."""
    # The grammar takes a line that starts with a backslash, as in `\rm`, for more of the line before it.
    script = re.sub(r"\n\\(?=\w)", r"\n \\", script.replace("\r\n", "\n"))
    whole = _Script(script)
    commands = whole.commands()
    if whole.is_cut_short:
        short_lines = (line for line in script.split("\n") if len(line) <= _LONG_LINE_CHARS)
        commands += _Script("\n".join(short_lines)).commands()
    return commands


class _Script:
    def __init__(self, script: str) -> None:
        self._source = script.encode(errors="replace")
        self._reads_left = 1000 + _MAX_PASSES * len(self._source) // _READ_BYTES
        # By a command's id. The grammar hangs these on a statement around the command.
        self._redirects: dict[int, list[Node]] = {}
        self._piped_from: dict[int, Node] = {}

    @property
    def is_cut_short(self) -> bool:
        return self._reads_left < 0

    def _read(self, at: int, _: object) -> bytes:
        self._reads_left -= 1
        return b"" if self.is_cut_short else self._source[at : at + _READ_BYTES]

    def commands(self) -> list[tuple[list[str], str]]:
        found = []
        waiting = [_TREE_SITTER.Parser(_BASH).parse(self._read).root_node]
        while waiting:
            node = waiting.pop()
            children = node.children
            if node.type == "redirected_statement":
                self._note_redirects(node)
            elif node.type == "pipeline":
                stages = node.named_children
                for before, after in zip(stages, stages[1:], strict=False):  # noqa: RUF007
                    self._piped_from[_last_command(after).id] = _last_command(before)
            elif node.type in _COMMANDS:
                found.append((self._words(node), self._input(node)))
                children = [part for child in children for part in _inside_assignment(child)]
            elif node.type == "variable_assignment":
                found.append(([self._unquoted(node)], ""))
            waiting += reversed(children)
        return found

    def _note_redirects(self, statement: Node) -> None:
        command = _last_command(statement)
        for redirect in statement.children:
            if redirect.type in _REDIRECTS:
                self._redirects.setdefault(command.id, []).append(redirect)
                for piped in redirect.children:  # cat <<END | sh
                    if piped.type == "pipeline":
                        while piped.type in _ENDING_IN_COMMAND and piped.named_children:
                            piped = piped.named_children[0]
                        self._piped_from[piped.id] = command

    def _parts(self, command: Node) -> list[Node]:
        return command.children + self._redirects.get(command.id, [])

    def _words(self, command: Node) -> list[str]:
        nodes = [word for part in self._parts(command) for word in _arguments_in(part)]
        words: list[list[str]] = []
        end = 0
        for node in nodes:
            if not words or self._source[end : node.start_byte].replace(b"\\\n", b""):
                words.append([])
            words[-1].append(self._unquoted(node))
            end = node.end_byte
        return ["".join(pieces) for pieces in words]

    def _own_input(self, command: Node) -> str:
        for part in self._parts(command):
            if part.type == "herestring_redirect":
                return self._unquoted(part.children[-1])
            if part.type == "heredoc_redirect":
                return "".join(self._text(body) for body in part.children if body.type == "heredoc_body")
        return ""

    def _input(self, command: Node) -> str:
        if (own := self._own_input(command)) or not (before := self._piped_from.get(command.id)):
            return own
        name, *arguments = self._words(before) or [""]
        if name in ("echo", "printf"):
            return " ".join(word for word in arguments if word not in ("-e", "-n", "%s", "%s\\n")).replace("\\n", "\n")
        return self._own_input(before) if name == "cat" else ""

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _unquoted(self, node: Node) -> str:
        match node.type:
            case "word":
                return _unescaped(self._text(node), r"\\\n|\\(.)")
            case "raw_string":
                return self._text(node)[1:-1]
            case "ansi_c_string":
                return re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _c_escape, self._text(node)[2:-1])
            case "string":
                return self._in_double_quotes(node)
            case "command_name" | "concatenation" | "variable_assignment":
                return "".join(map(self._unquoted, node.children))
            case "translated_string":
                return self._unquoted(node.children[-1])
        if node.child_count and node.end_byte - node.start_byte > _MAX_EXPANSION_BYTES:
            return ""
        return self._text(node)

    def _in_double_quotes(self, string: Node) -> str:
        pieces, at = [], string.start_byte + 1
        for expansion in string.named_children:
            if expansion.end_byte - expansion.start_byte > _MAX_EXPANSION_BYTES and expansion.child_count:
                pieces.append(self._source[at : expansion.start_byte])
                at = expansion.end_byte
        pieces.append(self._source[at : string.end_byte - 1])
        return _unescaped(b"".join(pieces).decode(errors="replace"), r'\\\n|\\([$`"\\])')


def _unescaped(text: str, escape: str) -> str:
    return re.sub(escape, r"\1", text) if "\\" in text else text


def _c_escape(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] == "x" and code[1:]:
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)


def _last_command(node: Node) -> Node:
    while node.type in _ENDING_IN_COMMAND and node.named_children:
        node = node.named_children[0 if node.type == "redirected_statement" else -1]
    return node


def _inside_assignment(node: Node) -> list[Node]:
    """An assignment before a command is no command of its own, though its value may hold one."""
    return node.children if node.type == "variable_assignment" else [node]


def _arguments_in(part: Node) -> list[Node]:
    """The grammar puts the arguments that follow a redirection inside it."""
    if part.type == "file_redirect":
        return part.children_by_field_name("destination")[1:]
    if part.type == "heredoc_redirect":
        return part.children_by_field_name("argument")
    return [] if part.type in ("herestring_redirect", "comment") else [part]
