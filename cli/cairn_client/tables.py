"""Moving all of a table's rows in or out, in flat memory."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cairn_client.results import Json
from cairn_client.transport import Server, Unreachable
from cairn_core.errors import CairnError
from cairn_core.kinds.tables import upload_parts

_POLL_S = 0.5


def upload(
    server: Server,
    table: str,
    scope: str,
    rows: Iterable[Json],
    *,
    spec: Json | None = None,
    description: str = "",
    replace: bool = False,
    keep_newer: bool = False,
) -> Json:
    """Writes all of the rows or none, and returns the counts. With `spec`, a table that the scope lacks is made."""
    begun = server.call(
        "table_upload_begin", table=table, scope=scope, spec=spec, description=description, replace=replace
    )
    total = 0
    try:
        for part in upload_parts(rows):
            server.call("table_upload_stage", upload=begun["upload"], offset=total, rows=part, keep_newer=keep_newer)
            total += len(part)
    except BaseException:
        with suppress(CairnError, Unreachable):
            server.call_once("table_upload_cancel", upload=begun["upload"])
        raise
    while not (changes := server.call("table_upload_commit", upload=begun["upload"], total=total)).pop("done"):
        time.sleep(_POLL_S)
    return changes | {"created": begun["is_new"]}


def rows_of(server: Server, table_id: str) -> Iterator[Json]:
    """One scope's rows, in the order of their first writing, without their empty fields."""
    after: int | None = 0
    while after is not None:
        page = server.call("table_rows", id=table_id, after=after)
        yield from page["rows"]
        after = page.get("next_after")
