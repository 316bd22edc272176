"""Messages as the JSON that an agent reads, cut to fit a reply."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from google.protobuf.message import Message

from cairn_api.v1 import types_pb2
from cairn_core.vocabulary import NOTICE

Json = dict[str, Any]
Size = Callable[[Any], int]

SMALL_REPLY_BYTES = 7800  # some clients keep only 8 KB

_ALWAYS = {"tags": [], "source": ""}
_REVIEW_FIELDS = ("id", "action", "revision", "state", "memory_id", "successor_id", "reason", "decided_by", "moved_to")
# Any writer, or for flags any reader, can change these on an approved memory.
_UNSTEADY = (
    "latest_revision",
    "pending_revision",
    "proposed",
    "flags",
    "supersedes",
    "supersedes_all",
    "supersedes_omitted",
    "conflicts_with",
    "confirmed",
)
_UNSTEADY_ALLOWANCE = 45  # for what `_bare` leaves of them
_SHORTEST_SNIPPET = 40
_SHORTEST_PAGE = 500
_DESCRIPTION_CHARS = 300


def plain(message: Message) -> Json:
    """The fields that are set. MessageToDict does the same at several times the cost."""
    fields: Json = {}
    for field, value in message.ListFields():
        if field.is_repeated:
            fields[field.name] = list(map(plain, value) if field.message_type else value)
        else:
            fields[field.name] = plain(value) if field.message_type else value
    return fields


def file_json(file: types_pb2.File) -> Json:
    return {"path": file.path, "size": file.size, "sha256": file.sha256, "executable": file.executable}


def memory_json(memory: types_pb2.Memory) -> Json:
    fields = plain(memory)
    if memory.files:
        fields["files"] = list(map(file_json, memory.files))
    return fields | {name: empty for name, empty in _ALWAYS.items() if name not in fields}


def hit_json(memory: types_pb2.Memory) -> Json:
    fields = memory_json(memory)
    del fields["created_at"]
    return fields


def scope_json(scope: types_pb2.Scope) -> Json:
    """A description that a token wrote is unreviewed text, and what a hook sends is read as settled."""
    description = "" if scope.description_unconfirmed else scope.description
    if len(description) > _DESCRIPTION_CHARS:
        description = description[:_DESCRIPTION_CHARS] + "…"
    return {"path": scope.path, "description": description, "role": scope.role}


def review_json(review: types_pb2.Review, portal_url: str) -> Json:
    fields = plain(review)
    return {name: fields[name] for name in _REVIEW_FIELDS if name in fields} | {
        "url": f"{portal_url}/reviews/{review.id}"
    }


def with_notice(fields: Json) -> Json:
    return {"notice": NOTICE, **fields}


def as_text(reply: Json) -> str:
    """The notice, then JSON, in which a body cannot pose as another hit."""
    rest = json.dumps({k: v for k, v in reply.items() if k != "notice"}, ensure_ascii=False, separators=(",", ":"))
    return f"{reply['notice']}\n{rest}" if "notice" in reply else rest


def chars(value: Any) -> int:
    """With the spaces that a client may add when it prints the structured form."""
    return len(json.dumps(value, ensure_ascii=False))


def utf8_bytes(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def fitting(items: Iterable[Any], room: int, size: Size = chars) -> list[Any]:
    """The leading items that fit."""
    kept = []
    for item in items:
        room -= size(item) + 2
        if room < 0:
            break
        kept.append(item)
    return kept


def steady_size(hit: Json, size: Size = chars) -> int:
    """For choosing hits. No token can add to an approved one's, and so push it or another out of a reply."""
    if hit.get("trust") != "approved":
        return size(hit)
    return size({name: value for name, value in hit.items() if name not in _UNSTEADY}) + _UNSTEADY_ALLOWANCE


def _bare(hit: Json) -> Json:
    """Without what tokens have hung on it. `cut` tells the reader that memory_get has more."""
    bare = {name: value for name, value in hit.items() if name not in _UNSTEADY or name == "latest_revision"}
    return bare | {"cut": ["warnings"]} if hit["trust"] == "approved" and len(bare) < len(hit) else hit


def squeezed(hits: list[Json], room: int, size: Size = chars) -> list[Json]:
    """Makes hits that `steady_size` chose fit: long lists go first, then snippets, then the last ones' warnings."""
    if size(hits) <= room:
        return hits
    hits = [dict(hit) for hit in hits]
    for hit in hits:
        if listed := hit.pop("supersedes_all", None):
            hit["supersedes_omitted"] = hit.get("supersedes_omitted", 0) + len(listed) - 1
    while size(hits) > room and (longest := max((len(hit.get("snippet", "")) for hit in hits), default=0)) > 2:
        kept = longest * 7 // 8 if longest > _SHORTEST_SNIPPET else 1
        for hit in hits:
            if len(hit.get("snippet", "")) > kept + 1:
                hit["snippet"] = hit["snippet"][:kept] + "…"
    for place in reversed(range(len(hits))):
        if size(hits) > room:
            hits[place] = _bare(hits[place])
    return hits if size(hits) <= room else fitting(hits, room, size)


def fitting_hits(hits: Iterable[Json], room: int, size: Size = chars) -> list[Json]:
    """The leading hits that fit, whatever tokens have linked to or flagged on the approved ones."""
    hits = list(hits)
    if size(hits) + _UNSTEADY_ALLOWANCE * len(hits) <= room:
        return hits
    return squeezed(fitting(hits, room, lambda hit: steady_size(hit, size)), room, size)


def slimmed(memory: Json, room: int) -> Json:
    """Drops the bulkiest labels of a memory that would not fit even alone, and names them."""
    for name in ("anchors", "supersedes_all", "status_reason", "tags", "source", "triggers"):
        if memory.get(name) and chars({**memory, "body": ""}) > room:
            memory = memory | {name: type(memory[name])(), "cut": [*memory.get("cut", []), name]}
    return memory


def with_body_page(reply: Json, max_chars: int, offset: int = 0) -> Json:
    """Gives the reply's memory as much of its body as fits, and `next_offset` if the body goes on."""
    body = reply["memory"].get("body", "")
    others = chars({**reply, "memory": {}, "next_offset": len(body)})
    memory = reply["memory"] | {"body": ""}
    files = memory.pop("files", [])
    memory = slimmed(memory, (max_chars - others) * 9 // 10)
    if files and not offset:
        memory["files"] = fitting(files, max_chars - others - chars(memory) - min(len(body), _SHORTEST_PAGE) - 50)
        if omitted := len(files) - len(memory["files"]):
            memory["files_omitted"] = omitted
    room = max(max_chars - others - chars(memory), 12)
    page = body[offset : offset + room]
    while (size := chars(page)) > room:  # escapes make it longer than its characters
        page = page[: len(page) * room // size]
    end = offset + len(page)
    return reply | {"memory": memory | {"body": page}} | ({"next_offset": end} if end < len(body) else {})
