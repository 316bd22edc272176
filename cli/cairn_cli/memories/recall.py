"""`cairn recall`."""

import os
from collections.abc import Sequence

from cairn_cli.memories import recall_text
from cairn_cli.output import Json, print_json
from cairn_client.configuration import find_scope
from cairn_client.files import project_root
from cairn_client.transport import Server


def run(scope: str, paths: Sequence[str], arguments: Json, as_json: bool) -> None:
    """Paths are given from the current folder, and need not exist yet."""
    from_root = [os.path.relpath(path, project_root()) for path in paths if path]
    found = Server.configured().call("memory_recall", scope=find_scope(scope), paths=from_root, **arguments)
    if as_json:
        print_json(found)
    else:
        print(recall_text.whole(found))
