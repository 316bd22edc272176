-- name: is_superuser
SELECT rolsuper FROM pg_roles WHERE rolname = session_user;

-- name: tables
SELECT relname AS name, pg_total_relation_size(oid) AS bytes FROM pg_class
WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r' AND relname <> 'audit' ORDER BY relname;

-- name: forget_statistics
-- An index on an expression has statistics of its own.
DELETE FROM pg_statistic USING to_regclass('cairn.' || quote_ident(%(name)s)) relation
WHERE starelid = relation OR starelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = relation);

-- name: new_transaction_id
SELECT pg_current_xact_id()::xid::text;

-- name: has_older_snapshot
-- An open write in any database holds back this statement's own snapshot, and a standby's has no database.
SELECT EXISTS (
  SELECT FROM (
    SELECT backend_xmin FROM pg_stat_activity
    WHERE coalesce(datname = current_database(), true) AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
    UNION ALL
    SELECT s.xmin FROM pg_replication_slots s
  ) held (oldest) WHERE age(oldest) >= age(%(xid)s::text::xid)
);
