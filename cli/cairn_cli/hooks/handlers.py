"""What a hook does at each moment."""

from collections.abc import Sequence

from cairn_cli.context import choices
from cairn_cli.hooks import phrases
from cairn_cli.hooks.turn import Turn


def _brief(turn: Turn, paths: Sequence[str] = ()) -> None:
    if turn.conversation.is_owed_brief:
        turn.take(choices.at_start(turn, paths))
        turn.conversation.note(has_brief=True)


def on_start(turn: Turn, paths: Sequence[str] = (), room: int = 0, fetch: object = None) -> None:
    # Gemini CLI leaves hooks' text out of a history that it resumes.
    is_blank = turn.event.text("source") in ("startup", "clear", "compact") or turn.event.client == "gemini"
    if turn.conversation.has_brief and not is_blank:
        return  # resumed, or the client also ran another client's hook
    turn.conversation.note(forgot=True)
    turn.conversation.drop_old_ones()
    turn.room = room
    _brief(turn, paths)


def on_compact(turn: Turn) -> None:
    turn.conversation.note(forgot=True)


def on_prompt(turn: Turn) -> None:
    _brief(turn)
    if not phrases.is_small_talk(turn.event.task):
        turn.take(choices.at_prompt(turn))


def on_file(turn: Turn) -> None:
    _brief(turn)
    turn.take(choices.after_tool(turn))
    turn.take(choices.after_edit(turn))


def on_end(turn: Turn) -> None:
    pass
