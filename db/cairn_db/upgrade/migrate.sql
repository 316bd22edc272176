-- name: try_lock
SELECT pg_try_advisory_lock(hashtext('cairn migrations'));

-- name: is_bootstrapped
SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'cairn');

-- name: missing_roles
SELECT ARRAY(SELECT role FROM unnest(%(roles)s::text[]) role WHERE to_regrole(role) IS NULL);

-- name: become_owner
-- Functions keep this search_path. It ends with pg_temp, which would otherwise come first.
-- A server's own limits are meant for calls, and would end an index build.
SET ROLE cairn_owner;
SELECT set_config('search_path', format('cairn, %s, pg_temp', extnamespace::regnamespace), false)
FROM pg_extension WHERE extname = 'vector';
SET statement_timeout = 0;
SET transaction_timeout = 0;

-- name: database_open_to_temp
SELECT quote_ident(current_database()) WHERE has_database_privilege('public', current_database(), 'TEMP');

-- name: create_ledger
CREATE TABLE IF NOT EXISTS migrations (
  name text PRIMARY KEY, checksum text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: tables
-- Every call reads schema_version first, or migrations in releases 1 and 2. So that lock lets those under way finish,
-- and stops new ones while they hold none.
SELECT string_agg(oid::regclass::text, ', ' ORDER BY relname <> 'schema_version', relname <> 'migrations', oid) FROM pg_class
WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r';

-- name: hold_tables
-- The first lock holds up no call, and waits long enough for autovacuum to yield. The second gives up before
-- deadlock_timeout, at which PostgreSQL would end a call that waits for it.
SET LOCAL lock_timeout = '5s';
LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL statement_timeout = '500ms';
LOCK {tables} IN ACCESS EXCLUSIVE MODE;
SET LOCAL statement_timeout = 0;

-- name: record
INSERT INTO migrations (name, checksum) VALUES (%(name)s, %(checksum)s);

-- name: set_version
UPDATE schema_version SET digest = %(digest)s;

-- name: pgvector_version
-- The one in this database, or else the one that it would get.
SELECT coalesce(
  (SELECT extversion FROM pg_extension WHERE extname = 'vector'),
  (SELECT default_version FROM pg_available_extensions WHERE name = 'vector')
);
