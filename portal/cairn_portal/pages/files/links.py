"""Where the portal serves a file."""

from urllib.parse import quote

from cairn_api.v1.types_pb2 import File


def file_url(file: File) -> str:
    """This URL displays an image, and downloads any other file."""
    return f"/files/{file.sha256}/{quote(file.path.rpartition('/')[2], safe='')}"
