"""The notifier's settings."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, NonNegativeFloat, PositiveFloat, SecretStr

from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.settings import DatabaseSettings, PublicUrls
from cairn_runtime.webhooks import WebhookSettings

SMTP_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


def _smtp_url(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if url and not (parts.scheme in SMTP_PORTS and parts.hostname and parts.port != 0):
        raise ValueError("it must be smtp://USER:PASSWORD@HOST:PORT, or start with smtps:// or smtp+plain://")
    return url


class Settings(DatabaseSettings, BrokerSettings, PublicUrls, WebhookSettings):
    listen: str = "127.0.0.1:7716"
    sweep_s: PositiveFloat = 5.0
    webhook_timeout_s: PositiveFloat = 15.0  # how long a webhook may take to answer
    webhook_stop_after_s: PositiveFloat = 3 * 86400.0  # a webhook that has failed for this long is stopped
    slack_quiet_s: PositiveFloat = 8.0  # after many events, Slack's message waits until none has come for this long
    # The mail server, without which no mail is sent. smtp:// requires STARTTLS, smtps:// starts with TLS, and
    # smtp+plain:// has no TLS.
    smtp_url: Annotated[SecretStr, AfterValidator(_smtp_url)] = SecretStr("")
    mail_from: str = ""  # The sender's address. By default, cairn@ and the portal's host.
    digest_check_s: PositiveFloat = 120.0  # how often due digests are sent, and failed mails are tried again
    # The least time between two digests to one person. It is also the wait after the server refuses a mail for good.
    digest_spacing_s: NonNegativeFloat = 4 * 3600.0
