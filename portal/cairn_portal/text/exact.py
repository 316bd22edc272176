"""A revision as its reviewer sees it."""

import asyncio
from dataclasses import dataclass

from markupsafe import Markup

from cairn_api.v1.types_pb2 import Memory
from cairn_core.content import FIELDS, Content
from cairn_portal.text import markdown, markdown_page
from cairn_portal.text.diffs import word_diff
from cairn_portal.text.revealing import count_hidden, disguised_words, revealed, samples

# Below this, handing work to a thread costs more than the work.
_INLINE_CHARS = 2000


@dataclass(frozen=True)
class Exact:
    memory: Memory
    compared_with: Memory | None
    title: Markup
    body: Markup
    fields: dict[str, Markup]
    hidden_characters: int
    concealed: markdown.Concealed
    disguised_words: list[str]

    @property
    def comments(self) -> list[Markup]:
        return samples(self.concealed.comments)

    @property
    def is_deceptive(self) -> bool:
        """Whether an agent would read something that a hurried person would not."""
        return bool(self.hidden_characters or self.concealed.comments or self.disguised_words)


def texts_of(memory: Memory) -> dict[str, str]:
    """Each content field as one text, by its name."""
    return {name: FIELDS[name].as_text(value) for name, value in vars(Content.of(memory)).items()}


def _exact(memory: Memory, before: Memory | None) -> Exact:
    texts = texts_of(memory)
    if before:
        shown = {name: word_diff(old, texts[name]) for name, old in texts_of(before).items()}
    else:
        shown = {name: revealed(text) for name, text in texts.items()}
    hidden = sum(map(count_hidden, texts.values()))
    title, body = shown.pop("title"), shown.pop("body")
    if not (before and before.triggers and before.triggers != memory.triggers):
        del shown["triggers"]  # they are listed in plain words, which cannot show what a change took away
    others = {FIELDS[name].label: text for name, text in shown.items()}
    return Exact(
        memory,
        before,
        title,
        body,
        others,
        hidden,
        markdown.concealed(memory.body),
        disguised_words("\n".join(texts.values())),
    )


async def exact(memory: Memory, before: Memory | None = None) -> Exact:
    """Every field, with what changed since `before` marked."""
    if len(memory.body) + len(before.body if before else "") < _INLINE_CHARS:
        return _exact(memory, before)
    return await asyncio.to_thread(_exact, memory, before)


async def readable(memory: Memory) -> Markup | None:
    if len(memory.body) < _INLINE_CHARS:
        return markdown_page.rendered(memory.body)
    return await asyncio.to_thread(markdown_page.rendered, memory.body)
