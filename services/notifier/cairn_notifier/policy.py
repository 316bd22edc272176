"""Builds the messages. A title is a user's text, so every format escapes it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, make_msgid
from hashlib import sha256
from typing import Any
from uuid import UUID

import httpx2

Json = dict[str, Any]

_LISTED = 10
_TITLE_CHARS = 150
_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LINK_OR_MENTION = re.compile(r"(:(?=//)|@|\.(?=[^\W\d]{2}))")


@dataclass(frozen=True)
class Webhook:
    id: int
    public_id: UUID
    scope_id: int
    scope: str
    url: str
    secret: str
    format: str
    test_id: UUID | None
    is_stopped: bool = False
    failing_s: float | None = None  # for how long its messages have failed
    wait_s: float = 0  # until the next attempt

    @property
    def consumer(self) -> str:
        return f"notifier:{self.id}"


@dataclass(frozen=True)
class Setback:
    """What a failed attempt means for its webhook."""

    error: str
    wait_s: float = 0
    is_stopped: bool = False


@dataclass(frozen=True)
class Item:
    type: str
    memory_id: str
    revision: int
    title: str
    actor: str
    review_id: str | None
    action: str | None
    state: str | None  # the review's, as it is now
    batch_id: str | None
    assignee: str | None = None


@dataclass(frozen=True)
class Event:
    scope_id: int
    scope: str
    seq: int
    at: datetime
    is_replayed: bool
    items: list[Item]


@dataclass(frozen=True)
class Message:
    id: str  # the same at every attempt
    type: str
    body: Json
    scope_ids: list[int]
    batches: list[str]
    memory_ids: Sequence[str] = ()


@dataclass(frozen=True)
class Invitation:
    email: str
    name: str
    org: str
    expires_at: datetime


@dataclass(frozen=True)
class Digest:
    principal_id: int
    email: str
    org: str
    stop_key: UUID
    told_until: datetime
    until: datetime
    waiting: list[Json]
    waiting_total: int
    decided: list[Json]
    decided_total: int
    assigned: list[Json]
    assigned_total: int


def _message_id(webhook: Webhook, *about: object) -> str:
    """Returns an id that is the same at every attempt.

    Pass the event's time too, since a restored database reuses event numbers.
    """
    return "msg_" + sha256(repr((webhook.public_id, *about)).encode()).hexdigest()[:32]


def _utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def _url(item: Item, portal_url: str) -> str:
    if item.assignee:
        return f"{portal_url}/tasks/{item.memory_id}"
    return f"{portal_url}/reviews/{item.review_id}" if item.review_id else f"{portal_url}/memories/{item.memory_id}"


def standard_messages(webhook: Webhook, event: Event, portal_url: str) -> list[Message]:
    messages = []
    for item in event.items:
        data = {"scope": event.scope, "memory_id": item.memory_id, "title": item.title, "url": _url(item, portal_url)}
        more = {"revision": item.revision, "actor": item.actor, "review_id": item.review_id, "action": item.action}
        more |= {"assignee": item.assignee}
        more |= {"state": item.state} if item.type == "review.decided" else {}
        body = {"type": item.type, "timestamp": _utc(event.at), "data": data | {k: v for k, v in more.items() if v}}
        message_id = _message_id(webhook, event.scope_id, event.seq, _utc(event.at), item.type, item.review_id)
        messages.append(Message(message_id, item.type, body, [event.scope_id], [], [item.memory_id]))
    return messages


def trial_message(webhook: Webhook, portal_url: str, now: datetime) -> Message:
    data = {"scope": webhook.scope, "url": f"{portal_url}/notifications"}
    body: Json = {"type": "webhook.test", "timestamp": _utc(now), "data": data}
    if webhook.format == "slack":
        body = {"text": f"Cairn can reach this channel, for {_inert(webhook.scope)}."}
    return Message(_message_id(webhook, webhook.test_id), "webhook.test", body, [webhook.scope_id], [])


def _one_line(text: str) -> str:
    line = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    return line if len(line) <= _TITLE_CHARS else line[:_TITLE_CHARS] + "…"


def _inert(text: str) -> str:
    """Escapes text for Slack.

    A zero-width space stops it from turning bare addresses and names into links and mentions.
    """
    return _LINK_OR_MENTION.sub("\\1\u200b", _one_line(text)).translate(_SLACK_ESCAPES)


def _batch_key(item: Item) -> str:
    return f"{item.batch_id} {item.type}"


def slack_items(events: Sequence[Event], announced: Sequence[str]) -> list[tuple[Event, Item]]:
    """Picks what to tell Slack.

    It leaves out decided requests, the approval that repeats a decision, and imports that were announced.
    """
    found = [(event, item) for event in events for item in event.items]
    decided = {item.memory_id for _, item in found if item.type == "review.decided"}
    return [
        (event, item)
        for event, item in found
        if not (item.type == "review.opened" and item.state != "open")
        and not (item.type == "memory.approved" and item.memory_id in decided)
        and _batch_key(item) not in announced
    ]


def _what_happened(item: Item) -> str:
    if item.assignee:
        return f"gave {_inert(item.assignee)} the task"
    if item.type == "review.opened":
        return f"asks to {item.action}"
    return f"{item.state} a request to {item.action}" if item.review_id else item.type.removeprefix("memory.")


def _slack_line(event: Event, item: Item, others: int, portal_url: str) -> str:
    who, where = _inert(item.actor), _inert(event.scope)
    if item.batch_id and others:
        did = "sent an import to" if item.type == "review.opened" else "decided on an import in"
        return f"{who} {did} {where}. <{portal_url}/reviews/imports/{item.batch_id}|Open it>"
    return f"{who} {_what_happened(item)} “{_inert(item.title)}” in {where}. <{_url(item, portal_url)}|Open it>"


def slack_message(webhook: Webhook, found: Sequence[tuple[Event, Item]], portal_url: str) -> Message:
    """Builds one message, with a line for each import and for the first few other items."""
    sizes = Counter(_batch_key(item) for _, item in found)
    lines: dict[object, str] = {}
    for place, (event, item) in enumerate(found):
        key = _batch_key(item)
        lines.setdefault(key if item.batch_id else place, _slack_line(event, item, sizes[key] - 1, portal_url))
    shown = list(lines.values())[:_LISTED]
    if len(lines) > _LISTED:
        shown.append(f"And {len(lines) - _LISTED:,} more. <{portal_url}/reviews|Open the queue>")
    first, item = found[0]
    return Message(
        _message_id(webhook, first.scope_id, first.seq, _utc(first.at)),
        item.type,
        {"text": "\n".join(shown), "unfurl_links": False, "unfurl_media": False},
        sorted({event.scope_id for event, _ in found}),
        [key for key in lines if isinstance(key, str) and sizes[key] > 1],
        list(dict.fromkeys(item.memory_id for _, item in found)),
    )


def _digest_part(heading: str, items: list[Json], total: int, portal_url: str) -> list[str]:
    lines = [f"{heading} ({total:,}):"] if items else []
    for item in items:
        title = f"“{_one_line(item['title'])}”" if item["title"] else "a note from below"
        outcome = {None: "", "void": "Ended: "}.get(state := item.get("state"), f"{str(state).capitalize()}: ")
        lines += [
            f"- {outcome}{item['action']} {title} in {item['scope']}",
            f"  {portal_url}/reviews/{item['review_id']}",
        ]
    return lines + [f"And {total - len(items):,} more."] * (total > len(items)) + [""] * bool(items)


def _assigned_part(items: list[Json], total: int, portal_url: str) -> list[str]:
    lines = [f"Tasks assigned to you ({total:,}):"] if items else []
    for item in items:
        lines += [f"- “{_one_line(item['title'])}” in {item['scope']}", f"  {portal_url}/tasks/{item['memory_id']}"]
    return lines + [f"And {total - len(items):,} more."] * (total > len(items)) + [""] * bool(items)


def digest_mail(digest: Digest, sender: str, portal_url: str) -> EmailMessage:
    """Builds a digest. No header holds text that a writer chose."""
    stop_url = f"{portal_url}/notifications/stop/{digest.stop_key}"
    counts = [(digest.waiting_total, "waiting for you"), (digest.decided_total, "of your requests decided")]
    counts.append((digest.assigned_total, "assigned to you"))
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Date"] = sender, digest.email, format_datetime(digest.until)
    mail["Subject"] = f"Cairn, {digest.org}: " + ", ".join(f"{count:,} {what}" for count, what in counts if count)
    unique = sha256(f"{digest.stop_key} {_utc(digest.told_until)}".encode()).hexdigest()[:32]
    mail["Message-ID"] = f"<{unique}@cairn.invalid>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_raw("List-Unsubscribe", f"<{httpx2.URL(stop_url)}>")  # folding would encode it, and no client reads that
    mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    mail.set_content(
        "\n".join(
            [
                *_digest_part("Waiting for you", digest.waiting, digest.waiting_total, portal_url),
                *_digest_part("Your requests", digest.decided, digest.decided_total, portal_url),
                *_assigned_part(digest.assigned, digest.assigned_total, portal_url),
                f"To stop these mails: {stop_url}",
            ]
        )
    )
    return mail


def invitation_mail(invitation: Invitation, secret: str, sender: str, portal_url: str) -> EmailMessage:
    """Builds an invitation. Each attempt has a new link, and so a new Message-ID."""
    mail = EmailMessage(SMTP.clone(max_line_length=998))  # so that the link stays on one line
    mail["From"], mail["To"], mail["Date"] = sender, invitation.email, format_datetime(datetime.now(UTC))
    mail["Subject"] = f"Your invitation to {invitation.org} on Cairn"
    mail["Message-ID"] = make_msgid(domain="cairn.invalid")
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(
        f"An admin of {invitation.org} has invited you to Cairn, a shared memory for developers and their agents.\n"
        f"This link signs you in as {invitation.name}:\n\n"
        f"{portal_url}/sign-in/{secret}\n\n"
        f"It works once, until {invitation.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC. Do not pass it on.\n"
        "If you have several of these mails, use the newest.\n"
    )
    return mail
