"""What a standing rule is, and what it keeps in a brief. The memory service alone decides which ones fit."""

from __future__ import annotations

import re
from collections.abc import Mapping

TYPE_CHECKING = False  # importing `typing` would take a hook several milliseconds
if TYPE_CHECKING:
    from typing import Any

# What a standing rule keeps where room is short. Its budget is counted on these, which no token can change.
RULE_FIELDS = ("id", "revision", "scope", "kind", "title", "body", "trust", "status", "author", "source", "approved_by")
ON_REQUEST = "on-request"  # the tag of a rule that its own tool loads only when asked
MAX_SEEN = 1000  # ids or keys that a caller may say it holds already

COMMIT_IN_LINK = re.compile(r"/[0-9a-f]{40,64}/")


def is_standing(memory: Mapping[str, Any]) -> bool:
    """Whether an approved memory belongs in every brief. A rule with anchors or triggers comes when they apply."""
    waits = memory.get("anchors") or memory.get("triggers") or ON_REQUEST in memory.get("tags", ())
    return bool(memory.get("pinned")) or (memory["kind"] == "convention" and not waits)


def file_link(source: str) -> str:
    """The same for every section and version of an imported file. Its rules share one label in a brief."""
    return re.sub(r"\?revision=\d+$", "", COMMIT_IN_LINK.sub("/HEAD/", source.partition("#")[0]))
