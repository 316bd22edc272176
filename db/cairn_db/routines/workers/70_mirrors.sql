-- The git mirror.

CREATE VIEW mirrored_scopes WITH (security_invoker) AS
SELECT m.id AS mirror_id, s.id AS scope_id, s.path AS scope
FROM mirrors m, LATERAL (
  SELECT id, path FROM scopes WHERE id = m.scope_id AND owner_id IS NULL
  UNION ALL
  SELECT id, path FROM scopes
  WHERE m.descendants AND owner_id IS NULL AND path > m.scope || '/' AND path < m.scope || '0'
    AND m.scope_id = ANY (lineage)
) s
WHERE m.removed_at IS NULL;

-- A row for each scope that a mirror is behind on. A deleted scope has no last event, and counts as one.
CREATE VIEW mirror_lags WITH (security_invoker) AS
SELECT s.mirror_id, s.scope_id, s.scope, coalesce(k.seq, 0) AS done, c.last_event - coalesce(k.seq, 0) AS backlog,
       false AS is_deleted
FROM mirrored_scopes s JOIN scope_counters c USING (scope_id) LEFT JOIN mirror_cursors k USING (mirror_id, scope_id)
WHERE c.last_event > coalesce(k.seq, 0)
UNION ALL
SELECT k.mirror_id, k.scope_id, k.scope, k.seq, 1, true
FROM mirror_cursors k JOIN mirrors m ON m.id = k.mirror_id
WHERE m.removed_at IS NULL AND NOT EXISTS (SELECT FROM scopes WHERE id = k.scope_id);

CREATE VIEW mirror_states WITH (security_invoker) AS
SELECT m.id, m.org_id, m.scope, m.descendants, m.remote,
       CASE WHEN m.is_stopped THEN 'stopped' WHEN m.error <> '' THEN 'failing'
            WHEN lag.backlog > 0 OR m.head IS NULL THEN 'working' ELSE 'current' END AS state,
       lag.backlog, coalesce(m.head, '') AS head, coalesce(utc(m.pushed_at), '') AS pushed_at, m.error
FROM mirrors m, LATERAL (SELECT coalesce(sum(backlog), 0)::bigint AS backlog FROM mirror_lags WHERE mirror_id = m.id) lag
WHERE m.removed_at IS NULL;

CREATE FUNCTION is_mirrored(wanted bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM scopes s, mirrors m
    WHERE s.id = wanted AND s.owner_id IS NULL AND m.removed_at IS NULL
      AND (m.scope_id = s.id OR m.descendants AND m.scope_id = ANY (s.lineage))
  );
END $$;
GRANT EXECUTE ON FUNCTION is_mirrored TO cairn_mirror;

CREATE FUNCTION mirror_consumer(mirror_id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'mirror:' || mirror_id::text;
GRANT EXECUTE ON FUNCTION mirror_consumer TO cairn_mirror;

CREATE FUNCTION forget_mirror() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM dead_letters WHERE consumer = mirror_consumer(OLD.id);
  RETURN NULL;
END $$;
CREATE TRIGGER forget AFTER UPDATE OF removed_at ON mirrors FOR EACH ROW EXECUTE FUNCTION forget_mirror();

-- Access. The mirror reads text only where the operator has added one, so never in a personal scope,
-- and it cannot change what is mirrored or where to.

GRANT SELECT (id, path, lineage, owner_id) ON scopes TO cairn_mirror;
GRANT SELECT ON scope_counters, events, revisions, mirrored_scopes, mirror_lags, mirror_states TO cairn_mirror;
GRANT SELECT, UPDATE (head, pushed_at, error, is_stopped, seen_at, recent_pushes) ON mirrors TO cairn_mirror;
GRANT SELECT, INSERT, UPDATE, DELETE ON mirror_cursors, mirror_trees, mirror_pushes TO cairn_mirror;
CREATE POLICY mirror ON scopes FOR SELECT TO cairn_mirror USING (owner_id IS NULL);
CREATE POLICY mirror ON scope_counters FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY mirror ON events FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY mirror ON revisions FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY mirror ON mirrors TO cairn_mirror USING (true);
CREATE POLICY mirror ON mirror_cursors TO cairn_mirror USING (true);
CREATE POLICY mirror ON mirror_trees TO cairn_mirror USING (true);
CREATE POLICY mirror ON mirror_pushes TO cairn_mirror USING (true);

GRANT SELECT, INSERT, UPDATE, DELETE ON dead_letters, leases TO cairn_mirror;
CREATE POLICY mirror ON dead_letters TO cairn_mirror USING (consumer LIKE 'mirror:%');
CREATE POLICY mirror ON leases TO cairn_mirror USING (name LIKE 'mirror:%');
