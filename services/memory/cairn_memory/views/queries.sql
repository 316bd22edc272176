-- name: list_views
-- Row-level security leaves `shown` empty where the viewer may not read that scope.
SELECT v.id::text, kept.path AS kept_in, v.title, v.is_pinned, v.created_by, is_out_of_reach,
       may_change_view(v.scope_id, v.creator_id) AS can_change,
       CASE WHEN NOT is_out_of_reach THEN v.query END AS query,
       CASE WHEN NOT is_out_of_reach
            THEN jsonb_set(v.listing || v.later_filters, '{filter,scope}', to_jsonb(coalesce(shown.path, ''))) END AS listing
FROM saved_views v JOIN scopes kept ON kept.id = v.scope_id LEFT JOIN scopes shown ON shown.id = v.shown_scope_id,
     LATERAL (SELECT v.shown_scope_id IS NOT NULL AND shown.id IS NULL) reach (is_out_of_reach)
WHERE %(kept_in)s IN ('', kept.path)
ORDER BY kept.owner_id IS NULL, kept.path, v.created_at LIMIT 500;

-- name: shown_scope
CASE WHEN %(shown)s <> '' THEN scope_named(%(shown)s) END

-- name: find_view
SELECT id FROM saved_views
WHERE (scope_id, title, query, listing) = (%(scope_id)s, %(title)s, %(query)s, %(listing)s::text::jsonb)
  AND later_filters = %(later_filters)s::text::jsonb AND shown_scope_id IS NOT DISTINCT FROM $shown_scope;

-- name: count_views
SELECT count(*) FROM saved_views WHERE scope_id = %(scope_id)s;

-- name: save_view
INSERT INTO saved_views (scope_id, shown_scope_id, title, query, listing, later_filters, is_pinned)
VALUES (%(scope_id)s, $shown_scope, %(title)s, %(query)s, %(listing)s::text::jsonb,
        %(later_filters)s::text::jsonb, %(is_pinned)s) RETURNING id;

-- name: is_visible
SELECT true FROM saved_views WHERE id = %(id)s;

-- name: pin_view
UPDATE saved_views SET is_pinned = %(is_pinned)s WHERE id = %(id)s RETURNING true;

-- name: delete_view
DELETE FROM saved_views WHERE id = %(id)s RETURNING true;
