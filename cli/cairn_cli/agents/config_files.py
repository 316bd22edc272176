"""Another program's configuration file, edited in memory."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cairn_cli.agents import jsonc
from cairn_cli.agents.jsonc import Keys
from cairn_client.files import BadFile, line_end_of, read_if_there, with_lf, write_text


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


class ConfigFile(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.before = self.text = read_if_there(path)
        if not isinstance(self._parsed(), dict):
            raise BadFile(path, "It must hold one object. Repair it, and run this again.")

    @abstractmethod
    def _parsed(self) -> Any: ...

    @abstractmethod
    def _put(self, keys: Keys, value: Any, is_new: bool) -> None: ...

    @abstractmethod
    def _remove(self, keys: Keys) -> None: ...

    @abstractmethod
    def _has_comments(self, keys: Keys) -> bool: ...

    def _lookup(self, keys: Keys) -> tuple[int, Any]:
        """Follows the keys as far as they exist. Returns how many did, and the value there."""
        value = self._parsed()
        key: Any
        for depth, key in enumerate(keys):
            if value is None:
                return depth, None
            if not isinstance(value, list if isinstance(key, int) else dict):
                name = ".".join(map(str, keys[:depth]))
                raise BadFile(self.path, f"`{name}` must be {'a list' if isinstance(key, int) else 'an object'}.")
            if key not in (range(len(value)) if isinstance(key, int) else value):
                return depth, value
            value = value[key]
        return len(keys), value

    def get(self, keys: Keys) -> Any:
        depth, value = self._lookup(keys)
        return value if depth == len(keys) else None

    def merge(self, keys: Keys, value: Any) -> None:
        """Sets a value, and keeps an object's other keys. An index just past a list's end appends to it."""
        depth, found = self._lookup(keys)
        if depth < len(keys) and found is None:
            self._put(keys[:depth], _nested(keys[depth:], value), is_new=False)
        elif depth < len(keys):
            self._put(keys[: depth + 1], _nested(keys[depth + 1 :], value), is_new=True)
        elif isinstance(value, dict) and found is not None:
            for key, inner in value.items():
                self.merge([*keys, key], inner)
        elif found != value:
            self._put(keys, value, is_new=False)

    def remove(self, keys: Keys) -> None:
        """Removes the value, and any parent that this leaves empty."""
        if self.get(keys) is None:
            return
        self._remove(keys)
        if len(keys) > 1 and not self.get(keys[:-1]) and not self._has_comments(keys[:-1]):
            self.remove(keys[:-1])

    @property
    def is_blank(self) -> bool:
        return self.text.strip() in ("", "{}")

    def save(self) -> None:
        if self.is_blank and not self.path.is_symlink():
            self.path.unlink()
        else:
            write_text(self.path, self.text)


class JsonFile(ConfigFile):
    def _parsed(self) -> Any:
        try:
            return jsonc.loads(self.text)
        except (json.JSONDecodeError, RecursionError) as failure:
            raise BadFile(self.path, f"It is not valid JSON: {failure}. Repair it, and run this again.") from None

    def _put(self, keys: Keys, value: Any, is_new: bool) -> None:
        if is_new:
            name = keys[-1] if isinstance(keys[-1], str) else None
            self._edit(lambda text: jsonc.add(text, keys[:-1], name, value))
        else:
            self._edit(lambda text: jsonc.replace(text, keys, value))

    def _remove(self, keys: Keys) -> None:
        self._edit(lambda text: jsonc.remove(text, keys))

    def _edit(self, change: Callable[[str], str]) -> None:
        """A lone CR ends a line, and so a comment, for the clients too."""
        is_cr_only = "\r" in self.text and "\n" not in self.text
        text = change(re.sub(r"\r(?!\n)", "\n", self.text))
        self.text = text.replace("\n", "\r") if is_cr_only else text

    def _has_comments(self, keys: Keys) -> bool:
        return jsonc.has_comments(self.text, keys)


def _changed(document: Any, keys: Keys, value: Any) -> Any:
    table = document
    for key in keys[:-1]:
        table = table[key]
    if value is None:
        del table[keys[-1]]
    else:
        table[keys[-1]] = value
    return document


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})
    return table


def _without_empty_tables(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: kept for key, inner in value.items() if (kept := _without_empty_tables(inner)) != {}}


class TomlFile(ConfigFile):
    def _parsed(self) -> Any:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as failure:
            raise BadFile(self.path, f"It is not valid TOML: {failure}. Repair it, and run this again.") from None

    def _spelled(self, keys: Keys, value: Any) -> str:
        """Returns the edited text.

        tomlkit takes the comments above a table for the end of the one before, so they are lifted out while it edits.
        """
        comments: list[str] = []

        def lifted(found: re.Match[str]) -> str:
            if not found[2] or "cairn" in found[2]:
                return found[0]
            comments.append(found[1])
            return f"{found[2]}#cairn-lifted-{len(comments) - 1}"

        text = re.sub(r"(?m)^((?:[ \t]*#.*\n+)+)([ \t]*\[.*)?", lifted, with_lf(self.text))
        text = tomlkit.dumps(_changed(tomlkit.parse(text), keys, value))
        return re.sub(r"(?m)^(.*)#cairn-lifted-(\d+)$", lambda found: comments[int(found[2])] + found[1], text)

    def _edit(self, keys: Keys, value: Any) -> None:
        """None removes. Among dotted keys, tomlkit puts a new table where it captures the lines after it."""
        expected = _without_empty_tables(_changed(self._parsed(), keys, value))
        for spelling in (_inline(value),) if len(keys) > 2 else (value, _inline(value)):
            with suppress(TOMLKitError, ValueError):
                text = self._spelled(keys, spelling)
                if _without_empty_tables(tomllib.loads(text)) == expected:
                    self.text = (text.rstrip("\n") + "\n").replace("\n", line_end_of(self.before))
                    return
        name = ".".join(map(str, keys))
        raise BadFile(self.path, f"Its layout does not let `{name}` be edited safely. Do it by hand.")

    def _put(self, keys: Keys, value: Any, is_new: bool) -> None:
        self._edit(keys, value)

    def _remove(self, keys: Keys) -> None:
        self._edit(keys, None)

    def _has_comments(self, keys: Keys) -> bool:
        return True  # a table that only held others goes by itself, and any other is the user's


def open_config(path: Path) -> ConfigFile:
    return TomlFile(path) if path.suffix == ".toml" else JsonFile(path)
