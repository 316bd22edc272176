"""Reading an organization's status."""

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries

_SQL = load_queries(__file__)


async def get_status(session: Session) -> Row:
    """Returns the fields of the gRPC message GetStatusResponse."""
    status: Row | None = await session.value(_SQL["get_status"])
    if status is None:
        raise Forbidden("Only an admin of the organization sees its status, in the browser.")
    return status


async def wants_multilingual(session: Session) -> bool:
    return bool(await session.value(_SQL["wants_multilingual"]))
