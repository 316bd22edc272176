"""What to send at each moment. Each function returns its choice, and the hook records it once it is printed."""

import os
from collections.abc import Sequence

from cairn_cli.hooks.event import MAX_PATHS
from cairn_cli.hooks.turn import Choice, Item, Turn
from cairn_cli.memories import brief_text, recall_text

_MAX_TASK_CHARS = 2000
_RECALL_CHARS = 6500
_MAX_SEEN = 500


def at_start(turn: Turn, paths: Sequence[str]) -> Choice:
    brief = turn.ask("memory_brief", scope=turn.scope, paths=paths, max_chars=brief_text.ASKED_CHARS)
    text, rules = brief_text.for_hook(brief, turn.room, turn.size)
    sent = [Item(rule, "a standing rule", rule["body"], rule["id"]) for rule in rules]
    left_out = [Item(hit, "it did not fit") for hit in brief["results"] if "body" in hit and hit not in rules]
    return Choice(text, sent, left_out, scopes=brief["scopes"])


def at_prompt(turn: Turn) -> Choice:
    task, conversation = turn.event.task[:_MAX_TASK_CHARS], turn.conversation
    found = turn.ask(
        "memory_recall",
        task=task,
        paths=turn.event.mentioned_paths,
        scope=turn.scope,
        max_chars=_RECALL_CHARS,
        seen=conversation.seen[-_MAX_SEEN:],
        unasked=True,
        min_trust=os.environ.get("CAIRN_HOOK_MIN_TRUST", "").strip(),  # never a repository's to lower
    )
    new = [passage for passage in found["passages"] if not conversation.holds(passage, passage["text"])]
    passages = [passage for passage in new if found["match"] == "strong" or passage.get("anchored")]
    left_out = [Item(passage, "it matches the prompt only weakly") for passage in new if passage not in passages]
    withheld = 0 if conversation.notes.get("withheld") == len(task) else found.get("withheld", 0)
    while passages and turn.size(recall_text.for_hook(found, passages, withheld)) > turn.room:
        left_out.append(Item(passages.pop(), "it did not fit"))
    sent = [Item(passage, "it matches the prompt", passage["text"], passage["key"]) for passage in passages]
    notes = {"withheld": len(task)} if withheld else None
    return Choice(recall_text.for_hook(found, passages, withheld), sent, left_out, notes=notes)


def after_tool(turn: Turn) -> Choice:
    """For the files that a call touched. It may ask the server."""
    conversation = turn.conversation
    paths = [path for path in turn.event.touched_paths if path not in conversation.paths][:MAX_PATHS]
    if not paths:
        return Choice()
    found = turn.ask(
        "memory_brief", scope=turn.scope, paths=paths, only_anchored=True, max_chars=brief_text.ASKED_CHARS
    )
    new = [hit for hit in found["results"] if not conversation.holds(hit, hit.get("body") or hit["title"])]
    text, shown = brief_text.for_files(found | {"results": new}, paths, turn.room, turn.size)
    grounds = "it is anchored to a file that the agent touched"
    sent = [Item(hit, grounds, hit.get("body") or hit["title"], hit["id"] if "body" in hit else "") for hit in shown]
    return Choice(text, sent, paths=paths)


def after_edit(turn: Turn) -> Choice:
    """For the lines that an edit added. It asks no server."""
    return Choice()


def after_failure(turn: Turn) -> Choice:
    """For a failed call's output. It asks no server."""
    return Choice()
