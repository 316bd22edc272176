-- name: add_mirror
INSERT INTO mirrors (org_id, scope_id, scope, descendants, remote, ssh_key)
VALUES (%(org_id)s, %(id)s, %(path)s, %(descendants)s, %(remote)s, %(ssh_key)s)
ON CONFLICT (remote) WHERE removed_at IS NULL DO NOTHING RETURNING id;

-- name: shared_scope
SELECT id, org_id, path FROM scopes WHERE path = %(path)s AND owner_id IS NULL;

-- name: list_mirrors
SELECT scope, descendants, remote, state, backlog, head, pushed_at, error FROM mirror_states ORDER BY scope, id;

-- name: lock_mirrors
SELECT id, remote FROM mirrors
WHERE removed_at IS NULL AND scope = %(path)s AND %(remote)s IN (remote, '') ORDER BY id FOR UPDATE;

-- name: remove_mirror
-- A push that was never confirmed may have arrived, so its cursors count when a purge names remotes.
WITH pushes AS (DELETE FROM mirror_pushes WHERE mirror_id = %(id)s RETURNING cursors), kept AS (
  INSERT INTO mirror_cursors AS k
  SELECT %(id)s, scope_id, scope, max(seq)
  FROM pushes, jsonb_to_recordset(cursors) c (scope_id bigint, scope text, seq bigint)
  WHERE seq IS NOT NULL GROUP BY scope_id, scope
  ON CONFLICT (mirror_id, scope_id) DO UPDATE SET seq = greatest(k.seq, excluded.seq)
), trees AS (DELETE FROM mirror_trees WHERE mirror_id = %(id)s)
UPDATE mirrors SET removed_at = now() WHERE id = %(id)s;

-- name: resume_mirror
UPDATE mirrors SET head = NULL, is_stopped = false, error = '' WHERE id = %(id)s AND is_stopped RETURNING id;

-- name: announce_mirror
-- Audits the change, and wakes the mirror service.
WITH announced AS (
  INSERT INTO outbox (scope_id, seq)
  SELECT scope_id, last_event FROM mirrors JOIN scope_counters USING (scope_id) WHERE id = %(id)s
)
SELECT record_audit(caller(), coalesce((SELECT id FROM scopes WHERE id = m.scope_id), org_id), %(action)s, remote,
                    jsonb_build_object('descendants', descendants))
FROM mirrors m WHERE id = %(id)s;
