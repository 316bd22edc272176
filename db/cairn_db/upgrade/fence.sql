-- name: is_early_schema
SELECT EXISTS (
  SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE n.nspname = 'cairn' AND p.proname = 'enter' AND p.pronargs = 2 AND pg_has_role(p.proowner, 'SET')
) AND NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'cairn' AND tablename = 'schema_version');

-- name: add_check
-- Reading the ledger also locks it, so the transaction ends before the migration starts, or sees that it is over.
DO $do$
DECLARE
  definition text := pg_get_functiondef(
    (SELECT p.oid FROM pg_proc p WHERE pronamespace = 'cairn'::regnamespace AND proname = 'enter')
  );
BEGIN
  SET LOCAL ROLE cairn_owner;
  IF strpos(definition, 'cannot_connect_now') = 0 THEN
    EXECUTE regexp_replace(definition, 'BEGIN', $check$BEGIN
  IF EXISTS (SELECT FROM cairn.migrations WHERE name > '0063') THEN
    RAISE cannot_connect_now USING MESSAGE = 'the schema is newer than this service';
  END IF;$check$);
  END IF;
END $do$;

-- name: open_transactions
-- Of the services. The operator's may be long, as a dump is, and the locks on the tables wait for those.
SELECT ARRAY(
  SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'virtualxid' AND datname = current_database() AND NOT pg_has_role(usesysid, 'cairn_owner', 'MEMBER')
    AND has_function_privilege(usesysid, (
      SELECT oid FROM pg_proc WHERE pronamespace = 'cairn'::regnamespace AND proname = 'enter'
    ), 'EXECUTE')
);
