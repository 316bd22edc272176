"""The text that a shell line writes to files, where the line itself shows it."""

# ruff: noqa: PTH118

import os
import re
from collections import Counter
from collections.abc import Iterator

from cairn_core.triggers import wrappers
from cairn_core.triggers.shell_syntax import read_script

_MAX_LAYERS = 4  # of wrappers, such as `bash -c` and `sudo`

# In a script of sed or Perl: the new text of `s/old/new/`, or the text after sed's `a`, `i` or `c`.
_NEW_TEXT = (
    r"(?s)(?:^|[;{\n])\s*+(?:[\d$,~+! ]|/(?:\\.|[^\\/\n])*+/)*+"
    r"(?:s([/|#@:,!%~])(?:\\.|(?!\1).)*+\1((?:\\.|(?!\1).)*+)|[aic](?: |\\\n?)((?:\\.|[^\n])*+))"
)
_MAX_SCRIPT_CHARS = 10_000
_APPLIES_NOTHING_NEW = {"--check", "--dry-run", "--stat", "--numstat", "-R", "--reverse"}

Write = tuple[str, str, bool]  # the file's path, the text, and whether the file keeps its other lines


def _path(folder: str, word: str) -> str:
    """Returns "" if the path is not known until the line runs, as with `$FILE`."""
    is_unknown = not word or word == "-" or word[0] == "~" or "$" in word or "`" in word
    return "" if is_unknown or not (folder or word[0] == "/") else os.path.join(folder, word)


def _unescaped(found: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(found[1], "" if found[1].isdigit() else found[1])


def _edited_in_place(words: list[str], folder: str) -> Iterator[Write]:
    """For `sed -i` and `perl -pi -e`. Only the new text is known, and not the rest of its line."""
    scripts, operands, is_in_place, rest = [], [], False, iter(words[1:])
    for word in rest:
        is_in_place |= bool(re.match(r"-[0-9EIlnprsuwz]*i|--in-place", word))
        if re.fullmatch(r"-[0-9EIilnprsuwz]*e|--expression", word):
            scripts.append(next(rest, ""))
        elif word.startswith("--expression="):
            scripts.append(word.partition("=")[2])
        elif word and not word.startswith("-"):  # on macOS, an empty word follows -i
            operands.append(word)
    if is_in_place and operands:
        script = "\n".join(scripts or [operands.pop(0)])[:_MAX_SCRIPT_CHARS]
        texts = (replacement or inserted for _, replacement, inserted in re.findall(_NEW_TEXT, script))
        text = re.sub(r"(?s)\\(.)", _unescaped, "\n".join(filter(None, texts)))
        yield from ((_path(folder, word), text, True) for word in operands)


def _patched(diff: str, folder: str) -> Iterator[Write]:
    """The lines that a unified diff adds. One that only moves is not added."""
    _, *parts = re.split(r"(?m)^--- .*\n\+\+\+ (?:b/)?([^\t\n]*).*", diff)
    for name, hunks in zip(parts[::2], parts[1::2], strict=True):
        added, removed = (Counter(line[1:] for line in hunks.split("\n") if line[:1] == mark) for mark in "+-")
        yield _path(folder, name), "\n".join((added - removed).elements()), True


def _by_program(words: list[str], given_input: str, folder: str, layers: int) -> Iterator[Write]:
    if not (layers and (words := wrappers.without_assignments(words))):
        return
    if (name := wrappers.program(words[0])) == "tee":
        appends = "-a" in words or "--append" in words
        yield from ((_path(folder, word), given_input, appends) for word in words[1:] if not word.startswith("-"))
    elif name in ("sed", "gsed", "perl"):
        yield from _edited_in_place(words, folder)
    elif (name == "patch" or words[:2] == ["git", "apply"]) and _APPLIES_NOTHING_NEW.isdisjoint(words):
        yield from _patched(given_input, folder)
    for inner in wrappers.inner_commands(words):
        if isinstance(inner, str):
            yield from _by_script(inner, folder, layers - 1)
        else:
            yield from _by_program(inner, given_input, folder, layers - 1)


def _by_script(script: str, folder: str, layers: int) -> Iterator[Write]:
    for command in read_script(script):
        if command.words[0] == "cd":
            folder = _path(folder, "".join(command.words[1:2]))
        yield from ((_path(folder, word), command.output(), appends) for word, appends in command.output_files)
        yield from _by_program(command.words, command.input, folder, layers)


def writes(command: str | list[str], folder: str) -> list[Write]:
    """What it writes by a redirection, `tee`, `sed -i`, `perl -pi`, `patch` or `git apply`. It starts in `folder`."""
    if isinstance(command, str):
        found = _by_script(command, folder, _MAX_LAYERS)
    else:
        found = _by_program(command, "", folder, _MAX_LAYERS)
    return [(path, text, appends) for path, text, appends in found if path and text]
