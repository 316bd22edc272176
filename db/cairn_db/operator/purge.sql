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

-- name: erase_rows
SELECT erase_rows(%(id)s);

-- name: end_uploads
DELETE FROM table_uploads WHERE memory_id = %(id)s AND outcome IS NULL;

-- name: lock_table
SELECT spec FROM table_states WHERE memory_id = %(id)s FOR NO KEY UPDATE;

-- name: purge_row
-- A row that was deleted and written again has had several places.
SELECT purge_rows(%(id)s, ARRAY(
  SELECT place FROM table_rows WHERE memory_id = %(id)s AND key = %(key)s
  UNION SELECT place FROM past_rows WHERE memory_id = %(id)s AND key = %(key)s AND place > 0
), 'infinity');

-- name: purge
SELECT purge_memory(%(id)s);

-- name: ids_between
SELECT ARRAY(SELECT id FROM memories WHERE id BETWEEN %(low)s AND %(high)s ORDER BY id LIMIT 5);
