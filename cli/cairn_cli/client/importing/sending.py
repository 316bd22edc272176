"""Sends an import's changes, many to a call."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cairn_cli.client.output import Json
from cairn_cli.client.server import Server
from cairn_common.errors import InvalidArgument

_MAX_CHANGES = 50
_MAX_CHARS = 200_000  # a call then takes about a second


@dataclass(frozen=True)
class Origin:
    """What the batch's page shows as the sender's claim."""

    repository: str = ""
    commit: str = ""


def _parts(texts: Sequence[str]) -> Iterator[list[str]]:
    part: list[str] = []
    chars = 0
    for text in texts:
        if part and (len(part) == _MAX_CHANGES or chars + len(text) > _MAX_CHARS):
            yield part
            part, chars = [], 0
        part.append(text)
        chars += len(text)
    if part:
        yield part


def _apply(server: Server, scope: str, origin: Origin, part: list[str]) -> list[Json]:
    try:
        return list(server.call("import_apply", scope=scope, changes=part, **vars(origin))["results"])
    except InvalidArgument as refusal:  # such as a request that is too large, which may be one change's fault
        if len(part) == 1:
            return [{"error": refusal.code, "message": refusal.message}]
    half = len(part) // 2
    return _apply(server, scope, origin, part[:half]) + _apply(server, scope, origin, part[half:])


def send(server: Server, scope: str, origin: Origin, changes: Sequence[Json]) -> Iterator[Json]:
    """An ImportResult for each ImportChange. One call at a time, since a scope takes its writes in turn anyway."""
    for part in _parts([json.dumps(change, ensure_ascii=False) for change in changes]):
        yield from _apply(server, scope, origin, part)
