"""memory_recall."""

import json
from collections.abc import Sequence
from typing import Annotated

from cairn_api.v1 import search_pb2 as pb
from cairn_api.v1 import types_pb2
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, described, self_evident, unlisted
from cairn_gateway.replies import Json, Size
from cairn_gateway.request import Visit
from cairn_gateway.tools.search import NO_MATCH, WEAK_MATCH, MinTrust
from cairn_gateway.tools.tool import MEMORIES, STRING, MaxChars, object_of, tool

_DEFAULT_CHARS = 4000
_BULKY_LABELS_CHARS = 800
_LISTED_SHARE = 0.01  # of the room, kept for the runners-up, and for flags
_MOST_LISTED = 6
_LEADING = 3
_LABELS = ("id", "revision", "title", "scope", "trust", "author", "source")
_WARNINGS = ("flags", "pending_revision", "proposed", "conflicts_with", "confirmed")
_FOR_HOOKS = ("kind", "anchors", "tags")  # by which a hook checks a passage against the checkout
_ONLY_ANCHORED = "These are anchored to the paths. On the task itself, the team has written nothing close."
_RULES_CUT = "Not every rule for these paths fits whole. Read those in `more` with memory_get, or raise max_chars."


def _chars(value: object) -> int:
    """As the reply's text has it, with a comma after it."""
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) + 1


def _chars_within_bytes(value: object) -> int:
    """A default reply must also stay under the bytes that some clients keep."""
    return max(_chars(value), replies.utf8_bytes(value) * _DEFAULT_CHARS // replies.SMALL_REPLY_BYTES)


def _passage_json(passage: pb.Passage, memory: Json, label_names: Sequence[str]) -> Json:
    labels = {name: memory[name] for name in label_names if name in memory}
    marks = {name: True for name, holds in (("anchored", passage.anchored), ("part", passage.is_excerpt)) if holds}
    shown = {"section": passage.section, "text": passage.text}
    return {"key": passage.key} | replies.slimmed(labels, _BULKY_LABELS_CHARS) | marks | shown


def _entry_json(passage: Json) -> Json:
    return {name: passage[name] for name in ("id", "title", "section", "trust")}


def _packed(passages: Sequence[Json], rules: int, room: int, size: Size) -> list[int]:
    """The places of those that fit. The leading rules get room first, then the best approved passage, so that
    no bulk of other text can take theirs."""
    others = range(rules, len(passages))
    favoured = [at for at in others[:_LEADING] if passages[at]["trust"] == "approved"][:1]
    kept: list[int] = []
    left, reserved = room, int(room * _LISTED_SHARE)
    for at in dict.fromkeys([*range(rules), *favoured, *others]):
        if (needed := replies.steady_size(passages[at], size)) <= left - (reserved if kept else 0):
            kept.append(at)
            left -= needed
    while sum(size(passages[at]) for at in kept) > room:  # flags on all of them can outgrow what was reserved
        kept.pop()
    return sorted(kept)


def _runners_up(left: Sequence[Json], shown: Sequence[Json], room: int, size: Size) -> list[Json]:
    known, listed = {(passage["id"], passage["section"]) for passage in shown}, list[Json]()
    for entry in map(_entry_json, left):
        if (entry["id"], entry["section"]) not in known and size(entry) <= room:
            known.add((entry["id"], entry["section"]))
            listed.append(entry)
            room -= size(entry)
    return listed


def _message(found: pb.RecallResponse) -> str:
    if found.match != "weak":
        return NO_MATCH if found.match == "none" else ""
    return _ONLY_ANCHORED if found.passages and all(passage.anchored for passage in found.passages) else WEAK_MATCH


def _fitted(found: pb.RecallResponse, reply: Json, labels: Sequence[str], room: int, size: Size) -> Json:
    memories = list(map(replies.memory_json, found.memories))
    passages = [_passage_json(passage, memories[passage.memory], labels) for passage in found.passages]
    rules = sum(passage.is_rule for passage in found.passages)

    def room_beside(fields: Json) -> int:
        return room - size(reply | fields)

    told: Json = {"message": message} if (message := _message(found)) else {}
    kept = _packed(passages, rules, room_beside(told), size)
    cut = [at for at in range(rules) if at not in kept or found.passages[at].is_part]
    if cut or found.rules_omitted:
        told = {"message": _RULES_CUT, "rules_omitted": found.rules_omitted + rules}
        kept = _packed(passages, rules, room_beside(told), size)
        cut = [at for at in range(rules) if at not in kept or found.passages[at].is_part]
        told["rules_omitted"] = found.rules_omitted + len(cut)
    if room_beside(told) < 0:
        told.pop("message", None)
    told["passages"] = [passages[at] for at in kept]
    others = [passage for at, passage in enumerate(passages[rules:], rules) if at not in kept]
    left = [passages[at] | {"section": ""} for at in cut] + others
    told["more"] = _runners_up(left, told["passages"], room_beside(told), size)[: len(cut) + _MOST_LISTED]
    return reply | told


class Recall(Arguments):
    """Call before a task: gives the passages of the team's rules and docs to read first."""

    task: Annotated[str, self_evident("What you will do.")]
    paths: Annotated[Sequence[str], described("Files it touches, from the repository's root.")] = ()
    scope: Annotated[str, self_evident("Your project.")] = ""
    min_trust: MinTrust = ""
    max_chars: Annotated[MaxChars, self_evident("4000 by default.")] = 0
    seen: Annotated[Sequence[str], described("The `key` of each passage you hold.")] = ()
    unasked: Annotated[bool, unlisted("For hooks: only close matches that are approved or your own.")] = False


@tool("memory_recall", object_of(notice=STRING, match=STRING, passages=MEMORIES, more=MEMORIES), route="POST /recall")
async def recall(visit: Visit, arguments: Recall) -> Json:
    room = min(arguments.max_chars or _DEFAULT_CHARS, visit.settings.max_reply_chars)
    request = pb.RecallRequest(
        filter=types_pb2.Filter(scope=visit.scope_to_read(arguments.scope), min_trust=arguments.min_trust),
        max_chars=room,
        **arguments.model_dump(exclude={"scope", "min_trust", "max_chars"}),
    )
    found = await visit.call(visit.services.search.Recall, request)
    reply = replies.with_notice({"match": found.match, "passages": [], "more": []})
    if found.degraded:
        reply["degraded"] = found.degraded
    if request.unasked:
        reply["withheld"] = found.withheld
    labels = (*_LABELS, *_WARNINGS, *(_FOR_HOOKS if request.unasked else ()))
    reply = _fitted(found, reply, labels, room, _chars if arguments.max_chars else _chars_within_bytes)
    visit.uses.count_served(visit.proof, reply["passages"])
    return reply
