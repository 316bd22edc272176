"""Mails each user what waits for them, and what was decided on their requests."""

import asyncio
import logging
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

import aiosmtplib

from cairn_core.errors import Unavailable
from cairn_db.database import Database
from cairn_notifier import policy, store
from cairn_notifier.settings import SMTP_PORTS, Settings
from cairn_runtime.events import Subscribe, log_failure

_TIMEOUT_S = 30

log = logging.getLogger(__name__)


async def _send(mail: EmailMessage, recipient: str, settings: Settings) -> None:
    server = urlsplit(settings.smtp_url.get_secret_value())
    await aiosmtplib.send(
        mail,
        recipients=[recipient],
        hostname=server.hostname,
        port=server.port or SMTP_PORTS[server.scheme],
        username=unquote(server.username) if server.username else None,
        password=unquote(server.password) if server.password else None,
        use_tls=server.scheme == "smtps",
        start_tls=server.scheme == "smtp",
        timeout=_TIMEOUT_S,
    )


async def send_digests(db: Database, settings: Settings) -> None:
    """A mail counts as told only once the server has it, so one may go twice, under one Message-ID."""
    session, after_id = db.session(None), 0
    sender = settings.mail_from or f"Cairn <cairn@{urlsplit(settings.portal_url).hostname}>"
    while digest := await store.next_digest(session, settings.digest_spacing_s, after_id):
        after_id = digest.principal_id
        try:
            await _send(policy.digest_mail(digest, sender, settings.portal_url), digest.email, settings)
        except (
            aiosmtplib.SMTPRecipientsRefused,
            aiosmtplib.SMTPDataError,
            aiosmtplib.SMTPNotSupported,
            ValueError,
        ) as failure:
            log.warning(
                "The digest of principal %s was refused (%s), and will be tried again.",
                after_id,
                type(failure).__name__,
            )
            continue
        except (aiosmtplib.SMTPException, OSError) as failure:
            raise Unavailable(f"The mail server failed ({type(failure).__name__}). Check CAIRN_SMTP_URL.") from None
        await store.mark_told(session, digest)


async def keep_mailing(db: Database, settings: Settings, subscribe: Subscribe) -> None:
    while settings.smtp_url:
        await asyncio.sleep(settings.digest_check_s)
        try:
            async with subscribe.turn("digests") as is_ours:
                if is_ours:
                    await send_digests(db, settings)
        except Exception as failure:
            log_failure("The digest", failure)
