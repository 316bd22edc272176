-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE migrations (
  name text NOT NULL,
  checksum text NOT NULL,
  applied_at timestamp with time zone NOT NULL DEFAULT now(),
  PRIMARY KEY (name)
);
GRANT SELECT ON TABLE migrations TO cairn_comparer, cairn_embedder, cairn_identity, cairn_memory, cairn_mirror,
    cairn_notifier, cairn_search;

CREATE TABLE migration_steps (
  migration text NOT NULL,
  number integer NOT NULL,
  service text,  -- set where the step waits for this service's role
  "position" text,  -- the last key that a backfill has done
  done_at timestamp with time zone,
  PRIMARY KEY (migration, number)
);
ALTER TABLE migration_steps ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY cairn_comparer ON migration_steps FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY cairn_notifier ON migration_steps FOR SELECT TO cairn_notifier USING (true);
CREATE POLICY owner ON migration_steps TO cairn_owner USING (true);
CREATE POLICY read ON migration_steps FOR SELECT TO cairn_embedder, cairn_identity, cairn_memory, cairn_mirror,
    cairn_search USING (true);
GRANT SELECT ON TABLE migration_steps TO cairn_comparer, cairn_embedder, cairn_identity, cairn_memory, cairn_mirror,
    cairn_notifier, cairn_search;

-- The workers that later releases added, and that are not at work here, each with the first thing that it lacks.
CREATE FUNCTION workers_off()
 RETURNS TABLE(service text, reason text)
 LANGUAGE sql
 STABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Holds the scope for no longer than a write does. A crash may lose the change, which is then made again.
CREATE FUNCTION replace_terms(in_scope bigint, of_memory uuid, revision integer, made_by integer, new_terms bigint[], counts smallint[], new_length integer)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
GRANT EXECUTE ON FUNCTION replace_terms TO cairn_embedder;
