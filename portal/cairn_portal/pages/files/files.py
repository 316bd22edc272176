"""One file: its bytes, or a page with its exact text."""

import asyncio
from urllib.parse import quote

from fastapi import APIRouter, Response

from cairn_core.attachments import as_text, image_type
from cairn_core.errors import NotFound
from cairn_portal.forms import Asked
from cairn_portal.pages.files.folder import read_files, text_or_changes
from cairn_portal.visitor import Visitor

router = APIRouter()


@router.get("/files/{sha256}/{name}")
async def download(visit: Visitor, sha256: str, name: str) -> Response:
    """No file can run in the portal's origin. An SVG shows in an `<img>` without scripts, or else is downloaded."""
    data = (await read_files(visit, [sha256]))[sha256]
    kind = image_type(data) or "application/octet-stream"
    is_inert = kind not in ("application/octet-stream", "image/svg+xml")
    headers = {
        "Content-Disposition": f"{'inline' if is_inert else 'attachment'}; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response(data, media_type=kind, headers=headers)


@router.get("/files/{sha256}")
async def text(visit: Visitor, sha256: str, asked: Asked) -> Response:
    held = await read_files(visit, filter(None, (sha256, asked["before"])))
    if (whole := as_text(held[sha256])) is None:
        raise NotFound("This file is not text.")
    shown = await asyncio.to_thread(text_or_changes, whole, held.get(asked["before"]))
    return visit.page("files/file.html", sha256=sha256, name=asked["path"], is_compared=asked["before"], shown=shown)
