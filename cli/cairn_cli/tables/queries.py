"""Turns options into a table query, and prints the answer."""

import re
import sys
from collections.abc import Sequence

from rich.cells import cell_len

from cairn_cli.output import Json, counted, one_line, print_json
from cairn_client.configuration import find_scope
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.kinds.tables import OPS
from cairn_core.sheets.writing import plain_text

Repeated = Sequence[str] | None

_SIGNS = {"!=": "ne", "<=": "le", ">=": "ge", "==": "eq", "=": "eq", "<": "lt", ">": "gt"}
# A sign goes first, so that a field may be named "paid in full", but not one in the text after `contains`.
_CONDITIONS = (r"([^=<>]+?) (contains) (.*)", rf"(.+?)({'|'.join(_SIGNS)})(.*)", rf"(.+?) ({'|'.join(OPS)})(?: (.*))?")
_MAX_PADDING = 40


def _condition(typed: str) -> Json:
    if not (found := next(filter(None, (re.fullmatch(form, typed, re.DOTALL) for form in _CONDITIONS)), None)):
        raise InvalidArgument(f"--where takes a field, then {' '.join(_SIGNS)}, contains, in or is_null, then a value.")
    return {"field": found[1].strip(), "op": _SIGNS.get(found[2], found[2]), "value": (found[3] or "").strip()}


def _order(typed: str) -> Json:
    return {"field": re.sub(":(asc|desc)$", "", typed), "descending": typed.endswith(":desc")}


def arguments(
    name: str,
    where: Repeated,
    search: str,
    sort: Repeated,
    select: Repeated,
    metric: str,
    of: str,
    group_by: Repeated,
    limit: int,
    only_scope: bool,
) -> Json:
    """Builds the arguments of `table_query` from the command's options."""
    asked = {"where": list(map(_condition, where or ())), "sort": list(map(_order, sort or ())), "search": search}
    asked |= {"select": select or [], "metric": metric, "of": of, "group_by": group_by or []}
    return asked | {"table": name, "limit": limit, "only_scope": only_scope}


def answer(server: Server, tool: str, asked: Json) -> Json:
    """Calls the tool, and on a refusal adds the valid names to the message, since only that is printed.

    A field's name may hold a comma, so `a,b` in `asked` is split only after the server has said that no field has that
    name.
    """
    try:
        return server.call(tool, **asked)
    except (InvalidArgument, NotFound) as refusal:
        if (option := refusal.details.get("field")) in ("select", "group_by") and asked.get(option):
            fields = refusal.details.get("allowed") or ()
            split = [part.strip() for one in asked[option] for part in ([one] if one in fields else one.split(","))]
            if len(split) > len(asked[option]):
                asked[option] = split
                return answer(server, tool, asked)
        listed = ", ".join(refusal.details.get("allowed") or refusal.details.get("tables") or ())
        message = re.sub(r"`(allowed|tables)` lists .*", lambda _: f"There are: {listed}.", refusal.message)
        raise type(refusal)(one_line(message), **refusal.details) from None


def warn_of_left_out(found: Json) -> None:
    for table in found.get("left_out", ()):
        print(one_line(f"The table in {table['scope']} is left out. {table['reason']}"), file=sys.stderr)


def _print_columns(rows: list[Json], names: list[str]) -> None:
    lines = [list(map(one_line, names)), *([one_line(plain_text(row[name])) for name in names] for row in rows)]
    widths = [min(max(map(cell_len, column)), _MAX_PADDING) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def query(asked: Json, scope: str, as_json: bool) -> None:
    asked = asked | {"scope": find_scope(scope)}
    found = answer(Server.configured(), "table_query", asked)
    if as_json:
        return print_json(found)
    warn_of_left_out(found)
    if "value" in found:
        return print(one_line(plain_text(found["value"])) or "no value")
    noun, total = ("group", found["total_groups"]) if "groups" in found else ("row", found["total"])
    if rows := found[f"{noun}s"]:
        hidden = {"_id", "_updated_by", "_updated_at"} - {*asked["select"], *asked["group_by"]}
        _print_columns(rows, [name for name in rows[0] if name not in hidden])
    more = f" For more, add --offset {found['next_offset']}." if "next_offset" in found else ""
    return print(f"{len(rows):,} of {counted(total, noun)}.{more}", file=sys.stderr)


def pin(asked: Json, as_json: bool) -> None:
    pinned = answer(Server.configured(), "table_pin", asked)
    if as_json:
        return print_json(pinned)
    tile, done = pinned["tile"], "Pinned" if pinned["created"] else "Already pinned"
    return print(f"{done} to the dashboard of {tile['scope']}, as a {tile['shape']} tile: {tile['url']}")
