"""Mails invitations. A link's secret is made here for each attempt, so only its hash is ever stored."""

import asyncio

from cairn_core.errors import Unavailable
from cairn_core.proofs import new_secret
from cairn_db.database import Database
from cairn_notifier import mail, policy, store
from cairn_notifier.settings import Settings
from cairn_runtime.events import log_failure


async def send_next(db: Database, settings: Settings) -> bool:
    """Mails the next invitation, and returns whether one was due."""
    session, secret = db.session(None), new_secret("lnk")
    if (invitation := await store.take_invitation(session, secret, settings.digest_check_s)) is None:
        return False
    try:
        await mail.send(
            db,
            settings,
            lambda sender: policy.invitation_mail(invitation, secret, sender, settings.portal_url),
            invitation.email,
        )
    except mail.Refused as refusal:
        await store.record_invitation_mail(session, secret, str(refusal), refusal.wait_s(settings))
    except Unavailable as failure:
        await store.record_invitation_mail(session, secret, failure.message)
    else:
        await store.record_invitation_mail(session, secret, "")
    return True


async def keep_inviting(db: Database, settings: Settings) -> None:
    """Mails invitations as they come.

    Without a mail server it runs once, to record why the waiting ones are not sent.
    """
    while True:
        try:
            if await send_next(db, settings):
                continue
            if not settings.smtp_url:
                return
        except Exception as failure:
            log_failure("Mailing invitations", failure)
        await asyncio.sleep(settings.sweep_s)
