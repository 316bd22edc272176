"""Where passkeys can work. A browser offers them only at a host name, and without HTTPS only at localhost."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from cairn_core.errors import InvalidState

_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def passkey_origin(portal_url: str) -> str:
    """The portal's origin as a browser spells it. A loopback address becomes localhost."""
    url = urlsplit(portal_url)
    host = url.hostname or ""
    if url.scheme == "http" and host in ("127.0.0.1", "::1"):
        host = "localhost"
    if is_address(host) or not (url.scheme == "https" or f".{host}".endswith(".localhost")):
        why = "at an IP address" if is_address(host) else "without HTTPS"
        raise InvalidState(
            f"Passkeys cannot work {why}, and this portal is at {portal_url}. "
            "The operator can give it a host name with HTTPS, in CAIRN_PORTAL_URL or --portal-url.",
            status="no_passkeys",
        )
    port = "" if url.port in (None, _DEFAULT_PORTS[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{host.encode('idna').decode()}{port}"
