"""Remotes, as the operator types them."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cairn_core.errors import InvalidArgument

_SCP_LIKE = re.compile(r"(?:(?P<user>[\w.-]+)@)?(?P<host>[\w.-]+):(?!//)(?P<path>[^-].*)")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_MAX_CHARS = 1000
# These never repeat the input, which may hold a password.
_FORMS = "A remote is a folder, https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH."
_NO_CREDENTIALS = "A remote must hold no credential or query: put credentials in CAIRN_MIRROR_SECRETS_DIR."


@dataclass(frozen=True)
class SshAddress:
    user: str
    host: str
    port: int
    path: str


def ssh_address(remote: str) -> SshAddress | None:
    if found := _SCP_LIKE.fullmatch(remote):
        return SshAddress(found["user"] or "git", found["host"], 22, found["path"])
    url = urlsplit(remote)
    if url.scheme == "ssh" and url.hostname:
        return SshAddress(unquote(url.username or "git"), url.hostname, url.port or 22, unquote(url.path))
    return None


def checked_remote(typed: str) -> str:
    """Returns the remote in the form that is stored and shown. A folder becomes an absolute path."""
    remote = typed.strip()
    if not remote or len(remote) > _MAX_CHARS or not remote.isprintable():
        raise InvalidArgument(_FORMS)
    if "://" not in remote:
        if not (found := _SCP_LIKE.fullmatch(remote)):
            return str(Path(remote).expanduser().resolve())
        if "@" in found["path"]:
            raise InvalidArgument(_NO_CREDENTIALS)
        return remote
    try:
        url = urlsplit(remote)
        is_whole = url.hostname and url.port != 0
    except ValueError:
        raise InvalidArgument(_FORMS) from None
    if url.password is not None or url.query or url.fragment or (url.username and url.scheme != "ssh"):
        raise InvalidArgument(_NO_CREDENTIALS)
    if url.scheme == "file" and url.netloc in ("", "localhost") and url.path:
        return str(Path(unquote(url.path)).resolve())
    if url.scheme == "http" and url.hostname not in _LOOPBACK:
        raise InvalidArgument("Plain HTTP would expose memories and credentials: use https://.")
    if url.scheme not in ("https", "http", "ssh") or not is_whole:
        raise InvalidArgument(_FORMS)
    return url.geturl().rstrip("/")


def checked_key_name(typed: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", typed):
        raise InvalidArgument("--ssh-key takes the name of a file in CAIRN_MIRROR_SECRETS_DIR, with no folder.")
    return typed
