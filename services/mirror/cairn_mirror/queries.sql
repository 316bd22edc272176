-- name: due_mirrors
SELECT id FROM mirrors m
WHERE removed_at IS NULL AND (
  head IS NULL OR error <> '' OR EXISTS (SELECT FROM mirror_pushes WHERE mirror_id = m.id)
  OR EXISTS (SELECT FROM mirror_lags WHERE mirror_id = m.id)
  OR EXISTS (SELECT FROM dead_letters WHERE consumer = mirror_consumer(m.id) AND is_replayed)
  OR seen_at < now() - make_interval(secs => %(check_s)s)
);

-- name: mirrors_of_scopes
SELECT m.id, s.id AS scope_id FROM scopes s, mirrors m
WHERE s.id = ANY (%(scope_ids)s::bigint[]) AND m.removed_at IS NULL
  AND (m.scope_id = s.id OR m.descendants AND m.scope_id = ANY (s.lineage));

-- name: find_mirror
SELECT id, remote, ssh_key, head, error <> '' OR EXISTS (SELECT FROM mirror_pushes WHERE mirror_id = m.id) AS is_in_doubt,
       (extract(epoch FROM now()) - extract(epoch FROM seen_at))::float8 AS unseen_s,
       ARRAY(SELECT extract(epoch FROM now() - at)::float8 FROM unnest(recent_pushes) at) AS pushed_s_ago
FROM mirrors m WHERE id = %(id)s AND removed_at IS NULL;

-- name: lock_mirror
-- Finds nothing if another replica has moved the head since it was read.
SELECT id FROM mirrors WHERE id = %(id)s AND head IS NOT DISTINCT FROM %(head)s::text AND removed_at IS NULL
FOR NO KEY UPDATE;

-- name: next_events
-- Each scope's in their own order, merged by time, from the scopes that have waited longest.
-- A deleted scope comes first, in the same snapshot, since a new one may have taken its path.
-- A replayed event would put old text over newer, so its memory's last event before the cursor stands in for it.
WITH lags AS MATERIALIZED (
  SELECT * FROM mirror_lags l WHERE mirror_id = %(id)s
  ORDER BY (SELECT at FROM events WHERE scope_id = l.scope_id AND seq = l.done + 1) NULLS FIRST LIMIT 16
), chosen AS MATERIALIZED (
  SELECT l.scope_id, l.scope, e.seq, e.type, e.memory_id, e.revision, e.actor, e.at, e.state,
         max(e.at) OVER (PARTITION BY l.scope_id ORDER BY e.seq) AS place, NULL::bigint AS replays
  FROM lags l LEFT JOIN LATERAL (
    SELECT * FROM events WHERE scope_id = l.scope_id AND seq > l.done ORDER BY seq LIMIT %(limit)s
  ) e ON true
  ORDER BY place NULLS FIRST, l.scope_id, e.seq LIMIT %(limit)s
), replayed AS (
  SELECT k.scope_id, k.scope, e.seq, e.type, e.memory_id, e.revision, e.actor, e.at, e.state,
         '-infinity'::timestamptz, d.seq
  FROM dead_letters d JOIN events dead USING (scope_id, seq)
  JOIN mirror_cursors k ON (k.mirror_id, k.scope_id) = (%(id)s, d.scope_id) AND k.seq >= d.seq, LATERAL (
    SELECT * FROM events WHERE (scope_id, memory_id) = (dead.scope_id, dead.memory_id) AND seq <= k.seq
      AND type = ANY (%(committed)s::text[]) ORDER BY seq DESC LIMIT 1
  ) e
  WHERE d.consumer = mirror_consumer(%(id)s) AND d.is_replayed LIMIT %(limit)s
)
SELECT e.scope_id, e.scope, e.seq, e.type, e.memory_id::text, e.revision, e.actor, e.at, e.replays, (
  SELECT shown_whole(m, served.r, e.at) || jsonb_build_object('status_reason', m.status_reason)
  FROM jsonb_populate_record(NULL::memories, e.state) m, LATERAL (
    SELECT r FROM revisions r
    WHERE (scope_id, memory_id, number) = (e.scope_id, e.memory_id, m.served_revision) OFFSET 0
  ) served
  WHERE e.type = ANY (%(committed)s::text[])
) AS memory
FROM (TABLE chosen UNION ALL TABLE replayed) e ORDER BY e.place NULLS FIRST, e.scope_id, e.seq;

-- name: trees
SELECT folder, content FROM mirror_trees WHERE mirror_id = %(id)s AND folder = ANY (%(folders)s::text[]);

-- name: file_bytes
SELECT sha256, (SELECT bytes FROM blobs WHERE sha256 = asked.sha256 LIMIT 1) FROM unnest(%(hashes)s::text[]) asked (sha256);

-- name: record_push
INSERT INTO mirror_pushes (mirror_id, head, cursors, folders, trees)
VALUES (%(id)s, %(head)s, %(cursors)s, %(folders)s::text[], %(trees)s::bytea[])
ON CONFLICT (mirror_id, head) DO UPDATE SET cursors = excluded.cursors, at = now();

-- name: push_heads
SELECT head FROM mirror_pushes WHERE mirror_id = %(id)s;

-- name: apply_push_trees
-- Returns the push's cursors, or no row if Cairn made no such push.
WITH push AS (SELECT * FROM mirror_pushes WHERE mirror_id = %(id)s AND head = %(head)s),
changed AS (SELECT folder, content FROM push, unnest(folders, trees) t (folder, content)),
gone AS (
  DELETE FROM mirror_trees
  WHERE mirror_id = %(id)s AND folder = ANY (ARRAY(SELECT folder FROM changed WHERE content = ''))
), kept AS (
  INSERT INTO mirror_trees SELECT %(id)s, folder, content FROM changed WHERE content <> ''
  ON CONFLICT (mirror_id, folder) DO UPDATE SET content = excluded.content
)
SELECT cursors FROM push;

-- name: move_cursors
WITH moved AS (SELECT * FROM jsonb_to_recordset(%(cursors)s) c (scope_id bigint, scope text, seq bigint)),
forgotten AS (
  DELETE FROM mirror_cursors WHERE mirror_id = %(id)s AND scope_id IN (SELECT scope_id FROM moved WHERE seq IS NULL)
)
INSERT INTO mirror_cursors AS k SELECT %(id)s, scope_id, scope, seq FROM moved WHERE seq IS NOT NULL
ON CONFLICT (mirror_id, scope_id) DO UPDATE SET seq = greatest(k.seq, excluded.seq);

-- name: drop_trees
DELETE FROM mirror_trees WHERE mirror_id = %(id)s;

-- name: add_trees
INSERT INTO mirror_trees SELECT %(id)s, * FROM unnest(%(folders)s::text[], %(trees)s::bytea[]);

-- name: move_head
-- Every recorded push started from the old head, so none of them can arrive any more.
WITH settled AS (DELETE FROM mirror_pushes WHERE mirror_id = %(id)s)
UPDATE mirrors SET head = %(head)s, error = '', is_stopped = false,
                   pushed_at = CASE WHEN %(was_pushed)s THEN now() ELSE pushed_at END, seen_at = now(),
                   recent_pushes = ARRAY(
                     SELECT at FROM unnest(recent_pushes) at WHERE at > now() - interval '1 minute'
                     UNION ALL SELECT now() WHERE %(was_pushed)s
                   )
WHERE id = %(id)s;

-- name: mark_idle
-- After an hour, a push that has not arrived never will.
WITH lost AS (DELETE FROM mirror_pushes WHERE mirror_id = %(id)s AND at < now() - interval '1 hour')
UPDATE mirrors SET error = '', is_stopped = false, seen_at = now() WHERE id = %(id)s;

-- name: record_failure
-- Returns a row only if this is news.
UPDATE mirrors SET error = %(error)s, is_stopped = %(is_stopped)s
WHERE id = %(id)s AND error <> %(error)s RETURNING id;
