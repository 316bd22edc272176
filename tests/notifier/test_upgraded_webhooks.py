"""Release 2's webhooks got only what their makers could read. An upgrade sends none of them more."""

import psycopg

from cairn_db.upgrade.migrate import migrate
from tests.db.released import build_released

WEBHOOKS = """
INSERT INTO scopes (path) VALUES ('acme');
INSERT INTO scopes (parent_id, path) VALUES (1, 'acme/web');
INSERT INTO principals (org_id, name, kind) VALUES
  (1, 'admin', 'user'), (1, 'uncascaded', 'user'), (1, 'demoted', 'user'), (1, 'left', 'user');
INSERT INTO grants (principal_id, scope_id, role, cascades) VALUES
  (1, 1, 'maintainer', true), (3, 2, 'reader', false), (2, 2, 'maintainer', false);
INSERT INTO scopes (parent_id, path) VALUES (2, 'acme/web/hidden');
INSERT INTO webhooks (scope_id, descendants, owner_id, owner, url, shown_url, secret, format, events)
SELECT 2, true, id, name, 'https://acme.example/' || name, '', '', 'standard', '{}'
FROM (SELECT id, name FROM principals UNION ALL SELECT NULL, 'operator') makers;
"""


async def test_a_webhook_is_narrowed_or_stopped_where_its_maker_does_not_maintain_all_that_it_covers(new_database):
    await build_released(url := new_database(), 2)
    with psycopg.connect(url, autocommit=True, options="-c search_path=cairn,public") as sql:
        sql.execute(WEBHOOKS)
        await migrate(url)
        states = """
        SELECT owner, CASE WHEN is_stopped AND error <> '' THEN 'stopped' WHEN descendants THEN 'whole' ELSE 'narrowed' END
        FROM webhooks
        """
        assert dict(sql.execute(states).fetchall()) == {
            "operator": "whole",
            "admin": "whole",
            "uncascaded": "narrowed",
            "demoted": "stopped",
            "left": "stopped",
        }
