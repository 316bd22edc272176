"""Rows of the table `owners`, from CODEOWNERS and from Backstage's catalog-info.yaml."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from cairn_cli.output import Json
from cairn_client.files import BadFile

_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?:\s+(.*))?")  # GitLab's, with its default owners
_WORD = re.compile(r"(?:\\.|\S)+")
_MAX_DESCRIPTION_CHARS = 2000


def _owners(text: str) -> list[str]:
    return [word for word in re.split(r"(?:^|\s)#", text)[0].replace(",", " ").split() if "@" in word]


def code_owners(text: str) -> list[Json]:
    """Reads CODEOWNERS. Of two lines with one pattern the later wins, but GitLab's sections add up."""
    by_pattern: dict[str, dict[str, list[str]]] = {}
    lines: dict[str, int] = {}
    section, defaults = "", list[str]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading[1].strip().lower(), _owners(heading[2] or "")
        elif not line.startswith("#") and (word := _WORD.match(line)):
            pattern = re.sub(r"\\([ #])", r"\1", word[0])
            owners = [] if pattern.startswith("!") else _owners(line[word.end() :]) or defaults
            by_pattern.setdefault(pattern, {})[section], lines[pattern] = owners, number
    return [
        {
            "name": pattern,
            "kind": "path",
            "owner": " ".join(dict.fromkeys(owner for owners in sections.values() for owner in owners)),
            "section": ", ".join(filter(None, sections)),
            "line": lines[pattern],
        }
        for pattern, sections in by_pattern.items()
    ]


def _text(entity: Any, *keys: str) -> str:
    for key in keys:
        entity = entity.get(key) if isinstance(entity, dict) else None
    return entity.strip() if isinstance(entity, str) else ""


def catalog_entities(path: Path, text: str) -> Iterator[Json]:
    """Yields the entities that have an owner, and skips a template's placeholders."""
    try:
        entities = list(yaml.load_all(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as failure:
        if "{{" in text or "{%" in text:
            return
        mark = getattr(failure, "problem_mark", None)
        raise BadFile(path, f"It is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    for entity in entities:
        name, namespace = _text(entity, "metadata", "name"), _text(entity, "metadata", "namespace")
        if name and "{{" not in name and _text(entity, "spec", "owner"):
            yield {
                "name": name if namespace in ("", "default") else f"{namespace}/{name}",
                "kind": _text(entity, "kind").lower() or "component",
                "description": _text(entity, "metadata", "description")[:_MAX_DESCRIPTION_CHARS],
                **{part: _text(entity, "spec", part) for part in ("owner", "system", "type", "lifecycle")},
            }
