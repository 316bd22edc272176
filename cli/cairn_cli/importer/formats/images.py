"""The images that a page shows, as its memory's files."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cairn_cli.importer.record import Reading, Record, Remark
from cairn_client.attachments import read_file
from cairn_client.files import BadFile, repository_of
from cairn_core.attachments import IMAGE_TYPES, MAX_FILES, LocalFile, image_type, require_storable_files, stored_path
from cairn_core.errors import InvalidArgument

_LINK = re.compile(
    r"!\[\[([^\]|\n]{1,500}+)"  # a wiki's
    r"|\]\([ \t]*+(?:<([^>\n]{1,500}+)>|((?:[^\s()]|\([^\s()]{0,50}+\)){1,500}+))"
    r"|^ {0,3}\[[^\]\n]{1,200}+\]:[ \t]*+<?([^\s>]{1,500}+)"
    r"""|\bsrc=["']([^"'\n]{1,500}+)"""
    r"|\b(?:image|figure)(?:::|\})[ \t]++(\S{1,500}+)",
    re.MULTILINE,
)
_EMBEDDED = re.compile(r"data:image/(png|jpeg|gif|webp);base64,([\w+/=]++)", re.IGNORECASE)
# From which sites and wikis serve them. A Docusaurus site often lies in `website`, beside its docs.
_USUAL_FOLDERS = ("", "static", "public", "assets", "attachments", "images", "website/static", "website")


def unembedded(text: str) -> tuple[str, dict[str, LocalFile]]:
    """With a path in place of each image that is written into it, and those images by path."""
    files: dict[str, LocalFile] = {}

    def as_path(found: re.Match[str]) -> str:
        with suppress(ValueError):
            if image_type(data := base64.b64decode(found[2])):
                path = f"embedded/{LocalFile('', data).sha256[:12]}.{found[1].lower()}"
                files[path] = LocalFile(path, data)
                return path
        return found[0]

    return _EMBEDDED.sub(as_path, text), files


def _places(page: Path, link: str, top: Path) -> Iterator[Path]:
    name = unquote(re.split("[?#]", link)[0]).removeprefix("@site")
    if not name.startswith("/"):
        yield page.parent / name
    for folder in (folder for folder in page.parents if folder.is_relative_to(top)):
        yield from (folder / usual / name.lstrip("/") for usual in _USUAL_FOLDERS)


def _find(page: Path, link: str, top: Path) -> Path | None:
    """Never outside `top`, and only what is named as an image: a page must not be able to upload any file."""
    for place in _places(page, link, top):
        with suppress(OSError, ValueError):
            if place.is_file() and (real := place.resolve()).is_relative_to(top) and real.suffix.lower() in IMAGE_TYPES:
                return real
    return None


def _top(page: Path, roots: Sequence[Path]) -> Path:
    return repository_of(page.parent) or next((root for root in roots if root in page.parents), page.parent)


def attach(record: Record, embedded: dict[str, LocalFile], reading: Reading) -> None:
    links = {
        path: link
        for found in _LINK.findall(record.body)
        if (path := stored_path(link := "".join(found).strip())) and Path(path).suffix.lower() in IMAGE_TYPES
    }
    if len(links) > MAX_FILES:
        reading.notes.append(Remark(record.path, f"Only its first {MAX_FILES} images are kept."))
    for path, link in list(links.items())[:MAX_FILES]:
        real = None if path in embedded else _find(record.path, link, _top(record.path, reading.roots))
        if not (real or path in embedded):
            reading.notes.append(Remark(record.path, "An image that it shows was not found.", is_routine=True))
            continue
        try:
            file = LocalFile(path, read_file(real, path).data) if real else embedded[path]
            require_storable_files([*record.files, file.entry])
        except (BadFile, InvalidArgument) as failure:
            reading.notes.append(Remark(record.path, f"An image is left out. {failure}"))
        else:
            record.attached.append(file)
            record.included += [real] if real else []
