"""Fetches a client's metadata document. A stranger chose its URL, so it must not reach the operator's network."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from urllib.parse import unquote

import httpx2
from authlib.oauth2.rfc6749 import InvalidClientError

from cairn_identity.oauth.redirects import plain_parts
from cairn_runtime.addresses import Address, is_allowed, system_resolver

MAX_BYTES = 16 * 1024


def _refusal(why: str) -> InvalidClientError:
    return InvalidClientError(f"The client's metadata document {why}.")


@dataclass(frozen=True)
class DocumentFetcher:
    authorities: ssl.SSLContext
    allowed_networks: Sequence[IPv4Network | IPv6Network] = ()
    resolve: Callable[[str], Awaitable[list[Address]]] = system_resolver
    timeout_s: float = 5

    async def fetch(self, url: str) -> bytes:
        """Fetches the document, or raises InvalidClientError."""
        parts = plain_parts(url)
        if not (parts and parts.scheme == "https" and parts.hostname and parts.path.strip("/")) or (
            {".", ".."} & set(unquote(parts.path).split("/"))
        ):
            raise _refusal("needs an https URL with a path, and no dot segment, fragment or user name")
        try:
            async with asyncio.timeout(self.timeout_s):
                addresses = await self.resolve(parts.hostname)
                if addresses and all(is_allowed(address, self.allowed_networks) for address in addresses):
                    return await self._get_from_any(httpx2.URL(url), addresses)
        except (OSError, UnicodeError, httpx2.HTTPError, httpx2.InvalidURL):
            pass
        # One answer, so that nobody can learn which inside names exist.
        raise _refusal("could not be fetched from a public address")

    async def _get_from_any(self, url: httpx2.URL, addresses: list[Address]) -> bytes:
        try:
            return await self._get(url, addresses[0])
        except httpx2.ConnectError:
            if len(addresses) == 1:
                raise
            return await self._get_from_any(url, addresses[1:])

    async def _get(self, url: httpx2.URL, address: Address) -> bytes:
        """Connects to the address that was checked, since a second DNS lookup could give another."""
        headers = {"Host": url.netloc.decode(), "Accept": "application/json", "Accept-Encoding": "identity"}
        async with (
            httpx2.AsyncClient(verify=self.authorities, trust_env=False, timeout=None) as http,
            http.stream(
                "GET", url.copy_with(host=str(address)), headers=headers, extensions={"sni_hostname": url.host}
            ) as response,
        ):
            if response.status_code != 200:
                raise _refusal(f"answered {response.status_code}, not 200")
            body = b""
            async for chunk in response.aiter_raw():
                if len(body := body + chunk) > MAX_BYTES:
                    raise _refusal(f"is over {MAX_BYTES} bytes")
            return body
