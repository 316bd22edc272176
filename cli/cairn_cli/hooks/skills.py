"""Skills in hooks: the sync at a conversation's start, and the count of their use."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from functools import lru_cache

from cairn_cli.hooks.event import Event
from cairn_cli.hooks.place import digest
from cairn_cli.hooks.turn import Choice, Turn, failure_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn_cli.skills.sync import Outcome

_FEWEST_BYTES = 64  # of each list of names. Then the text fits between a full brief and a client's limit
_MAX_NAMES = 12
_MAX_MENTIONS = 20


class Syncing:
    """A sync of the skills, which runs at the same time as the hook's other requests."""

    def __init__(self, turn: Turn) -> None:
        from cairn_cli.hooks.requests import Request
        from cairn_cli.skills import places
        from cairn_cli.skills.sync import Sync

        base = places.base_folder()
        self._scope, self._sync = turn.scope, Sync(base, at_start=True)
        self._folders = places.folders_for({*places.connected_clients(), turn.event.installed_for}, base)
        self._request = Request(lambda server: self._sync.run(server, turn.scope, turn.scope, self._folders))

    def outcome(self, deadline: float) -> Outcome:
        """A download that passes the hook's time limit goes on in the background. Otherwise it would never finish."""
        try:
            outcome: Outcome = self._request.answer(deadline)
        except TimeoutError:
            if self._sync.has_listed:
                import subprocess

                command = [sys.executable, "-P", "-m", "cairn_cli.skills.sync", self._scope, *self._folders]
                quiet = subprocess.DEVNULL
                subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
            raise
        return outcome


@lru_cache(maxsize=1)  # a turn may choose its text twice
def begin_sync(turn: Turn) -> Syncing | None:
    if os.environ.get("CAIRN_HOOK_SKILLS", "").strip().lower() in ("0", "false", "no", "off"):
        return None
    try:
        return Syncing(turn)
    except Exception as failure:
        turn.failure = failure_line("the skills were not synced", failure)
        return None


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _names(paths: Iterable[str], room: int) -> str:
    """Lists as many names as fit. They need no quotes, since they hold only letters, digits and hyphens."""
    names = sorted(set(map(_name, paths)))
    shown = [name for end, name in enumerate(names[:_MAX_NAMES], 1) if len(", ".join(names[:end]).encode()) <= room]
    more = len(names) - len(shown)
    return " and ".join(filter(None, (", ".join(shown), f"{more:,}{' more' * bool(shown)}" * bool(more))))


def _text(outcome: Outcome, turn: Turn) -> str:
    from cairn_cli.skills.sync import EDITED

    edited = [path for path, reason in outcome.kept.items() if reason == EDITED]
    ended = [path for path in (*outcome.removed, *edited) if _name(path) not in outcome.listed]
    command = "`cairn skills sync`" + (" with its last --scope" if outcome.scope != turn.scope else "")
    lines, room = [], _FEWEST_BYTES + max(turn.room, 0) // 3
    if names := _names(outcome.waiting, room):
        lines.append(
            f"These skills are new or changed, and more than plain text, so they wait for {command}: {names}. "
            "Tell the user, and run it only if they ask."
        )
    if names := _names(ended, room):
        lines.append(f"These skills have ended. Do not use them: {names}.")
    if names := _names(set(edited) - set(ended), room):
        lines.append(f"Edited here, so not updated: {names}.")
    return " ".join(["From Cairn:", *lines]) if lines else ""


def announce(turn: Turn, syncing: Syncing | None) -> None:
    if not syncing:
        return
    try:
        outcome = syncing.outcome(turn.deadline)
    except Exception as failure:
        turn.failure = turn.failure or failure_line("the skills were not synced", failure)
        return
    turn.failure = turn.failure or " ".join(outcome.faults)
    # Claude Code has read its skills by now. Cairn's own are not worth a second reading.
    changed = (outcome.listed.get(_name(path), {}) for path in (*outcome.added, *outcome.updated))
    is_stale = bool(outcome.removed) or any(skill.get("trust") != "builtin" for skill in changed)
    turn.reloads_skills = is_stale and turn.event.client == "claude-code"
    if (text := _text(outcome, turn)) and turn.conversation.latest.get("about_skills") != digest(text):
        turn.take(Choice(text), about_skills=digest(text))


def _loaded(event: Event) -> list[str]:
    """The skills that a prompt calls by name, that a client's own tool loads, or whose text a call reads."""
    if event.moment == "prompt":
        return [found.lstrip("/$") for found in re.findall(r"^/[\w-]+|\$[\w-]+", event.text("prompt"))[:_MAX_MENTIONS]]
    if event.moment == "failure" or event.is_before_call:
        return []
    if event.text("tool_name").lower() in ("skill", "activate_skill"):
        given = event.fields.get("tool_input")
        return [str(given.get("skill") or given.get("name")).lstrip("/")] if isinstance(given, dict) else []
    read = [path for path in event.touched_paths if path.endswith("/SKILL.md") and path not in event.added_lines]
    return [
        parts[-2]
        for path in read
        if (parts := path.split("/"))[-4:-2] in ([".claude", "skills"], [".agents", "skills"])
    ]


def count_use(turn: Turn) -> None:
    """Counts each synced skill that the agent loads, once in a conversation."""
    if not (names := _loaded(turn.event)):
        return
    from contextlib import suppress

    from cairn_cli.skills.ledger import Ledger, ledger_path
    from cairn_cli.skills.places import base_folder

    with suppress(Exception):
        written = Ledger.read(ledger_path(base_folder())).written
        counted = turn.conversation.latest.get("skills_used", [])
        if ids := {entry["id"] for path, entry in written.items() if _name(path) in names} - set(counted):
            turn.counts += [(each, "sent", 1) for each in ids]
            turn.conversation.note(skills_used=[*counted, *ids])
