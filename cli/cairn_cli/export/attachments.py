"""Memories' files in an export."""

import base64
import shutil
from pathlib import Path

from cairn_cli.output import Json
from cairn_client.attachments import fetch, write_folder
from cairn_client.files import BadFile
from cairn_client.transport import Server
from cairn_core.memory_files import exported_path, files_folder


def remove_beside(document: Path) -> None:
    if (folder := document.with_name(files_folder(document.name))).exists():
        try:
            shutil.rmtree(folder)
        except OSError:
            raise BadFile(folder, "Cannot remove it. It is a link, or it is not yours.") from None


def write_beside(server: Server, document: Path, memory: Json) -> None:
    """Writes the memory's files beside its document, replacing those of an earlier export."""
    held = fetch(server, files := memory.get("files", []))
    remove_beside(document)
    entries = [file | {"path": exported_path(file["path"])} for file in files]
    write_folder(document.with_name(files_folder(document.name)), entries, held)


def embed(server: Server, memory: Json) -> Json:
    """Adds the files' bytes to a JSON Lines record. Bytes that several revisions share are included once."""
    earlier = [file for revision in memory.get("history", []) for file in revision.get("files", [])]
    held = fetch(server, (files := memory.get("files", [])) + earlier)
    others = {file["sha256"]: file for file in earlier} | dict.fromkeys(file["sha256"] for file in files)
    for file in (*filter(None, others.values()), *files):
        file["base64"] = base64.b64encode(held[file["sha256"]]).decode()
    return memory
