"""Adding, changing and deleting a row, and bringing one back."""

import json
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from cairn_api.v1 import tables_pb2 as pb
from cairn_core.errors import CairnError, Conflict, InvalidArgument
from cairn_core.kinds.tables import GENERATED_KEY, cell_json
from cairn_core.sheets.writing import plain_text
from cairn_portal.forms import Asked, Fields, Posted, see, submit
from cairn_portal.pages.tables.lookups import Table, row_of, table_in
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_CELL = "cell-"  # before a field's name in the form
_PAGE_ROWS = 50


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text or "{}"), dict):
            return parsed
    raise InvalidArgument("This address or form is damaged. Open the row again from its table.")


def _texts(table: Table, row: dict[str, Any]) -> dict[str, str]:
    """A row's cells as the texts that an unchanged form would post."""
    return {name: plain_text(row.get(name)).replace("\r\n", "\n").replace("\r", "\n") for name in table.own_types}


def _is_same(kind: str, one: str, other: str) -> bool:
    with suppress(ValueError):
        return cell_json(kind, one) == cell_json(kind, other)
    return False


def _form_for(table: Table, key: str, texts: dict[str, str], typed: dict[str, str]) -> Fields:
    cells = {_CELL + name: text for name, text in (texts | typed).items()}
    return Fields(cells, scope=table.scope, key=key, drawn_from=json.dumps(texts))


async def _row_page(visit: Visit, table: Table, form: Fields, error: CairnError | None = None) -> Response:
    if error and (column := error.details.get("column")):
        error = type(error)(error.message.partition(": ")[2], field=_CELL + column)
    can_write = table.scope in writable(await list_scopes(visit))
    return visit.page("tables/row.html", table=table, can_write=can_write, form=form, error=error)


@router.get("/tables/{name}/row")
async def row(visit: Visitor, name: str, asked: Asked) -> Response:
    table = await table_in(visit, name, asked["scope"])
    if (found := await row_of(visit, table, _object(asked["key"])) if asked["key"] else {}) is None:
        return see(f"{table.address}/past", scope=table.scope, key=asked["key"], done="row-gone")
    return await _row_page(visit, table, _form_for(table, asked["key"], _texts(table, found), {}))


async def _write(visit: Visit, table: Table, form: Fields, **lists: list[dict[str, Any]]) -> None:
    request = pb.WriteRowsRequest(
        table=table.name,
        scope=table.scope,
        rows=json.dumps(lists.get("rows", [])),
        delete=json.dumps(lists.get("delete", [])),
        request_id=form.sending_key,
    )
    await visit.call(visit.services.tables.WriteRows, request)


@router.post("/tables/{name}/row")
async def save_row(visit: Visitor, name: str, form: Posted) -> Response:
    """Writes only the cells that were changed, so that two people can edit one row."""
    table, key, before = await table_in(visit, name, form["scope"]), _object(form["key"]), _object(form["drawn_from"])
    typed = {field.removeprefix(_CELL): text for field, text in form.items() if field.startswith(_CELL)}
    changed = {field: text for field, text in typed.items() if text != before.get(field, "") and field not in key}

    async def change() -> Response:
        is_named = key or (table.key != [GENERATED_KEY] and all(changed.get(field) for field in table.key))
        try:
            found = await row_of(visit, table, key or changed) if is_named else None
        except InvalidArgument:  # the write says what is wrong, and where
            found = None
        if key and found is None:
            refusal = Conflict("This row was deleted while you were editing. Save to add it again.")
            return await _row_page(visit, table, _form_for(table, "", {}, before | typed), refusal)
        now = _texts(table, found or {})
        differing = [
            field for field in changed.keys() & now if not _is_same(table.types[field], changed[field], now[field])
        ]
        if found and not key and differing:
            raise Conflict("The table has a row with this key already. Change the key, or edit that row.")
        if key and (clashing := [field for field in differing if now[field] != before.get(field, "")]):
            theirs = ", and ".join(f"`{field}` to “{now[field]}”" for field in sorted(clashing))
            refusal = Conflict(f"While you were editing, someone changed {theirs}. Save again to put yours there.")
            return await _row_page(visit, table, _form_for(table, form["key"], now, changed), refusal)
        if not (key or changed):
            raise InvalidArgument("Fill in at least one field.")
        await _write(visit, table, form, rows=[{field: text or None for field, text in changed.items()} | key])
        return see(table.address, scope=table.scope, done="saved")

    return await submit(change, lambda refusal: _row_page(visit, table, form, refusal))


@router.post("/tables/{name}/row/delete")
async def delete_row(visit: Visitor, name: str, form: Posted) -> Response:
    table = await table_in(visit, name, form["scope"])
    await _write(visit, table, form, delete=[_object(form["key"])])
    return see(table.address, scope=table.scope, done="deleted")


async def _past_page(visit: Visit, table: Table, asked: Fields, error: CairnError | None = None) -> Response:
    request = pb.ListPastRowsRequest(
        table=table.name, scope=table.scope, key=asked["key"], before=asked.number("before", 0, 62), limit=_PAGE_ROWS
    )
    found = await visit.call(visit.services.tables.ListPastRows, request)
    return visit.page(
        "tables/past.html",
        table=table,
        past=[(each, json.loads(each.row)) for each in found.results],
        has_more=found.has_more,
        can_write=table.scope in writable(await list_scopes(visit)),
        key=asked["key"],
        error=error,
    )


@router.get("/tables/{name}/past")
async def past_rows(visit: Visitor, name: str, asked: Asked) -> Response:
    return await _past_page(visit, await table_in(visit, name, asked["scope"]), asked)


@router.post("/tables/{name}/past")
async def restore_row(visit: Visitor, name: str, form: Posted) -> Response:
    table = await table_in(visit, name, form["scope"])

    async def change() -> Response:
        request = pb.RestoreRowsRequest(table=name, scope=table.scope, versions=[form.number("row_revision", bits=62)])
        await visit.call(visit.services.tables.RestoreRows, request)
        return see(table.address, scope=table.scope, done="restored")

    return await submit(change, lambda refusal: _past_page(visit, table, form, refusal))
