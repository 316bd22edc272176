"""Triggers as a reviewer reads them, and a line tried against them."""

import asyncio
from dataclasses import dataclass

from markupsafe import Markup

from cairn_api.v1.types_pb2 import Memory
from cairn_core.anchors import tidy_path
from cairn_core.content import Content
from cairn_core.errors import require_at_most
from cairn_core.triggers.definition import describe
from cairn_core.triggers.matching import first_match, watches
from cairn_portal.text.revealing import revealed

MAX_TRIED_CHARS = 2000


def in_words(memory: Memory) -> list[Markup]:
    """A sentence for each trigger. The pattern is set apart, so that it cannot pose as part of the sentence."""
    sentences = []
    for trigger in Content.of(memory).triggers:
        before, _, after = describe(trigger | {"pattern": "\0"}, memory.anchors).partition("`\0`")
        sentences.append(Markup("{}<code>{}</code>{}").format(revealed(before), revealed(trigger["pattern"]), after))
    return sentences


@dataclass(frozen=True)
class Outcome:
    matched: str | None  # the simple command or the line
    is_watched: bool  # false where an edit trigger leaves the file alone


@dataclass(frozen=True)
class Trial:
    line: str
    path: str
    outcomes: list[Outcome]  # one for each trigger


def _outcomes(memory: Memory, line: str, path: str) -> list[Outcome]:
    return [
        Outcome(
            first_match(trigger, line), trigger["on"] != "edit" or not path or watches(trigger, path, memory.anchors)
        )
        for trigger in Content.of(memory).triggers
    ]


async def try_line(memory: Memory, line: str, path: str) -> Trial | None:
    """With the engine that hooks use. Nothing is run, stored or counted."""
    if not (line and memory.triggers):
        return None
    line = line.replace("\r\n", "\n")
    for name, text in (("line", line), ("path", path)):
        require_at_most(name, len(text), MAX_TRIED_CHARS, "characters")
    return Trial(line, path, await asyncio.to_thread(_outcomes, memory, line, tidy_path(path)))
