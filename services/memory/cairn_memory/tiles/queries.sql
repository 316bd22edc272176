-- name: shown_tiles
-- Row-level security leaves `data` empty where the viewer may not read that scope.
SELECT t.id::text, kept.path AS scope, t.title, t.shape, t.wide, t.created_by,
       row_number() OVER (PARTITION BY t.scope_id ORDER BY t.place, t.id) AS position,
       role_in(t.scope_id) >= 'writer' AS can_arrange, may_change_view(t.scope_id, t.creator_id) AS can_unpin,
       CASE WHEN t.data_scope_id IS NULL OR data.id IS NOT NULL
            THEN t.query || jsonb_build_object('scope', coalesce(data.path, '')) END AS query
FROM tiles t JOIN scopes kept ON kept.id = t.scope_id LEFT JOIN scopes data ON data.id = t.data_scope_id

-- name: list_tiles
$shown_tiles WHERE %(scope)s = '' OR t.scope_id = (SELECT scope_named(%(scope)s) WHERE %(scope)s <> '')
ORDER BY kept.owner_id IS NULL, kept.path, position LIMIT 200;

-- name: get_tile
SELECT * FROM ($shown_tiles WHERE t.scope_id = (SELECT scope_id FROM tiles WHERE id = %(id)s)) all_there
WHERE id = %(id)s::text;

-- name: data_scope_id
CASE WHEN %(data_scope)s <> '' THEN scope_named(%(data_scope)s) END

-- name: find_twin
SELECT id FROM tiles WHERE (scope_id, title, shape, query) = (%(scope_id)s, %(title)s, %(shape)s, %(query)s::text::jsonb)
  AND data_scope_id IS NOT DISTINCT FROM $data_scope_id;

-- name: add_tile
INSERT INTO tiles (scope_id, data_scope_id, title, shape, query, wide, place)
SELECT %(scope_id)s, $data_scope_id, %(title)s, %(shape)s, %(query)s::text::jsonb, %(wide)s, coalesce(max(place), 0) + 1
FROM tiles WHERE scope_id = %(scope_id)s RETURNING id;

-- name: ids_in
SELECT ARRAY(SELECT id FROM tiles WHERE scope_id = %(scope_id)s ORDER BY place, id);

-- name: put_in_order
UPDATE tiles SET place = array_position(%(ids)s::uuid[], id) WHERE id = ANY (%(ids)s::uuid[]) RETURNING true;

-- name: set_wide
UPDATE tiles SET wide = %(wide)s WHERE id = %(id)s RETURNING true;

-- name: remove_tile
DELETE FROM tiles WHERE id = %(id)s RETURNING true;
