"""Recognizes a write that is sent again."""

from dataclasses import dataclass

from cairn_core.content import digest
from cairn_core.errors import InvalidArgument

_HALF = 16


@dataclass(frozen=True)
class Request:
    """A write's key.

    If it has a request id, the key's first half comes from that id, so one range scan finds every use of the id.
    """

    change: bytes
    request_id: str = ""

    @property
    def key(self) -> bytes:
        return self._prefix + self.change[:_HALF] if self.request_id else self.change

    @property
    def _prefix(self) -> bytes:
        return digest("request", self.request_id)[:_HALF]

    @property
    def span(self) -> dict[str, bytes | None]:
        first, last = (self._prefix + end * _HALF if self.request_id else None for end in (b"\x00", b"\xff"))
        return {"first_key": first, "last_key": last}

    def require_same(self, stored_key: bytes) -> None:
        if stored_key != self.key:
            raise InvalidArgument(
                "You already sent this `request_id` with other content, so nothing was stored. Use a new id.",
                field="request_id",
            )
