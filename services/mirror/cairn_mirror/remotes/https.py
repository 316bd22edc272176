"""Git over HTTPS. Secrets are read for each connection, so a rotated one needs no restart."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from dulwich.client import GitClient, HTTPUnauthorized, Urllib3HttpGitClient
from dulwich.config import ConfigDict
from dulwich.errors import NotGitRepository

from cairn_core.errors import Unavailable
from cairn_mirror.policy import hosts_words

_MAX_REASON_BYTES = 2000


class _Client(Urllib3HttpGitClient):
    def _http_request(self, url: str, headers: Any = None, data: Any = None, raise_for_status: bool = True) -> Any:
        """Keeps the reason that a host gives as plain text, which git shows and dulwich drops."""
        reply, read = super()._http_request(url, headers, data, raise_for_status=False)
        if not raise_for_status or reply.status == 200:
            return reply, read
        if reply.status == 404:
            raise NotGitRepository
        if reply.status == 401:
            raise HTTPUnauthorized(reply.headers.get("WWW-Authenticate"), url)
        said = read(_MAX_REASON_BYTES) if reply.headers.get("Content-Type", "").startswith("text/plain") else b""
        raise Unavailable(f"The server answered {reply.status}. {hosts_words(said)}".strip())


def login_for(remote: str, credentials: str) -> tuple[str | None, str | None]:
    """Finds the login among lines of `https://USER:PASSWORD@HOST/PATH`. The longest matching path wins."""
    wanted, matches = urlsplit(remote), []
    for number, line in enumerate(credentials.splitlines(), 1):
        try:
            url = urlsplit(line.strip())
            is_same_server = (url.scheme, url.hostname, url.port) == (wanted.scheme, wanted.hostname, wanted.port)
        except ValueError:  # its text could quote the password
            raise Unavailable(f"Line {number} of git-credentials is not a URL. Percent-encode its password.") from None
        path = url.path.rstrip("/")
        if is_same_server and url.username and f"{wanted.path}/".startswith(f"{path}/"):
            matches.append((len(path), unquote(url.username), unquote(url.password or "")))
    return max(matches)[1:] if matches else (None, None)


@contextmanager
def https_client(remote: str, secrets: Path, timeout_s: float) -> Iterator[tuple[GitClient, str]]:
    credentials, authority, config = secrets / "git-credentials", secrets / "ca.crt", ConfigDict()
    user, password = login_for(remote, credentials.read_text(errors="replace") if credentials.exists() else "")
    if authority.exists():
        config.set(b"http", b"sslCAInfo", bytes(authority))
    client = _Client(remote, config=config, username=user, password=password, timeout=timeout_s)
    try:
        yield client, ""
    finally:
        client.pool_manager.clear()
