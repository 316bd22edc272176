"""Tells a form's own change to scopes and people from one that was made before it, by the audit log."""

from datetime import UTC, datetime, timedelta

from cairn_api.v1 import memory_pb2 as pb
from cairn_core.errors import CairnError, InvalidState
from cairn_portal.forms import already_done
from cairn_portal.visitor import Visit

_SECOND_SENDING = timedelta(minutes=1)
_NEWEST_ROWS = 200


async def require_own_doing(
    visit: Visit,
    action: str,
    target: str,
    did: str,
    scope: str = "",
    otherwise: CairnError | None = None,
    **details: str,
) -> None:
    """For a change that turned out to be made. It passes only as the second sending of the visitor's own form."""
    asked = pb.ListAuditRequest(action=action, target=target, scope=scope, limit=_NEWEST_ROWS)
    for entry in (await visit.call(visit.services.memory.ListAudit, asked)).entries:
        if scope in ("", entry.scope) and details.items() <= dict(entry.details).items():
            is_own = (entry.actor.name, entry.actor.via) == (visit.caller.name, "browser")
            if is_own and datetime.now(UTC) - datetime.fromisoformat(entry.at) < _SECOND_SENDING:
                return
            raise already_done(entry.actor.name, did)
    raise otherwise or InvalidState("That was so already. Your form changed nothing.")
