-- Deleted text stays in PostgreSQL's files until its tables are rewritten. Whatever deletes text for good leaves a row
-- in `scrubs`, and cairn_db/scrubbing.py does the rewriting.

CREATE FUNCTION queue_scrub(in_scope bigint, last_event bigint DEFAULT NULL) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
  INSERT INTO scrubs (org_id, scope_id, scope, after_mirrored)
  SELECT org_id, id, path, NULL FROM scopes WHERE id = in_scope
  UNION ALL
  SELECT org_id, id, path, last_event FROM scopes
  WHERE id = in_scope AND last_event IS NOT NULL AND EXISTS (SELECT FROM mirrored_scopes WHERE scope_id = in_scope)
$$;

CREATE FUNCTION scrub_questions() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM queue_scrub(OLD.scope_id);
  RETURN NULL;
END $$;
CREATE TRIGGER scrub AFTER DELETE ON listening_scopes FOR EACH ROW EXECUTE FUNCTION scrub_questions();

-- Those whose text has left every table.
CREATE FUNCTION due_scrubs() RETURNS bigint[] LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT ARRAY(
    SELECT id FROM scrubs s
    WHERE NOT EXISTS (SELECT FROM erasures WHERE scope_id = s.scope_id)
      AND (after_mirrored IS NULL OR NOT EXISTS (SELECT FROM mirror_lags WHERE scope_id = s.scope_id AND done < after_mirrored))
  )
$$;

CREATE FUNCTION finish_scrubs(ids bigint[]) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  DELETE FROM scrubs WHERE id = ANY (ids)
$$;

-- Each scope that has deleted text in the tables or in their files.
CREATE VIEW being_erased WITH (security_invoker) AS
SELECT org_id, scope, sum(memories_left)::bigint AS memories_left, min(deleted_at) AS deleted_at FROM (
  SELECT org_id, scope, memories_left, deleted_at FROM erasures
  UNION ALL
  SELECT org_id, scope, 0, deleted_at FROM scrubs
) either GROUP BY org_id, scope;

-- Every table, so a new one needs no entry, but for those named here: they hold nothing that a purge or a deletion is
-- to remove, and no sign-in or revocation should wait for them.
CREATE FUNCTION scrubbed_tables() RETURNS SETOF regclass LANGUAGE sql STABLE AS $$
  SELECT oid::regclass FROM pg_class
  WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r' AND relname <> ALL (ARRAY[
    'analyzer', 'audit', 'connections', 'credentials', 'cursors', 'erasures', 'grants', 'leases', 'migrations', 'models',
    'oauth_clients', 'outbox', 'passkey_challenges', 'passkey_rules', 'refresh_tokens', 'retention', 'schema_version',
    'rule_count_requests', 'scope_counters', 'scope_sizes', 'scrubs', 'sign_in_links', 'storage_cap', 'warrants'
  ]) ORDER BY relname
$$;
GRANT EXECUTE ON FUNCTION due_scrubs, finish_scrubs, scrubbed_tables TO cairn_identity;

-- MAINTAIN allows a rewrite, and reads no row. Only a superuser can rewrite the statistics, so no text gets there.
DO $$
DECLARE command text;
BEGIN
  FOR command IN
    SELECT format('GRANT MAINTAIN ON %s TO cairn_identity', scrubbed) FROM scrubbed_tables() scrubbed
    UNION ALL
    SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', scrubbed, attname)
    FROM scrubbed_tables() scrubbed JOIN pg_attribute ON attrelid = scrubbed
    WHERE holds_text(attrelid, attname, atttypid) AND attstattarget IS DISTINCT FROM 0
  LOOP
    EXECUTE command;
  END LOOP;
END $$;
