"""The bytes that the caller has uploaded, or may read."""

import json
from collections.abc import Sequence
from typing import Any

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.store.storage_cap import explained_when_full
from cairn_runtime import catalogue

_SQL = load_queries(__file__, "files.sql")


async def sizes(session: Session, hashes: Sequence[str]) -> dict[str, int]:
    return {row["sha256"]: row["size"] for row in await session.rows(_SQL["sizes"], hashes=list(hashes))}


async def read_parts(session: Session, hashes: Sequence[str], offset: int, room: int) -> list[Row]:
    """Returns the fields of the gRPC message FilePart."""
    builtin = {each: data for each, data in catalogue.bytes_by_hash().items() if each in hashes}
    shipped = {"builtin": list(builtin.values()), "builtin_hashes": list(builtin)}
    return await session.rows(_SQL["read_parts"], hashes=list(hashes), offset=offset, room=room, **shipped)


async def searched_bytes(session: Session, files: Sequence[Any]) -> list[bytes]:
    return list(await session.value(_SQL["searched_bytes"], files=json.dumps(files)))


async def add_upload(session: Session, sha256: str, data: bytes, start: int, is_text: bool | None) -> None:
    """Stores uploaded bytes. `is_text` is None if they are only a part of a file."""
    with explained_when_full():
        if not await session.value(_SQL["add_upload"], sha256=sha256, start=start, data=data, is_text=is_text):
            raise Forbidden("A read-only token cannot store files.", needs="a token that is not read-only")


async def parts_before(session: Session, sha256: str, end: int, since: int = 0) -> bytes:
    """Returns the uploaded bytes up to `end`, from the start of the part that holds the offset `since`."""
    return (await session.value(_SQL["parts_before"], sha256=sha256, end=end, since=since) if end else None) or b""


async def drop_parts(session: Session, sha256: str) -> None:
    await session.rows(_SQL["drop_parts"], sha256=sha256)
