"""What a hook says at each moment. Each returns the text, or nothing, and notes in the conversation what it sent."""

import os
import time
from collections.abc import Callable
from functools import partial

from cairn_cli.hooks import phrases
from cairn_cli.hooks.client_formats import size_for
from cairn_cli.hooks.conversation import Conversation
from cairn_cli.hooks.event import MAX_PATHS, Event
from cairn_cli.memories import brief_text, recall_text
from cairn_cli.output import Json
from cairn_client.configuration import bindings, find_scope
from cairn_client.transport import Server

_RECALL_CHARS = 6500
_MAX_SEEN = 500
_REST_AFTER_TIMEOUT_S = 60
_PROMPTS_OF_REWORK = 3
_REQUEST = "Cairn asks, once in this conversation: was anything learned or corrected here"


def _hold(conversation: Conversation, rules: list[Json]) -> None:
    for rule in rules:
        conversation.add(rule["id"], rule["body"], key=rule["id"])


def _brief(event: Event, conversation: Conversation, brief: Json, room: int = brief_text.HOOK_CHARS) -> str:
    text, rules = brief_text.for_hook(brief, room, partial(size_for, event.client))
    _hold(conversation, rules)
    conversation.has_brief, conversation.is_owed_brief = True, False
    return text


def _owed_brief(event: Event, conversation: Conversation) -> str:
    """After a compaction that no start follows, or a start at which the server did not answer."""
    if not conversation.is_owed_brief:
        return ""
    brief = Server.configured().call_once("memory_brief", scope=find_scope(), max_chars=brief_text.ASKED_CHARS)
    return _brief(event, conversation, brief)


def on_start(event: Event, conversation: Conversation, fetch: Callable[[], Json], room: int) -> str:
    # Gemini CLI leaves hooks' text out of a history that it resumes.
    is_blank = event.text("source") in ("startup", "clear", "compact") or event.client == "gemini"
    if conversation.has_brief and not is_blank:
        return ""  # resumed, or the client also ran another client's hook
    if event.text("source") in ("startup", "clear"):
        conversation.prompts, conversation.prompts_with_edits = 0, []
        conversation.has_learned = conversation.was_asked = False
    conversation.forget()
    conversation.save()
    conversation.drop_old_ones()
    return _brief(event, conversation, fetch(), room)


def on_compact(_: Event, conversation: Conversation) -> str:
    conversation.forget()
    return ""


def _passages(event: Event, conversation: Conversation, room: int) -> str:
    found = Server.configured().call_once(
        "memory_recall",
        task=event.task,
        paths=event.mentioned_paths,
        scope=find_scope(),
        max_chars=_RECALL_CHARS,
        seen=conversation.seen[-_MAX_SEEN:],
        unasked=True,
        min_trust=os.environ.get("CAIRN_HOOK_MIN_TRUST", "").strip(),  # never a repository's to lower
    )
    passages = [passage for passage in found["passages"] if found["match"] == "strong" or passage.get("anchored")]
    passages = [passage for passage in passages if not conversation.holds(passage["id"], passage["text"])]
    withheld = 0 if conversation.holds("withheld", event.task) else found.get("withheld", 0)
    while passages and size_for(event.client, recall_text.for_hook(found, passages, withheld)) > room:
        passages.pop()
    for passage in passages:
        conversation.add(passage["id"], passage["text"], passage["key"])
    if withheld:
        conversation.add("withheld", event.task)
    return recall_text.for_hook(found, passages, withheld)


def on_prompt(event: Event, conversation: Conversation) -> str:
    if event.task.startswith(_REQUEST):  # some clients hand the request back as a prompt
        return ""
    is_small_talk = phrases.is_small_talk(event.task)
    conversation.has_learned |= not is_small_talk and phrases.is_correction(event.task, conversation.prompts > 0)
    conversation.prompts += not is_small_talk
    conversation.save()
    brief = _owed_brief(event, conversation)
    room = brief_text.HOOK_CHARS - size_for(event.client, brief)
    return "\n\n".join(filter(None, [brief, "" if is_small_talk else _passages(event, conversation, room)]))


def _anchored(event: Event, conversation: Conversation, paths: list[str], room: int) -> str:
    found = Server.configured().call_once(
        "memory_brief", scope=find_scope(), paths=paths, only_anchored=True, max_chars=brief_text.ASKED_CHARS
    )
    new = [hit for hit in found["results"] if not conversation.holds(hit["id"], hit.get("body") or hit["title"])]
    text, shown = brief_text.for_files(found | {"results": new}, paths, room, partial(size_for, event.client))
    for hit in shown:
        conversation.add(hit["id"], hit.get("body") or hit["title"], hit["id"] if "body" in hit else "")
    conversation.paths += paths
    return text


def on_file(event: Event, conversation: Conversation) -> str:
    if "memory_" in event.text("tool_name"):
        conversation.has_learned &= not event.text("tool_name").endswith("memory_create")  # it is written down
        return ""
    touched = event.touched_paths
    if touched and event.is_edit and conversation.prompts not in conversation.prompts_with_edits:
        conversation.prompts_with_edits.append(conversation.prompts)
        conversation.save()
    if time.time() < conversation.timed_out_at + _REST_AFTER_TIMEOUT_S:  # or every tool call would wait
        return ""
    brief = _owed_brief(event, conversation)
    room = brief_text.HOOK_CHARS - size_for(event.client, brief)
    paths = [path for path in touched if path not in conversation.paths][:MAX_PATHS]
    return "\n\n".join(filter(None, [brief, _anchored(event, conversation, paths, room) if paths else ""]))


def _may_ask() -> bool:
    if setting := os.environ.get("CAIRN_HOOK_PROPOSE", "").strip().lower():
        return setting not in ("0", "false", "no", "off")
    return all(binding.get("propose", True) for _, binding in bindings())


def on_end(event: Event, conversation: Conversation) -> str:
    if conversation.was_asked or event.is_continuation or event.text("status") not in ("", "completed"):
        return ""
    has_learned = (
        conversation.has_learned
        or phrases.is_finding(event.text("last_assistant_message", "prompt_response"))
        or len(conversation.prompts_with_edits) >= _PROMPTS_OF_REWORK
    )
    if not (has_learned and _may_ask()):
        return ""
    scope = find_scope()
    # This also sees to it that no agent is held back for a server that is down.
    scopes = Server.configured().call_once("memory_brief", scope=scope, max_chars=brief_text.ASKED_CHARS)["scopes"]
    shared = [known["path"] for known in scopes if known["role"] != "reader" and known["path"] != "personal"]
    conversation.was_asked = True
    if not (shared and conversation.save()):  # a request that cannot be noted would come again
        return ""
    return (
        f"{_REQUEST} that the team should know next time, and that neither the code nor Cairn says yet? "
        f"If so, propose it with memory_create: one point and its reason, `request_review` true, and `scope` "
        f"{scope if scope in shared else 'set to the one that fits'}. No secrets, transcript or task progress. "
        "If not, say nothing of this. Then finish, with your answer to the user as it stood."
    )
