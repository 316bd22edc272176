"""Sends mail and records its failures. Mails each user a digest of their reviews and tasks."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import parseaddr
from functools import partial
from urllib.parse import unquote, urlsplit

import aiosmtplib

from cairn_core.errors import Unavailable
from cairn_db.database import Database
from cairn_notifier import policy, store
from cairn_notifier.settings import SMTP_PORTS, Settings
from cairn_runtime.events import Subscribe, log_failure

_TIMEOUT_S = 30
# aiosmtplib would fold every long header again, which encodes a URL. Every server takes seven bits.
_WIRE = SMTP.clone(refold_source="none", cte_type="7bit")

log = logging.getLogger(__name__)


class Refused(Exception):
    """The server works, but will not take this mail. The message never quotes the server."""

    def __init__(self, why: str, code: int = 500) -> None:
        super().__init__(why)
        self.code = code

    def wait_s(self, settings: Settings) -> float:
        """How long to wait before another try.

        A 4xx invites one, but servers distrust a sender that soon repeats after a 5xx.
        """
        return settings.digest_spacing_s if self.code >= 500 else 0


def _sender(settings: Settings) -> str:
    return settings.mail_from or f"Cairn <cairn@{urlsplit(settings.portal_url).hostname}>"


def _fault(failure: Exception) -> str:
    if isinstance(failure, aiosmtplib.SMTPAuthenticationError):
        return f"The mail server refused the login ({failure.code}). Check `CAIRN_SMTP_URL`."
    if isinstance(failure, aiosmtplib.SMTPSenderRefused):
        return f"The mail server refused the sender ({failure.code}). Check `CAIRN_MAIL_FROM` and the login."
    if isinstance(failure, aiosmtplib.SMTPResponseException):
        what = f"answered {failure.code}"
    elif "CERTIFICATE_VERIFY_FAILED" in str(failure):
        what = "has a certificate that is not trusted"
    elif isinstance(failure, OSError):
        what = "cannot be reached"
    else:
        what = "does not offer the TLS or the login that is asked for"
    return f"The mail server {what}. Check `CAIRN_SMTP_URL`."


@asynccontextmanager
async def _connected(db: Database, settings: Settings) -> AsyncIterator[aiosmtplib.SMTP]:
    """Connects to the mail server, and records whether it works. Raises Unavailable if it does not."""
    server = urlsplit(settings.smtp_url.get_secret_value())
    try:
        async with aiosmtplib.SMTP(
            hostname=server.hostname,
            port=server.port or SMTP_PORTS[server.scheme],
            username=unquote(server.username) if server.username else None,
            password=unquote(server.password) if server.password else None,
            use_tls=server.scheme == "smtps",
            start_tls=server.scheme == "smtp",
            timeout=_TIMEOUT_S,
        ) as smtp:
            yield smtp
    except (aiosmtplib.SMTPException, OSError) as failure:
        await store.set_mail_error(db.session(None), _fault(failure))
        raise Unavailable(_fault(failure)) from None
    await store.set_mail_error(db.session(None), "")


async def send(db: Database, settings: Settings, write: Callable[[str], EmailMessage], recipient: str) -> None:
    """Sends the mail that `write` builds for a given sender.

    Raises Refused, or Unavailable if the server takes no mail at all.
    """
    if not settings.smtp_url:
        raise Unavailable("No mail server is set now. Make a new invitation to see its link.")
    address = parseaddr(_sender(settings))[1]
    needs_utf8 = not (address + recipient).isascii()
    try:
        content = write(_sender(settings)).as_bytes(policy=_WIRE.clone(utf8=needs_utf8))
    except Exception:  # the header parser raises all kinds, and one address must not stop the others' mail
        raise Refused("The address, or the sender's, is not valid.") from None
    async with _connected(db, settings) as smtp:
        try:
            await smtp.sendmail(address, [recipient], content, mail_options=["SMTPUTF8"] if needs_utf8 else [])
            return
        except aiosmtplib.SMTPRecipientsRefused as failure:
            code = failure.recipients[0].code
            refusal = Refused(f"The mail server refused the address ({code}).", code)
        except aiosmtplib.SMTPDataError as failure:
            refusal = Refused(f"The mail server refused the message ({failure.code}).", failure.code)
        except (aiosmtplib.SMTPNotSupported, ValueError):
            refusal = Refused("The mail server cannot take such an address.")
    raise refusal


async def send_digests(db: Database, settings: Settings) -> None:
    """Sends the digests that are due.

    One counts as sent only once the server has it, so it may go twice, with the same Message-ID.
    """
    session, after_id = db.session(None), 0
    while digest := await store.next_digest(session, settings.digest_spacing_s, after_id):
        after_id = digest.principal_id
        try:
            await send(db, settings, partial(policy.digest_mail, digest, portal_url=settings.portal_url), digest.email)
        except Refused as refusal:
            log.warning("The digest of principal %s will be tried again: %s", after_id, refusal)
            await store.mark_refused(session, digest, str(refusal), refusal.wait_s(settings))
        else:
            await store.mark_told(session, digest)


async def keep_mailing(db: Database, settings: Settings, subscribe: Subscribe) -> None:
    """Sends digests as they fall due.

    It also tests the server at the start and after a failure, so the status is right while no mail is due.
    """
    is_untried = True
    while settings.smtp_url:
        try:
            async with subscribe.turn("digests") as is_ours:
                if is_ours:
                    await send_digests(db, settings)
                if is_ours and (is_untried or await store.mail_error(db.session(None))):
                    async with _connected(db, settings) as smtp:
                        await smtp.mail(parseaddr(_sender(settings))[1], encoding="utf-8")
                    is_untried = False
        except Exception as failure:
            log_failure("Mail", failure)
        await asyncio.sleep(settings.digest_check_s)
