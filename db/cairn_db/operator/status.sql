-- name: status
-- The backlog is that of the newest model, and stays above 0 until search has switched to it.
WITH live AS (SELECT CASE WHEN EXISTS (SELECT FROM erasures) THEN ARRAY(SELECT id FROM scopes) END AS ids)
SELECT (SELECT count(*) FROM memories WHERE scope_id NOT IN (SELECT scope_id FROM erasures)) AS memories,
       (SELECT count(*) FROM reviews WHERE state = 'open' AND scope_id NOT IN (SELECT scope_id FROM erasures))
         AS open_reviews,
       (SELECT model_name(spec) FROM models WHERE is_active) AS model,
       coalesce((
         SELECT greatest((NOT is_active)::int, embedding_backlog(id, (TABLE live))) FROM models ORDER BY id DESC LIMIT 1
       ), 0) AS embedding_backlog,
       comparison_backlog((TABLE live)) AS comparison_backlog,
       delivery_backlog() AS delivery_backlog,
       (SELECT coalesce(sum(backlog), 0)::bigint FROM mirror_lags) AS mirror_backlog,
       (SELECT count(*) FROM mirrors WHERE removed_at IS NULL AND error <> '') AS mirrors_failing,
       (SELECT count(*) FROM outbox) AS outbox,
       (SELECT count(*) FROM dead_letters) AS dead_letters,
       (SELECT coalesce(jsonb_object_agg(scope, memories), '{}') FROM (
          SELECT scope, sum(memories_left) AS memories FROM erasures GROUP BY scope
        ) by_path) AS being_erased,
       (SELECT coalesce(json_object_agg(path, bytes ORDER BY bytes DESC), '{}') FROM (
          SELECT org_id, sum(bytes) AS bytes FROM scope_sizes GROUP BY org_id ORDER BY bytes DESC LIMIT 10
        ) largest JOIN scopes ON id = largest.org_id) AS largest_orgs,
       (SELECT count(*) FROM migration_steps WHERE done_at IS NULL AND service IS NULL) AS migration_steps_left,
       (SELECT coalesce(jsonb_object_agg(service, reason), '{}') FROM workers_off()) AS workers_off;

-- name: list_dead_letters
SELECT e.memory_id::text, s.path AS scope, d.consumer, utc(d.at) AS at, d.error, d.seq AS event, e.type
FROM dead_letters d JOIN scopes s ON s.id = d.scope_id JOIN events e USING (scope_id, seq) ORDER BY d.id;

-- name: replay_dead_letters
SELECT replay_dead_letters();

-- name: promotion_copies
SELECT id::text, scope FROM memories
WHERE promoted_to = %(id)s OR id = (SELECT promoted_to FROM memories WHERE id = %(id)s);

-- name: remotes_holding
-- A push may be under way, so a mirror in use counts whatever its cursor says.
SELECT r.remote, bool_and(r.removed_at IS NOT NULL) AS is_removed
FROM memories m, mirrors r
WHERE m.id = %(id)s AND (
  EXISTS (SELECT FROM mirrored_scopes WHERE mirror_id = r.id AND scope_id = m.scope_id)
  OR (SELECT seq FROM mirror_cursors WHERE mirror_id = r.id AND scope_id = m.scope_id)
     >= (SELECT min(seq) FROM events WHERE scope_id = m.scope_id AND memory_id = m.id)
)
GROUP BY r.remote ORDER BY r.remote;

-- name: purge
SELECT purge_memory(%(id)s);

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
