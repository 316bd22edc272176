"""Signs a message by the Standard Webhooks specification, and posts it to an address that was checked."""

import asyncio
import json
import ssl
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property

import httpx2
import standardwebhooks

from cairn_notifier.policy import Message, Webhook
from cairn_runtime.addresses import Address, Network, system_resolver
from cairn_runtime.webhooks import may_reach

# One answer, so that a maintainer cannot learn which inside names exist.
_OUT_OF_REACH = "Its host has no address that is public (for https) or in CAIRN_WEBHOOK_NETWORKS."


class NotDelivered(Exception):
    """A delivery failed. The message never quotes the endpoint."""

    def __init__(self, why: str, status: int = 0, retry_after_s: float = 0) -> None:
        super().__init__(why)
        self.status = status
        self.retry_after_s = retry_after_s
        self.attempts = 0  # of this message, once this one is recorded


def retry_after_s(header: str, now: datetime) -> float:
    """Reads Retry-After, which is a number of seconds or a date (RFC 9110). Anything else gives 0."""
    if header.isascii() and header.isdigit():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds(), 0)


def _headers(webhook: Webhook, message: Message, body: bytes) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(message.id, now, body),
        "Content-Type": "application/json",
        "User-Agent": "Cairn",
    }


@dataclass(frozen=True)
class Poster:
    networks: Sequence[Network]
    timeout_s: float
    resolve: Callable[[str], Awaitable[list[Address]]] = system_resolver

    @cached_property
    def _authorities(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def post(self, webhook: Webhook, message: Message) -> None:
        """Posts the message, or raises NotDelivered. It never follows a redirect."""
        body = json.dumps(message.body, ensure_ascii=False).encode()
        try:
            url = httpx2.URL(webhook.url)
            async with asyncio.timeout(self.timeout_s):
                response = await self._post_to_any(
                    url, await self._addresses(url), _headers(webhook, message, body), body
                )
        except TimeoutError:
            raise NotDelivered(f"It did not answer within {self.timeout_s:g} s.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as failure:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(failure)
            raise NotDelivered(
                "Its certificate is not trusted." if is_untrusted else "The connection failed."
            ) from None
        if not response.is_success:
            status, asked = response.status_code, response.headers.get("Retry-After", "")
            advice = " Redirects are not followed: give the final address." if 300 <= status < 400 else ""
            raise NotDelivered(f"It answered {status}.{advice}", status, retry_after_s(asked, datetime.now(UTC)))

    async def _addresses(self, url: httpx2.URL) -> list[Address]:
        try:
            addresses = await self.resolve(url.raw_host.decode())
        except (OSError, UnicodeError):
            addresses = []
        if not (allowed := [address for address in addresses if may_reach(address, url.scheme, self.networks)]):
            raise NotDelivered(_OUT_OF_REACH)
        return allowed

    async def _post_to_any(
        self, url: httpx2.URL, addresses: list[Address], headers: dict[str, str], body: bytes
    ) -> httpx2.Response:
        """Connects to an address that was checked, since a second DNS lookup could give another."""
        try:
            async with (
                httpx2.AsyncClient(verify=self._authorities, trust_env=False, timeout=None) as http,
                http.stream(
                    "POST",
                    url.copy_with(host=str(addresses[0])),
                    headers=headers | {"Host": url.netloc.decode()},
                    content=body,
                    extensions={"sni_hostname": url.raw_host.decode()},
                ) as response,
            ):
                return response
        except httpx2.ConnectError:
            if len(addresses) == 1:
                raise
            return await self._post_to_any(url, addresses[1:], headers, body)
