"""Files in `cairn add`, `update` and `get`."""

import base64
import sys
from collections.abc import Sequence
from pathlib import Path

from cairn_cli.output import Json, counted, print_json, quoted
from cairn_client.attachments import fetch, read_file, read_folder, upload, write_folder
from cairn_client.files import BadFile, shown
from cairn_client.transport import Server
from cairn_core.attachments import LocalFile, as_text
from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.vocabulary import NOTICE


def attached(server: Server, paths: Sequence[Path], kept: Sequence[Json] = ()) -> list[Json]:
    """Uploads the files, and the contents of any folders. Each replaces a `kept` file that has its path."""
    files: list[LocalFile] = []
    for path in paths:
        files += read_folder(path) if path.is_dir() else [read_file(path.resolve(), path.name)]
    if not files:
        raise InvalidArgument("--attach names no file.")
    replaced = {file.path for file in files}
    return [*(file for file in kept if file["path"] not in replaced), *upload(server, files)]


def print_files(memory: Json) -> None:
    for file in memory.get("files", []):
        print(f"  file: {quoted(file['path'])}, {counted(file['size'], 'byte')}{', executable' * file['executable']}")


def print_one(memory_id: str, revision: int, path: str, as_json: bool) -> None:
    """Prints a file byte for byte. For a terminal, control characters are replaced and binary files refused."""
    server = Server.configured()
    found = server.call("memory_get", id=memory_id, revision=revision, file=path)
    found.pop("next_offset", None)
    data = fetch(server, [file := found["file"]])[file["sha256"]]
    text = as_text(data)
    if as_json:
        file |= {"base64": base64.b64encode(data).decode()} if text is None else {"text": text}
        return print_json(found)
    print(NOTICE, file=sys.stderr)
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(data)
    elif text is None:
        raise InvalidArgument("It is not text. Send the output to a file, or use --output.")
    else:
        print("".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text.replace("\r\n", "\n")))
    return None


def save_all(memory_id: str, revision: int, folder: Path, as_json: bool) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadFile(folder, "It already exists. Name a new or an empty folder.")
    server = Server.configured()
    memory = server.memory(memory_id, revision)
    if not (files := memory.get("files")):
        raise NotFound("This revision has no files.")
    write_folder(folder, files, fetch(server, files))
    if as_json:
        return print_json({"notice": NOTICE, "memory": memory, "path": shown(folder)})
    print(
        f"Wrote {counted(len(files), 'file')} of revision {memory['revision']} ({memory['trust']}) to {shown(folder)}."
    )
    return None
