"""Formats findings for GitHub, GitLab and SARIF viewers, which show them beside a change."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal
from urllib.parse import quote

from cairn_cli.output import Json, one_line

Level = Literal["notice", "warning", "error"]

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_GITLAB_SEVERITIES = {"notice": "info", "warning": "minor", "error": "blocker"}
_SARIF_LEVELS = {"notice": "note", "warning": "warning", "error": "error"}


@dataclass(frozen=True)
class Annotation:
    level: Level
    memory: Json
    heading: str
    message: str
    path: str
    line: int
    subject: str  # the line's text or the anchor, by which it is known again after the lines around it have moved


def _with_fingerprints(annotations: list[Annotation]) -> Iterator[tuple[Annotation, str]]:
    """Gives each finding its own fingerprint, since GitLab shows only one of those that share one."""
    seen: Counter[str] = Counter()
    for each in annotations:
        name = json.dumps([each.memory["id"], each.path, each.subject.strip()])
        seen[name] += 1
        yield each, sha256(f"{name}{seen[name]}".encode()).hexdigest()


def github(annotations: list[Annotation]) -> Iterator[str]:
    """The findings as GitHub's workflow commands."""
    for each in annotations:
        place = f"file={each.path.translate(_IN_PROPERTY)},line={each.line}"
        title = each.heading.translate(_IN_PROPERTY)
        yield f"::{each.level} {place},title={title}::{each.message.translate(_IN_MESSAGE)}"


def gitlab(annotations: list[Annotation]) -> list[Json]:
    """The findings as GitLab's code quality report."""
    return [
        {
            "description": one_line(f"{each.heading}: {each.message}"),
            "check_name": f"cairn/{each.memory['id']}",
            "fingerprint": fingerprint,
            "severity": _GITLAB_SEVERITIES[each.level],
            "location": {"path": each.path, "lines": {"begin": each.line}},
        }
        for each, fingerprint in _with_fingerprints(annotations)
    ]


def _sarif_rule(memory: Json) -> Json:
    text = memory.get("body") or memory.get("snippet") or memory["title"]
    return {
        "id": memory["id"],
        "shortDescription": {"text": one_line(memory["title"])},
        "fullDescription": {"text": one_line(text)[:1000]},  # GitHub takes 1,024 characters
        "help": {"text": text},
    }


def _sarif_result(each: Annotation, fingerprint: str) -> Json:
    place = {"artifactLocation": {"uri": quote(os.fsencode(each.path))}, "region": {"startLine": each.line}}
    # In a message, braces mark a placeholder, and [text](target) is a link.
    text = f"{each.heading}: {each.message}".replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {
        "ruleId": each.memory["id"],
        "level": _SARIF_LEVELS[each.level],
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"cairn/v1": fingerprint},
    }


def sarif(annotations: list[Annotation]) -> Json:
    """The findings as a SARIF 2.1.0 log."""
    memories = {each.memory["id"]: each.memory for each in annotations}
    run = {
        "tool": {"driver": {"name": "Cairn", "rules": list(map(_sarif_rule, memories.values()))}},
        "results": [_sarif_result(*pair) for pair in _with_fingerprints(annotations)],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
