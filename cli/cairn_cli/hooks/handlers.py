"""What a hook does at each moment. The moment before a tool call is in `firing`.

Most hooks after a call have nothing to say. The modules that choose text or ask the server are slow to load, so they
are imported only where they are needed.
"""

from collections.abc import Sequence

from cairn_cli.hooks import counts, firing, fixes, proposing, rule_copy, skills, updates
from cairn_cli.hooks.conversation import Conversation, take_task
from cairn_cli.hooks.event import MAX_PATHS
from cairn_cli.hooks.place import digest
from cairn_cli.hooks.turn import Turn

_RENEWAL_S = 60
_ABOUT_CORRECTION = (
    "if the user is correcting you on something that the team should know next time, and that neither the code nor "
    "Cairn says yet, propose it with memory_create: one point and its reason"
)


def _brief(turn: Turn, paths: Sequence[str] = ()) -> None:
    from cairn_cli.context import choices

    if (choice := turn.choose(choices.at_start, paths, has_brief=True)) is not None:
        turn.conversation.note(scopes=choice.scopes and updates.scopes_digest(turn.copy.scopes or choice.scopes))
    elif turn.copy.exists and "has_stand_in" not in turn.conversation.latest:
        turn.choose(choices.without_server, has_stand_in=True)


def _catch_up(turn: Turn) -> None:
    """Sends what the agent has missed: held text, changed rules and scopes, and the brief.

    The brief is missing after a compaction with no start event, or if the server did not answer at the start.
    """
    conversation = turn.conversation
    turn.release_held()
    updates.changed_rules(turn)
    updates.changed_scopes(turn)
    if conversation.is_owed_brief or (turn.event.is_subagent and not conversation.has_brief):
        _brief(turn)


def _notice_compression(turn: Turn) -> None:
    if turn.event.client == "gemini":
        turn.conversation.notice_compression(turn.event.text("transcript_path"))


def on_start(turn: Turn, paths: Sequence[str], room: int) -> None:
    source, conversation = turn.event.text("source"), turn.conversation
    turn.room = room
    syncing = skills.begin_sync(turn)
    turn.renew()
    _notice_compression(turn)
    # Gemini CLI leaves hooks' text out of a history that it resumes.
    is_blank = source in ("startup", "clear", "compact") or turn.event.client == "gemini"
    if conversation.has_brief and not is_blank:  # resumed, or the client also ran another client's hook
        _catch_up(turn)
    else:
        conversation.note(forgot=True, is_new=source in ("startup", "clear"))
        Conversation.drop_old_ones()
        rule_copy.drop_old_ones()
        _brief(turn, paths)
    skills.announce(turn, syncing)


def on_subagent(turn: Turn) -> None:
    from cairn_cli.context import choices

    event = turn.event
    event.task = event.task or event.subagent_task or take_task(event.session, event.subagent_type)
    turn.renew()
    _catch_up(turn)
    if event.task:
        turn.choose(choices.at_prompt)


def on_compact(turn: Turn) -> None:
    turn.conversation.note(forgot=True)


def on_prompt(turn: Turn) -> None:
    from cairn_cli.context import choices
    from cairn_cli.hooks import phrases

    task, conversation = turn.event.task, turn.conversation
    turn.renew()
    _notice_compression(turn)
    _catch_up(turn)
    skills.count_use(turn)
    if phrases.is_small_talk(task):
        return
    follows_work = any(earlier != digest(task) for earlier in conversation.prompts)  # two hooks may get one prompt
    conversation.note(prompts=[digest(task)])
    turn.choose(choices.at_prompt)
    may_ask = not (turn.event.is_subagent or "asked_to_propose" in conversation.latest)
    if may_ask and phrases.is_correction(task, follows_work):
        proposing.ask(turn, _ABOUT_CORRECTION, asked_to_propose=True)


def _choose_for_call(turn: Turn, touches: list[str]) -> None:
    """If the server does not answer, these paths are asked about again with the next new ones."""
    from cairn_cli.context import choices

    event, conversation = turn.event, turn.conversation
    if event.has_failed:
        turn.choose(choices.after_failure)
    if not event.touched_paths:
        return
    if not event.has_failed:
        turn.choose(choices.after_edit)
    unanswered = conversation.latest.get("unanswered", [])
    event.touched_paths = list(dict.fromkeys([*event.touched_paths, *unanswered]))
    if turn.choose(choices.after_tool) is None:
        conversation.note(unanswered=event.touched_paths[:100])
    else:
        conversation.note(unanswered=[] if unanswered else None, touches=touches[:MAX_PATHS] or None)


def _has_rules_to_match(turn: Turn) -> bool:
    """Whether any rule that the agent has not been sent could match the words of this error or edit."""
    if turn.event.has_failed:
        kept = (rule for rule in turn.rules if rule["kind"] == "lesson")
    elif any(turn.event.added_lines.values()):
        conventions = (rule for rule in turn.rules if rule["kind"] == "convention")
        kept = (rule for rule in conventions if not (rule.get("anchors") or rule.get("triggers")))
    else:
        return False
    return not all(turn.conversation.holds(rule, rule["body"]) for rule in kept)


def after_call(turn: Turn) -> None:
    event = turn.event
    if turn.copy.age_s > _RENEWAL_S:
        turn.renew()
    if event.is_before_call:
        firing.before_call(turn)
        if turn.refuses:
            return
    _notice_compression(turn)
    _catch_up(turn)
    fixes.follow(turn, firing.after_failure(turn))
    skills.count_use(turn)
    # A client loads more of its own rules for a file that it opens itself, so the two ways are told apart.
    touches = [digest([path, event.is_shell]) for path in event.touched_paths]
    new_touches = [touch for touch in touches if touch not in turn.conversation.touches]
    if new_touches or _has_rules_to_match(turn):
        _choose_for_call(turn, new_touches)


def on_end(turn: Turn) -> None:
    """Sends the counts, since the agent has answered and nobody is waiting. If that fails, they are kept for later."""
    if not counts.are_pending(turn.place.account):
        return
    from contextlib import suppress

    from cairn_cli.hooks.requests import Request

    with suppress(Exception):
        Request(counts.send_pending).answer(turn.deadline)


MOMENTS = {
    "prompt": on_prompt,
    "file": after_call,
    "failure": after_call,
    "subagent": on_subagent,
    "compact": on_compact,
    "end": on_end,
}
