"""Saved views. A row has the fields of the message View."""

import json
from typing import Any
from uuid import UUID

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import Destination, not_found
from cairn_memory.views.policy import View

_SQL = load_queries(__file__)


def _columns(kept_in: Destination, view: View) -> dict[str, Any]:
    return vars(view) | {
        "scope_id": kept_in.scope_id,
        "shown": view.listing.filter.scope,
        "listing": json.dumps(view.stored_listing),
        "later_filters": json.dumps({name: value for name, value in view.listing.later_filters.items() if value}),
    }


async def list_views(session: Session, kept_in: str) -> list[Row]:
    return await session.rows(_SQL["list_views"], kept_in=kept_in)


async def find_view(session: Session, kept_in: Destination, view: View) -> UUID | None:
    twin: UUID | None = await session.value(_SQL["find_view"], **_columns(kept_in, view))
    return twin


async def count_views(session: Session, kept_in: Destination) -> int:
    return int(await session.value(_SQL["count_views"], scope_id=kept_in.scope_id))


async def save_view(session: Session, kept_in: Destination, view: View) -> UUID:
    saved: UUID = await session.value(_SQL["save_view"], **_columns(kept_in, view))
    return saved


async def _change(session: Session, statement: str, view_id: UUID, **params: Any) -> None:
    if await session.rows(_SQL[statement], id=view_id, **params):
        return
    if await session.value(_SQL["is_visible"], id=view_id):  # a policy refuses by matching no row
        raise Forbidden("Only the writer who saved a view, or a maintainer, can change it.", needs="maintainer")
    raise not_found("view")


async def pin_view(session: Session, view_id: UUID, is_pinned: bool) -> None:
    await _change(session, "pin_view", view_id, is_pinned=is_pinned)


async def delete_view(session: Session, view_id: UUID) -> None:
    await _change(session, "delete_view", view_id)
