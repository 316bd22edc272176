"""Where a client may have its codes sent."""

import re
from urllib.parse import SplitResult, urlsplit

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
# No backslash, space or fragment: browsers and parsers disagree on those.
_URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:/[\w.~:/?\[\]@!$&'()*+,;=%-]{1,1000}", re.ASCII)
_HOST = re.compile(r"[a-z0-9._:-]+")
# What a browser handles itself, or passes on as a web address, is no app's own scheme.
_BROWSER_SCHEMES = re.compile(
    r"javascript|vbscript|data|file|filesystem|blob|about|view-source|ftps?|wss?|intent|jar|chrome.*|microsoft-edge.*"
)


def plain_parts(uri: str) -> SplitResult | None:
    """Splits a URI. Returns None if it is malformed, or holds a user name or a fragment."""
    try:
        parts = urlsplit(uri)
        is_plain = _URI.fullmatch(uri) and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return None
    return parts if is_plain and (not parts.netloc or _HOST.fullmatch(parts.hostname or "")) else None


def is_allowed(uri: str) -> bool:
    if (parts := plain_parts(uri)) is None:
        return False
    if parts.scheme == "https":
        return bool(parts.hostname)
    if parts.scheme == "http":
        return parts.hostname in _LOOPBACK_HOSTS
    return not _BROWSER_SCHEMES.fullmatch(parts.scheme)


def _without_port(uri: str) -> tuple[str | None, str, str] | None:
    parts = plain_parts(uri)
    if parts and parts.scheme == "http" and parts.hostname in _LOOPBACK_HOSTS:
        return parts.hostname, parts.path or "/", parts.query
    return None


def matches(registered: str, used: str) -> bool:
    """Whether the URIs are equal.

    A loopback address may differ in its port, which a program picks when it starts (RFC 8252).
    """
    return used == registered or (_without_port(used) is not None and _without_port(used) == _without_port(registered))


def shown_host(uri: str) -> str:
    """Returns the host to show a person. For an app it includes the scheme, which decides who gets the code."""
    parts = urlsplit(uri)
    return str(parts.hostname) if parts.scheme in ("http", "https") else f"{parts.scheme}://{parts.netloc}"


def is_local(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme != "https" or parts.hostname in _LOOPBACK_HOSTS
