"""The operator's retention, in a database of its own, since it reaches every organization."""

import json
from datetime import timedelta

import psycopg
import pytest

from cairn_db.database import open_as_owner, open_database
from cairn_db.operator import retention
from cairn_db.operator.logins import provision_logins
from cairn_identity.actions import credentials, grants
from cairn_identity.policy import TokenTerms
from cairn_runtime.settings import DatabaseSettings
from cairn_server.local import first_run
from tests.support.instance import run_cairn

AGE = """
SET session_replication_role = replica;
UPDATE audit SET at = at - interval '100 days';
UPDATE credentials SET expires_at = now() - interval '40 days' WHERE client = 'long expired';
UPDATE credentials SET revoked_at = now() - interval '40 days' WHERE client = 'long revoked';
UPDATE credentials SET expires_at = now() - interval '1 day' WHERE client = 'just expired';
RESET session_replication_role;
"""


async def test_only_what_the_operator_names_goes_and_only_after_its_time(migrated_database, monkeypatch):
    url = migrated_database()
    as_identity = DatabaseSettings(database_url=(await provision_logins(url, b"key"))["identity"])
    monkeypatch.setattr(retention, "BATCH_ROWS", 2)
    async with open_as_owner(url) as db, open_database(as_identity, "identity") as identity:
        await first_run.admin_link_secret(db)
        for client in ("live", "just expired", "long expired", "long revoked"):
            await credentials.create_token(db, None, "admin", TokenTerms(client), "local")
        with psycopg.connect(url, autocommit=True, options="-c search_path=cairn") as sql:

            def column(query):
                return [value for (value,) in sql.execute(query)]

            sql.execute(AGE)
            await grants.revoke_grant(db, None, "local", "admin")
            assert await retention.apply(identity) == 0

            ran = await run_cairn("admin", "retention", "--credentials", "30d", "--json", database_url=url)
            assert json.loads(ran.out) == {"audit": "forever", "credentials": "30d"}
            assert column("SELECT client FROM credentials ORDER BY 1") == ["just expired", "live"]
            assert "scope.created" in column("SELECT action FROM audit")

            await retention.change(db, {"audit": timedelta(days=90)})
            assert await retention.apply(identity) > retention.BATCH_ROWS
            assert column("SELECT action FROM audit ORDER BY id") == ["grant.revoked", "retention.set", "retention.set"]
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="append-only"):
                sql.execute("DELETE FROM audit")
            await first_run.admin_link_secret(db)  # the next `cairn up` must not take this for a first run
            assert column("SELECT role FROM grants") == []

    ran = await run_cairn("admin", "retention", "--audit", "5m", database_url=url)
    assert ran.status and "at least a day" in ran.err
