"""An upgrade reads from the audit log who made each token, and what came through an invitation."""

import psycopg

from cairn_db.upgrade.migrate import migrate
from tests.db.released import build_released

PEOPLE = """
INSERT INTO scopes (path) VALUES ('acme');
INSERT INTO scopes (parent_id, path) VALUES (1, 'acme/web'), (1, 'acme/data');
INSERT INTO principals (org_id, name, kind, was_invited, home_id) VALUES
  (1, 'ada', 'user', false, NULL), (1, 'mai', 'user', false, NULL), (1, 'left', 'user', false, NULL),
  (1, 'invited', 'user', true, NULL), (1, 'returned', 'user', true, NULL), (1, 'late', 'user', true, NULL),
  (1, 'bot', 'agent', false, 2);
INSERT INTO grants (principal_id, scope_id, role) VALUES (1, 1, 'maintainer'), (2, 2, 'maintainer'), (7, 2, 'writer'), (7, 3, 'reader');
"""
LINK = """
INSERT INTO sign_in_links SELECT uuid_send(gen_random_uuid()), id, now() + %s::interval FROM principals WHERE name = %s
"""
CREDENTIAL = """
INSERT INTO credentials (principal_id, proof_hash, channel, signed_in_by, expires_at)
SELECT id, sha256(convert_to(%s, 'UTF8')), %s, %s, now() + interval '1 day' FROM principals WHERE name = %s
"""


async def test_release_2s_credentials_follow_the_new_rules(new_database):
    await build_released(url := new_database(), 2)
    with psycopg.connect(url, autocommit=True, options="-c search_path=cairn,public") as sql:

        def acting(proof):
            sql.execute("SELECT set_config('cairn.proof', %s, false)", [proof])

        def link(name, by=""):
            acting(by)
            sql.execute(LINK, ["7 days" if by else "1 hour", name])

        def issue(proof, name, by="", channel="token"):
            acting(by)
            sql.execute(CREDENTIAL, [proof, channel, "link" if channel == "browser" else "", name])

        def scopes_read(proof):
            acting(proof)
            query = "SELECT ARRAY(SELECT unnest(readable_scopes()) ORDER BY 1) FROM caller() WHERE name IS NOT NULL"
            return next(iter(sql.execute(query).fetchone() or [None]))

        sql.execute(PEOPLE)
        for name in ("ada", "mai", "left"):
            issue(name, name, channel="browser")
        for maker in ("", "mai", "left"):
            issue(f"bot by {maker}", "bot", by=maker)
        for name in ("invited", "returned"):
            link(name, by="ada")
            issue(name, name, channel="browser")
            issue(f"{name}'s token", name, by=name)
        link("returned")
        issue("own link", "returned", channel="browser")
        issue("own token", "returned", by="own link")
        link("late", by="ada")
        issue("operator's token", "late")
        acting("")
        await migrate(url)

        assert [scopes_read(f"bot by {maker}") for maker in ("", "mai", "left")] == [[1, 2, 3], [1, 2], None]
        for proof in ("invited", "invited's token", "own link", "own token", "operator's token"):
            assert scopes_read(proof) == [], proof
        assert scopes_read("returned") is scopes_read("returned's token") is None
        assert not sql.execute("SELECT FROM sign_in_links WHERE principal_id = 6").rowcount
        issue("another way", "invited")
        assert scopes_read("invited's token") is None
