-- name: is_superuser
SELECT rolsuper FROM pg_roles WHERE rolname = session_user;

-- name: must_become_owner
SELECT NOT rolsuper AND pg_has_role('cairn_owner', 'SET') FROM pg_roles WHERE rolname = session_user;

-- name: lift_transaction_limits
SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL transaction_timeout = 0;

-- name: take_turn
SELECT pg_try_advisory_xact_lock(hashtext('cairn scrub'));

-- name: tables
SELECT ARRAY(SELECT scrubbed::text FROM cairn.scrubbed_tables() scrubbed);

-- name: is_awaited
SELECT EXISTS (
  SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
  WHERE datname = current_database() AND relation = %(table)s::text::regclass AND NOT granted
    AND mode IN ('AccessExclusiveLock', 'ShareUpdateExclusiveLock')
);

-- name: forget_statistics
-- ANALYZE leaves those of a table that is now empty. An index on an expression has statistics of its own.
DELETE FROM pg_statistic USING to_regclass(%(table)s) relation
WHERE starelid = relation OR starelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = relation);

-- name: new_transaction_id
SELECT pg_current_xact_id()::xid::text;

-- name: has_no_older_snapshot
-- An open write in any database holds back this statement's own snapshot, and a standby's has no database.
SELECT NOT EXISTS (
  SELECT FROM (
    SELECT backend_xmin FROM pg_stat_activity
    WHERE coalesce(datname = current_database(), true) AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
    UNION ALL
    SELECT s.xmin FROM pg_replication_slots s
  ) held (oldest) WHERE age(oldest) >= age(%(xid)s::text::xid)
);

-- name: deletes_old_wal
SELECT current_setting('wal_recycle') = 'off';

-- name: last_segment
SELECT max(name) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$';

-- name: is_past_segment
SELECT pg_walfile_name(pg_current_wal_insert_lsn()) > %(last)s;

-- name: has_only_later_segments
SELECT min(name) > %(last)s FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$';
