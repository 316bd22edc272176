"""Checks a new webhook, whether a maintainer or the operator adds it."""

import base64
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BeforeValidator, IPvAnyNetwork
from pydantic_settings import NoDecode

from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.text.validation import require_storable
from cairn_runtime.addresses import Address, Network, is_allowed
from cairn_runtime.settings import Settings

FORMATS = ("standard", "slack")
EVENTS = ("review.opened", "review.decided", "memory.approved", "memory.flagged", "task.assigned")
MAX_WEBHOOKS_PER_SCOPE = 10

_MAX_URL_CHARS = 2000
_MAX_NAME_CHARS = 100


def _networks(typed: Any) -> Any:
    return (
        [ip_network(part, strict=False) for part in typed.replace(",", " ").split()]
        if isinstance(typed, str)
        else typed
    )


class WebhookSettings(Settings):
    # Private address ranges that webhooks may call, such as 10.0.0.0/8. Plain http is allowed there.
    webhook_networks: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_networks)] = []  # noqa: RUF012


@dataclass(frozen=True)
class NewWebhook:
    url: str
    shown_url: str
    secret: str
    format: str
    events: list[str]
    descendants: bool
    name: str


def may_reach(address: Address, scheme: str, networks: Sequence[Network]) -> bool:
    """Whether a delivery may go to this address.

    Plain http would expose titles, so it is allowed only in the operator's ranges.
    """
    return is_allowed(address, networks) if scheme == "https" else any(address in network for network in networks)


def _is_out_of_reach(host: str, scheme: str, networks: Sequence[Network]) -> bool:
    """Whether the URL can be refused without a DNS lookup. The notifier checks the addresses again at each delivery."""
    with suppress(ValueError):
        return not may_reach(ip_address("127.0.0.1" if host == "localhost" else host), scheme, networks)
    return scheme == "http" and not networks


def new_webhook(
    url: str, its_format: str, events: Sequence[str], descendants: bool, networks: Sequence[Network], name: str = ""
) -> NewWebhook:
    require_at_most("name", len(name), _MAX_NAME_CHARS, "characters")
    require_at_most("url", len(url := url.strip()), _MAX_URL_CHARS, "characters")
    try:
        parts = urlsplit(url)
        is_plain = parts.port != 0 and url.isprintable() and " " not in url and "@" not in parts.netloc
    except ValueError:
        is_plain = False
    if not (is_plain and parts.scheme in ("http", "https") and parts.hostname):
        raise InvalidArgument("`url` must be an https address, with no user name or password in it.", field="url")
    if _is_out_of_reach(parts.hostname, parts.scheme, networks):
        raise InvalidArgument(
            "`url` must be https and public, unless the operator lists its range in CAIRN_WEBHOOK_NETWORKS.",
            field="url",
        )
    wanted = {require_one_of("events", event.strip().lower(), EVENTS) for event in events if event.strip()}
    return NewWebhook(
        url=url,
        shown_url=f"{parts.scheme}://{parts.netloc}/…",  # the path is often the credential
        secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        format=require_one_of("format", its_format.strip().lower() or FORMATS[0], FORMATS),
        events=[event for event in EVENTS if event in wanted or not wanted],
        descendants=descendants,
        name=require_storable("name", " ".join(name.split())),
    )


def already_added() -> InvalidArgument:
    return InvalidArgument("This webhook exists already. For a new secret, remove it and add it again.", field="url")
