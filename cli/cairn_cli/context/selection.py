"""Narrows what matches to what is worth sending, and keeps the grounds for `cairn why`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from cairn_cli.hooks.turn import Choice, Item, Turn
from cairn_cli.memories import brief_text
from cairn_cli.output import Json, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn_cli.context.checkout import Checkout

_MOST_FILES_NAMED = 3
_MOST_OPENED = 200


def text_of(memory: Json) -> str:
    """The text of a passage, or the body of a whole memory."""
    return str(memory.get("text") or memory["body"])


def _item(memory: Json, grounds: str) -> Item:
    return Item(memory, grounds, text_of(memory), memory.get("key") or memory["id"])


class Selection:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        touched = [] if turn.event.is_shell else turn.event.touched_paths
        earlier = turn.conversation.notes.get("opened", []) if turn.conversation.has_brief else []
        # The files that the agent opened with its client's own tools, for which the client loads more rules.
        self._opened: list[str] = list(dict.fromkeys([*earlier, *touched]))
        self._sent: list[Item] = []
        self._left_out: list[Item] = []
        self._newer_files: dict[str, list[Json]] = {}

    @cached_property
    def _checkout(self) -> Checkout:
        from cairn_cli.context.checkout import Checkout  # slow to load, and most calls bring nothing to check

        return Checkout(self.turn.event.client, self.turn.event.root_path, self._opened)

    def take(self, memories: Iterable[Json], grounds: str) -> None:
        self._sent += [_item(memory, grounds) for memory in memories]

    def leave_out(self, memory: Json, grounds: str) -> None:
        self._left_out.append(Item(memory, grounds))

    def is_known(self, memory: Json) -> bool:
        if grounds := self._checkout.why_known(memory, text_of(memory)):
            self.leave_out(memory, grounds)
        return bool(grounds)

    def checked(self, memories: Iterable[Json]) -> list[Json]:
        """Drops the memories that the agent already has, and those whose file in the checkout says something else."""
        kept = []
        for memory in memories:
            if self.turn.conversation.holds(memory, text_of(memory)) or self.is_known(memory):
                continue
            if path := self._checkout.newer_file(memory, text_of(memory)):
                self._newer_files.setdefault(path, []).append(memory)
            else:
                kept.append(self._checkout.marked(memory))
        return kept

    def fitting(self, memories: Iterable[Json], render: Callable[[Sequence[Json]], str], room: int) -> list[Json]:
        """The memories that fit whole. One that is too large is skipped, and later ones are still tried."""
        kept: list[Json] = []
        for memory in memories:
            if len(text := render([*kept, memory])) <= room and self.turn.size(text) <= self.turn.room:
                kept.append(memory)
            else:
                self.leave_out(memory, "it did not fit")
        return kept

    def fitting_rules(self, heading: str, before: Sequence[Json], more: Iterable[Json], room: int) -> list[Json]:
        return self.fitting(self.checked(more), lambda kept: self.rules_text(heading, [*before, *kept]), room)

    def rules_text(self, heading: str, rules: Sequence[Json]) -> str:
        return brief_text.for_rules(heading, rules, self.pointers())

    def pointers(self) -> str:
        """Lines that tell the agent to read the files that differ from their memories."""
        lines = []
        for path, memories in list(self._newer_files.items())[:_MOST_FILES_NAMED]:
            heading = (memories[0].get("section") or memories[0]["title"]).rpartition(" > ")[2].rpartition(": ")[2]
            where = f" under {quoted(heading[:80])}" * self._checkout.says(path, heading)  # it may be what changed
            lines.append(f"{quoted(path)} differs from Cairn's copy{where}, so read the file.")
        return "\n".join(lines)

    def choice(
        self, text: str, paths: Sequence[str] = (), scopes: Sequence[Json] | None = None, **notes: object
    ) -> Choice:
        for place, (path, memories) in enumerate(self._newer_files.items()):
            for memory in memories:
                if place < _MOST_FILES_NAMED:
                    self.take([memory], f"only as a pointer to {path}, which differs from it")
                else:
                    self.leave_out(memory, f"{path} differs from it")
        if self._opened != self.turn.conversation.notes.get("opened", []):
            notes["opened"] = self._opened[-_MOST_OPENED:]
        return Choice(text, self._sent, self._left_out, paths, notes, scopes)
