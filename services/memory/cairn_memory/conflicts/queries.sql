-- name: decide_link
SELECT decide_link(%(id)s, %(outcome)s);

-- name: reach
ANY ((SELECT readable_scopes())::bigint[])

-- name: list_conflicts
WITH deciding AS MATERIALIZED (SELECT deciding_scopes() AS ids), asked AS (
  SELECT * FROM links WHERE id = %(id)s::uuid AND type <> 'refers_to'
  UNION ALL
  SELECT * FROM links WHERE memory_id = %(memory_id)s::uuid AND other_scope_id = $reach
  UNION ALL
  SELECT * FROM links WHERE other_id = %(memory_id)s::uuid AND scope_id = $reach
  UNION ALL
  SELECT * FROM links
  WHERE coalesce(%(id)s::uuid, %(memory_id)s::uuid) IS NULL AND state IN ('suspected', 'reported', 'confirmed')
    AND scope_id = $reach AND ARRAY[scope_id, other_scope_id] && (SELECT ids FROM deciding)
), found AS MATERIALIZED (
  SELECT l.*, is_current, (a.trust = 'approved')::int + (b.trust = 'approved')::int AS approved_ends
  FROM asked l, LATERAL (SELECT * FROM memories WHERE id = l.memory_id OFFSET 0) a,
       LATERAL (SELECT * FROM memories WHERE id = l.other_id OFFSET 0) b, LATERAL (
         SELECT (a.status, b.status) = ('active', 'active') AND l.revision IN (a.served_revision, a.head_revision)
                AND l.other_revision IN (b.served_revision, b.head_revision)
       ) standing (is_current)
  WHERE l.id = %(id)s::uuid OR is_current AND l.state IN ('suspected', 'reported', 'confirmed')
    AND (%(memory_id)s::uuid IS NOT NULL OR 'personal' NOT IN (a.scope, b.scope))
    AND (%(scope)s = '' OR starts_with(a.scope || '/', %(scope)s || '/') OR starts_with(b.scope || '/', %(scope)s || '/'))
), page AS (
  SELECT *, row_number() OVER (ORDER BY type, approved_ends DESC, state = 'suspected', created_at) AS place
  FROM found ORDER BY place LIMIT %(limit)s OFFSET %(offset)s
)
SELECT (SELECT count(*) FROM found) AS total, coalesce(jsonb_agg(jsonb_build_object(
  'id', id, 'type', type, 'state', state, 'created_at', utc(created_at), 'decided_by', decided_by,
  'is_current', is_current, 'first', ends -> 0, 'second', ends -> 1
) || coalesce((
  SELECT jsonb_build_object('reason', reason, 'reported_by', flagged_by) FROM flags f
  WHERE f.id = page.flag_id AND f.scope_id = ANY ((SELECT ids FROM deciding)::bigint[])
), '{}') ORDER BY place), '[]') AS conflicts
FROM page, LATERAL (
  SELECT jsonb_agg(jsonb_build_object(
    'memory', CASE WHEN page.id = %(id)s::uuid THEN shown_whole(m, r, now()) ELSE shown(m, r, now()) END
              || jsonb_build_object('snippet', opening(r.body, 300)),
    'span_start', side.span[1], 'span_end', side.span[2],
    'sentence', substr(r.body, side.span[1] + 1, least(greatest(side.span[2] - side.span[1], 0), 1000)),
    'decides', m.scope_id = ANY ((SELECT ids FROM deciding)::bigint[])
  ) ORDER BY m.approved_revision IS NOT DISTINCT FROM r.number, r.created_at DESC) AS ends
  FROM (VALUES (page.memory_id, page.revision, page.span), (page.other_id, page.other_revision, page.other_span))
       side (id, number, span),
       LATERAL (SELECT * FROM memories WHERE id = side.id OFFSET 0) m,
       LATERAL (SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, side.number) OFFSET 0) r
) sides;
