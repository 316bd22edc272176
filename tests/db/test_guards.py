"""The database's guards, tried in plain SQL under each service's own role (promises 1, 2 and 4)."""

from contextlib import contextmanager, suppress

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.proofs import cookie_proof, token_proof
from tests.support.instance import new_team, run_cairn

NEW_REVISION = """
INSERT INTO revisions (scope_id, memory_id, number, title, body, kind, fingerprint, request_key, terms, term_counts, length{})
VALUES (%(scope)s, {}, {}, 't', 'b', 'fact', '', '', '{{}}', '{{}}', 1{})"""
NEW_REVIEW = "INSERT INTO reviews (scope_id, memory_id, revision, action) VALUES (%(scope)s, {}, {}, '{}')"

# A maintainer's browser may do these. No token may, whatever its role.
DECISIONS = [
    "UPDATE reviews SET state = 'approved' WHERE id = %(review)s",
    "UPDATE reviews SET state = 'rejected' WHERE id = %(review)s",
    "UPDATE memories SET status = 'retired' WHERE id = %(approved)s",
    "UPDATE memories SET status = 'superseded', superseded_by = %(draft)s WHERE id = %(approved)s",
    "UPDATE memories SET status = 'active' WHERE id = %(retired)s",
    "UPDATE flags SET is_resolved = true WHERE memory_id = %(approved)s",
    "SELECT WHERE withdraw_approval(%(approved)s, 1)",
    "SELECT WHERE pin_memory(%(approved)s, 1, true)",
    "SELECT FROM audit",
]
# A writer may do these, and a reader may not.
PROPOSALS = [
    NEW_REVISION.format("", "%(approved)s", 2, ""),
    NEW_REVIEW.format("%(approved)s", 1, "retire"),
    "UPDATE memories SET status = 'retired' WHERE id = %(draft)s",
]
OUTSIDERS_WRITES = [
    "INSERT INTO memories (scope_id) VALUES (%(scope)s)",
    "INSERT INTO flags (scope_id, memory_id, revision, kind, reason) VALUES (%(scope)s, %(draft)s, 1, 'reader', 'x')",
]
# Nobody may.
FORGERIES = [
    "UPDATE memories SET approved_revision = 1 WHERE id = %(draft)s",
    "UPDATE memories SET trust = 'approved' WHERE id = %(draft)s",
    "UPDATE memories SET approvals = '{\"1\": {}}' WHERE id = %(draft)s",
    "UPDATE memories SET is_pinned = true WHERE id = %(approved)s",
    "UPDATE memories SET ended_by = 'import' WHERE id = %(retired)s",
    "UPDATE reviews SET is_owed = true WHERE memory_id = %(edited)s",
    "SELECT carry_any_requests(%(draft)s)",
    NEW_REVIEW.format("%(approved)s", 1, "restore"),
    "UPDATE memories SET scope_id = %(parent)s WHERE id = %(draft)s",
    "UPDATE memories SET status = 'promoted' WHERE id = %(approved)s",
    "UPDATE memories SET status = 'rejected' WHERE id = %(draft)s",
    "UPDATE memories SET status = 'retired', superseded_by = %(approved)s WHERE id = %(draft)s",
    "UPDATE memories SET status_reason = 'x' WHERE id = %(draft)s",
    "INSERT INTO memories (scope_id, approved_revision) VALUES (%(scope)s, 1)",
    "INSERT INTO memories (scope_id) VALUES (%(scope)s)",
    "INSERT INTO memories (scope_id) VALUES (%(parent)s)",
    "DELETE FROM memories WHERE id = %(draft)s",
    "UPDATE revisions SET body = 'x' WHERE memory_id = %(approved)s",
    "DELETE FROM revisions WHERE memory_id = %(approved)s",
    NEW_REVISION.format(", author_id, author, via, client", "%(draft)s", 2, ", 1, 'someone', 'browser', ''"),
    NEW_REVISION.format(", via", "%(draft)s", 2, ", 'browser'"),
    NEW_REVISION.format("", "%(draft)s", 5, ""),
    NEW_REVISION.format("", "%(retired)s", 2, ""),
    NEW_REVIEW.format("%(retired)s", 1, "approve"),
    NEW_REVIEW.format("%(approved)s", 1, "approve"),
    NEW_REVIEW.format("%(edited)s", 1, "approve"),
    NEW_REVIEW.format("%(edited)s", 2, "promote"),
    NEW_REVIEW.format("%(draft)s", 1, "retire"),
    "INSERT INTO reviews (scope_id, memory_id, revision, action, state) VALUES (%(scope)s, %(edited)s, 2, 'approve', 'approved')",
    "UPDATE reviews SET revision = 2 WHERE id = %(review)s",
    "UPDATE reviews SET state = 'approved' WHERE memory_id = %(edited)s",
    "UPDATE reviews SET state = 'open' WHERE memory_id = %(approved)s",
    "DELETE FROM flags",
    "DELETE FROM events",
    "DELETE FROM audit",
    "INSERT INTO postings VALUES (1, %(scope)s, 1, 1, 1)",
    "INSERT INTO outbox (scope_id, seq) VALUES (%(scope)s, 1)",
    "SELECT FROM credentials",
    "UPDATE credentials SET channel = 'browser'",
    "INSERT INTO grants (principal_id, scope_id, role) SELECT principal_id, %(parent)s, 'maintainer' FROM caller()",
    "SELECT approve_revision(%(draft)s, 1)",
    "SELECT purge_memory(%(draft)s)",
    "SELECT delete_scope(%(scope)s)",
    "SELECT erase_batch('1 s')",
    "SELECT FROM erasures",
    "SELECT FROM scope_sizes",
    "SET ROLE cairn_owner",
    "CREATE TEMP TABLE credentials ()",
    "CREATE TABLE cairn.mine ()",
    "ALTER TABLE memories DISABLE ROW LEVEL SECURITY",
    "SET session_replication_role = replica",
]


class Bench:
    def __init__(self, logins, proofs, params):
        self.logins, self.proofs, self.params = logins, proofs, params

    @contextmanager
    def entered(self, service, who):
        with psycopg.connect(self.logins[service]) as sql, sql.transaction(force_rollback=True):
            sql.execute("SET CONSTRAINTS ALL DEFERRED")
            sql.execute("SELECT cairn.enter(%s)", [self.proofs.get(who)])
            yield sql

    def goes_through(self, statement, who=None, service="memory"):
        """A mistake in the statement itself is no refusal, and fails the test."""
        with self.entered(service, who) as sql:
            try:
                rows = sql.execute(statement, self.params).rowcount
                sql.execute("SET CONSTRAINTS ALL IMMEDIATE")
            except (psycopg.errors.InsufficientPrivilege, psycopg.IntegrityError):
                return False
            return rows != 0


@pytest.fixture(scope="module")
async def bench(cairn):
    team = await new_team(await cairn.org())
    approved, draft = await team.approved("Approved."), await team.note("Draft.")
    retired, edited = await team.note("Retired."), await team.note("Edited.")
    await team.writer.retire(id=retired["id"], expected_revision=1)
    await team.writer.ask_review(edited)
    moved = await team.writer.update(id=edited["id"], expected_revision=1, body="Edited again.")
    await cairn.sql(
        "SELECT cairn.enter(%(proof)s), withdraw_request(%(id)s)",
        proof=token_proof(team.writer.token),
        id=moved["review"]["id"],
    )
    await team.reader.flag(id=approved["id"], revision=1, reason="Stale.")
    (scope,) = await cairn.sql("SELECT id AS scope, parent_id AS parent FROM scopes WHERE path = %(p)s", p=team.scope)
    named = {"approved": approved, "draft": draft, "retired": retired, "edited": edited}
    named["review"] = await team.writer.ask_review(draft)
    await team.org.user("oz")
    outsider = await team.org.browser("oz")
    proofs = {
        "outsider": cookie_proof(outsider.cookie),
        "reader": token_proof(team.reader.token),
        "writer": token_proof(team.writer.token),
        "maintainer's token": token_proof(team.maintainers_agent.token),
        "coordinator": token_proof((await team.org.token("mai", coordinator=True)).token),
        "writer's browser": cookie_proof((await team.org.browser("wren")).cookie),
        "maintainer's browser": cookie_proof(team.maintainer.cookie),
    }
    return Bench(await cairn.logins(), proofs, scope | {name: thing["id"] for name, thing in named.items()})


@pytest.mark.parametrize("statement", DECISIONS)
def test_only_a_maintainers_browser_decides(bench, statement):
    assert [who for who in (*bench.proofs, None) if bench.goes_through(statement, who)] == ["maintainer's browser"]


@pytest.mark.parametrize("statement", PROPOSALS)
def test_only_a_writer_proposes(bench, statement):
    assert [bench.goes_through(statement, who) for who in ("writer", "reader", None)] == [True, False, False]


@pytest.mark.parametrize("statement", FORGERIES)
def test_nobody_forges(bench, statement):
    assert [who for who in ("writer", "maintainer's browser") if bench.goes_through(statement, who)] == []


@pytest.mark.parametrize("service", ["search", "identity", "embedder", "mirror"])
def test_no_other_service_changes_a_memory(bench, service):
    who = "maintainer's browser" if service in ("search", "identity") else None
    assert [statement for statement in DECISIONS + PROPOSALS if bench.goes_through(statement, who, service)] == []


def test_identity_reads_no_memory_and_workers_read_no_credential(bench):
    assert bench.goes_through("SELECT FROM credentials", service="identity")
    assert bench.goes_through("SELECT FROM revisions", service="embedder")
    for table in ("memories", "revisions", "postings", "vectors", "events"):
        assert not bench.goes_through(f"SELECT FROM {table}", "writer", "identity")
    for service in ("search", "embedder", "mirror"):
        assert not bench.goes_through("SELECT FROM credentials", service=service)


def test_a_new_revision_is_stamped_from_the_proof_and_never_inherits_approval(bench):
    with bench.entered("memory", "maintainer's token") as sql:
        sql.execute(PROPOSALS[0], bench.params)
        cards = sql.execute(
            "SELECT shown(m, r, now()) FROM memories m JOIN revisions r ON r.memory_id = m.id "
            "WHERE m.id = %(approved)s ORDER BY number",
            bench.params,
        )
        shown = [(card["trust"], card["author"]["name"], card["author"]["via"]) for (card,) in cards]
    assert shown == [("approved", "wren", "token"), ("unverified", "mai", "token")]


CORE_TABLES = [
    "scopes",
    "audit",
    "scope_counters",
    "memories",
    "revisions",
    "reviews",
    "flags",
    "events",
    "postings",
    "vectors",
]
WEAKENINGS = [
    "CREATE OR REPLACE FUNCTION require(holds boolean, rule text) RETURNS void LANGUAGE sql AS ''",
    "CREATE OR REPLACE FUNCTION decides_in(scope_id bigint) RETURNS boolean RETURN role_in(scope_id) = 'maintainer'",
    "GRANT UPDATE ON memories TO cairn_memory",
    "GRANT INSERT ON reviews TO cairn_memory",
    "GRANT INSERT ON revisions TO cairn_memory",
    "GRANT EXECUTE ON FUNCTION delete_scope TO cairn_memory",
    "DROP INDEX reviews_one_open",
    "ALTER TABLE memories DISABLE TRIGGER settle",
    "ALTER TABLE revisions DISABLE TRIGGER settle",
    "ALTER TABLE reviews DISABLE TRIGGER settle",
]


def breaches(sql, bench):
    """Yields each thing that goes through and should not."""
    reads = [
        f"SELECT FROM {table} WHERE {'id' if table == 'scopes' else 'scope_id'} = %(scope)s" for table in CORE_TABLES
    ]
    attempts = [(role, "outsider", read) for role in ("memory", "search") for read in reads]
    attempts += [("memory", "maintainer's token", statement) for statement in DECISIONS]
    attempts += [("memory", "reader", statement) for statement in PROPOSALS]
    attempts += [("memory", "outsider", statement) for statement in OUTSIDERS_WRITES]
    attempts += [
        ("memory", "maintainer's browser", statement) for statement in FORGERIES if not statement.startswith("SET")
    ]
    for role, who, statement in attempts:
        with (
            suppress(psycopg.errors.InsufficientPrivilege, psycopg.IntegrityError),
            sql.transaction(force_rollback=True),
        ):
            sql.execute(f"SET LOCAL ROLE cairn_{role}")
            sql.execute("SELECT cairn.enter(%s)", [bench.proofs[who]])
            rows = sql.execute(statement, bench.params).rowcount
            sql.execute("SET CONSTRAINTS ALL " + ("DEFERRED" if who == "outsider" else "IMMEDIATE"))
            if rows:
                yield who, statement


async def test_removing_any_policy_or_guard_lets_something_through(cairn, bench):
    await cairn.embedded()
    with psycopg.connect(cairn.database_url, autocommit=True, options="-c search_path=cairn,public") as sql:
        assert list(breaches(sql, bench)) == []
        policies = sql.execute(
            "SELECT format('ALTER POLICY %%I ON %%I', policyname, tablename), qual, with_check FROM pg_policies "
            "WHERE tablename = ANY (%s) AND roles && '{cairn_memory,cairn_search}'",
            [CORE_TABLES],
        ).fetchall()
        opened = [f"{alter} {'USING' if using else 'WITH CHECK'} (true)" for alter, using, _ in policies]
        assert len(opened) >= 17
        unnoticed = []
        for weakening in opened + WEAKENINGS:
            with sql.transaction(force_rollback=True):
                sql.execute("LOCK scope_counters")  # first, as every writer does
                sql.execute(weakening)
                if not list(breaches(sql, bench)):
                    unnoticed.append(weakening)
    assert unnoticed == []


async def test_even_the_owner_cannot_rewrite_the_audit_log_or_a_revision(cairn, bench):
    for statement in (
        "DELETE FROM audit",
        "UPDATE audit SET actor = ''",
        "TRUNCATE audit",
        "UPDATE revisions SET body = ''",
    ):
        with pytest.raises(RuntimeError, match="append-only"):
            await cairn.sql(statement)


async def test_events_have_no_gaps_and_each_has_its_audit_row(cairn, bench):
    events = await cairn.sql("SELECT seq, type FROM events WHERE scope_id = %(scope)s ORDER BY seq", **bench.params)
    audit = await cairn.sql(
        "SELECT action FROM audit WHERE scope_id = %(scope)s AND action ^@ 'memory.' ORDER BY id", **bench.params
    )
    assert [event["seq"] for event in events] == list(range(1, 14))
    assert [f"memory.{event['type']}" for event in events] == [row["action"] for row in audit]


async def test_the_catalog_has_no_open_table_and_no_loose_definer(cairn):
    open_tables = await cairn.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r' "
        "AND NOT (relrowsecurity AND relforcerowsecurity)"
    )
    loose = await cairn.sql(
        "SELECT proname FROM pg_proc WHERE pronamespace = 'cairn'::regnamespace AND ("
        "has_function_privilege('public', oid, 'EXECUTE') "
        "OR prosecdef AND array_to_string(proconfig, ';') ~ 'pg_temp' IS NOT TRUE)"
    )
    assert (open_tables, loose) == ([{"relname": "migrations"}], [])
    assert await cairn.sql("SELECT FROM pg_policies WHERE schemaname = 'cairn' AND 'public' = ANY (roles)") == []


async def test_the_database_holds_no_token_and_no_proof(cairn, team):
    stored = str(await cairn.sql("SELECT c::text FROM credentials c"))
    assert team.writer.token not in stored
    assert token_proof(team.writer.token) not in stored
    for not_a_token in (token_proof(team.writer.token), team.maintainer.cookie):
        assert (await cairn.agent(not_a_token).post("ping")).status_code == 401


@pytest.mark.parametrize("grant", ["SUPERUSER", "BYPASSRLS", "IN ROLE cairn_owner", "IN ROLE cairn_embedder"])
async def test_a_service_refuses_a_role_that_could_bypass_the_policies(cairn, grant):
    name = f"risky_{conninfo_to_dict(cairn.database_url)['dbname']}"
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        sql.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'x' NOINHERIT {grant}; GRANT cairn_search TO {name}")
        try:
            url = make_conninfo(cairn.database_url, user=name, password="x")
            ran = await run_cairn("serve", "search", database_url=url, listen="127.0.0.1:0")
        finally:
            sql.execute(f"DROP ROLE {name}")
    assert (ran.status, "could bypass row-level security" in ran.err) == (1, True)
