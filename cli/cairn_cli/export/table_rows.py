"""Tables' rows in an export."""

import json
from pathlib import Path

from cairn_cli.output import Json
from cairn_client.files import BadFile
from cairn_client.tables import rows_of
from cairn_client.transport import Server
from cairn_core.kinds.tables import rows_file


def write_beside(server: Server, document: Path, memory: Json) -> None:
    """Streams a table's rows to a file, one on each line. The old file stays until the new one is whole."""
    if memory["kind"] != "table":
        return
    path = document.with_name(rows_file(memory["id"]))
    partial = path.with_name(f".{path.name}.part")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("x", encoding="utf-8", newline="\n") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows_of(server, memory["id"]))
        partial.replace(path)
    except OSError as failure:
        raise BadFile(path, f"Cannot write it: {failure.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def embed(server: Server, memory: Json) -> Json:
    """Adds a table's rows to its JSON Lines record."""
    return memory | {"rows": list(rows_of(server, memory["id"]))} if memory["kind"] == "table" else memory
