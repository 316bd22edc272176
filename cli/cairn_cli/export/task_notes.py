"""Tasks' notes in an export."""

from contextlib import suppress

from cairn_cli.output import Json
from cairn_client.transport import Server
from cairn_core.errors import NotFound


def embed(server: Server, memory: Json) -> Json:
    """Returns the memory with `task_notes`, oldest first, if it is a task that has any."""
    with suppress(NotFound):  # it was purged meanwhile
        if memory["kind"] == "task" and (notes := server.call("task_notes", id=memory["id"])["notes"]):
            return memory | {"task_notes": [note | {"author": note["author"]["name"]} for note in notes]}
    return memory
