-- What lets a database be upgraded while it serves: resumable steps, and terms that say which analyzer made them.

CREATE TABLE migration_steps (
  migration text NOT NULL,
  number int NOT NULL,
  service text,  -- set where the step waits for this service's role
  position text,  -- the last key that a backfill has done
  done_at timestamptz,
  PRIMARY KEY (migration, number)
);
CALL protect('migration_steps');
GRANT SELECT ON migration_steps TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror;
CREATE POLICY read ON migration_steps FOR SELECT
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror USING (true);  -- it names no tenant

-- The workers that later releases added, and that are not at work here, each with the first thing that it lacks.
CREATE FUNCTION workers_off() RETURNS TABLE (service text, reason text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT * FROM (
    SELECT service, CASE
      WHEN role IS NULL THEN 'no_role'
      WHEN NOT is_migrated THEN 'not_migrated'
      WHEN logins = '{}' THEN 'no_login'
      WHEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usesysid = ANY (logins))
        THEN 'not_running'
    END AS reason
    FROM (SELECT service, bool_and(done_at IS NOT NULL) AS is_migrated FROM migration_steps
          WHERE service IS NOT NULL GROUP BY service) later,
         to_regrole('cairn_' || service) role,
         LATERAL (SELECT ARRAY(
           SELECT oid FROM pg_roles WHERE rolcanlogin AND NOT rolsuper AND pg_has_role(oid, role, 'USAGE')
         ) AS logins) held
  ) workers WHERE reason IS NOT NULL ORDER BY service
$$;

-- A managed server keeps pgvector in a schema of its own, which the migration's search_path names.
DO $$
BEGIN
  EXECUTE replace(pg_get_functiondef('enter'::regproc), '''cairn, public, pg_temp''',
                  quote_literal(current_setting('search_path')));
END $$;

-- A constant default rewrites no row. The first release's services name no analyzer, and theirs is 1.
DO $$
BEGIN
  EXECUTE format('ALTER TABLE revisions ADD analyzer smallint NOT NULL DEFAULT %s', (SELECT version FROM analyzer));
END $$;
ALTER TABLE revisions ALTER analyzer SET DEFAULT coalesce(nullif(current_setting('cairn.analyzer', true), '')::smallint, 1);

-- Holds the scope for no longer than a write does. A crash may lose the change, which is then made again.
CREATE FUNCTION replace_terms(
  in_scope bigint, of_memory uuid, revision int, made_by int, new_terms bigint[], counts smallint[], new_length int
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  former record;
  served_key bigint;
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true), lock_any_scopes(ARRAY[in_scope]);
  SELECT terms, length INTO former FROM revisions
  WHERE (scope_id, memory_id, number) = (in_scope, of_memory, revision) AND analyzer < made_by;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  SELECT key INTO served_key FROM memories WHERE id = of_memory AND served_revision = revision;
  IF FOUND THEN
    DELETE FROM postings WHERE scope_id = in_scope AND memory_key = served_key
      AND term = ANY (ARRAY(SELECT unnest(former.terms) EXCEPT SELECT unnest(new_terms)));
    INSERT INTO postings AS p (term, scope_id, memory_key, length, count)
    SELECT term, in_scope, served_key, new_length, count FROM unnest(new_terms, counts) t (term, count)
    ON CONFLICT (term, scope_id, memory_key) DO UPDATE SET length = excluded.length, count = excluded.count
    WHERE (p.length, p.count) <> (excluded.length, excluded.count);
    UPDATE scope_counters SET total_length = total_length - former.length + new_length WHERE scope_id = in_scope;
  END IF;
  UPDATE revisions SET analyzer = made_by, terms = new_terms, term_counts = counts, length = new_length
  WHERE (scope_id, memory_id, number) = (in_scope, of_memory, revision);
END $$;
-- The embedder catches up with what an older release's replicas write after the migration.
GRANT EXECUTE ON FUNCTION replace_terms TO cairn_embedder;

-- step: index
CREATE INDEX CONCURRENTLY revisions_by_analyzer ON revisions (analyzer);
