"""Waits for the embedder."""

from tests.support.clients import eventually

_BACKLOG = """
SELECT embedding_backlog(id, ARRAY(SELECT id FROM scopes WHERE org_id = (SELECT id FROM scopes WHERE path = %(org)s)))
FROM models WHERE is_active
"""


async def embedded(org):
    """Until this organization has its vectors. Scopes take turns, so other tests' backlog hardly delays that."""
    await org.instance.release_long_texts()

    async def is_drained():
        return await org.db.session(None).value(_BACKLOG, org=org.name) == 0

    await eventually(is_drained, 600)
