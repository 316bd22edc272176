"""The text that a shell line writes to files, where the line itself shows it."""

# ruff: noqa: PTH118

import os
from collections.abc import Iterator

from cairn_core.triggers import wrappers
from cairn_core.triggers.shell_syntax import read_script

_MAX_LAYERS = 4  # of wrappers, such as `bash -c` and `sudo`

Write = tuple[str, str, bool]  # the file's path, the text, and whether it is appended


def _path(folder: str, word: str) -> str:
    """Empty where only running the line would tell."""
    is_unknown = not word or word == "-" or word[0] == "~" or "$" in word or "`" in word
    return "" if is_unknown or not (folder or word[0] == "/") else os.path.join(folder, word)


def _by_program(words: list[str], given_input: str, folder: str, layers: int) -> Iterator[Write]:
    if not (layers and (words := wrappers.without_assignments(words))):
        return
    if wrappers.program(words[0]) == "tee":
        appends = "-a" in words or "--append" in words
        yield from ((_path(folder, word), given_input, appends) for word in words[1:] if not word.startswith("-"))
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
    """By `cat`, `echo`, `printf` or `tee`. `folder` is where the command starts."""
    if isinstance(command, str):
        found = _by_script(command, folder, _MAX_LAYERS)
    else:
        found = _by_program(command, "", folder, _MAX_LAYERS)
    return [(path, text, appends) for path, text, appends in found if path and text]
