-- name: today
(now() AT TIME ZONE 'UTC')::date

-- name: overviewed
CASE WHEN %(scope)s = '' THEN readable_scopes() ELSE ARRAY(
  SELECT id FROM scopes WHERE id = ANY ((SELECT readable_scopes())::bigint[]) AND (SELECT scope_named(%(scope)s)) = ANY (lineage)
) END

-- name: list_queue
-- One statement, so the page and the counts agree. Titles are fetched for the page alone.
WITH deciding AS MATERIALIZED (
  SELECT CASE WHEN %(as_overview)s THEN $overviewed ELSE deciding_scopes() END AS ids
), waiting AS MATERIALIZED (
  SELECT action AS type, id AS review_id, scope_id, memory_id, revision, scope, deciding_scope,
         requested_by AS raised_by, created_at AS since, note
  FROM reviews v WHERE state = 'open' AND deciding_scope_id = ANY ((SELECT ids FROM deciding)::bigint[])
    -- An import is one entry, among the batches.
    AND (%(as_overview)s OR (SELECT batch_id FROM batch_items WHERE review_id = v.id) IS NULL)
  UNION ALL
  SELECT 'flag', NULL, f.scope_id, f.memory_id, f.revision, m.scope, m.scope, f.flagged_by, f.created_at, f.reason
  FROM (
    SELECT DISTINCT ON (scope_id, memory_id) * FROM flags
    WHERE NOT is_resolved AND scope_id = ANY ((SELECT ids FROM deciding)::bigint[])
    ORDER BY scope_id, memory_id, created_at
  ) f, LATERAL (SELECT scope, status FROM memories WHERE id = f.memory_id OFFSET 0) m
  WHERE m.status = 'active' AND NOT %(as_overview)s
  UNION ALL
  SELECT 'overdue', NULL, scope_id, id, served_revision, scope, scope, NULL, review_by::timestamp AT TIME ZONE 'UTC', ''
  FROM memories
  WHERE scope_id = ANY ((SELECT ids FROM deciding)::bigint[]) AND review_by < (SELECT $today) AND status = 'active'
    AND NOT %(as_overview)s
), narrowed AS NOT MATERIALIZED (
  SELECT * FROM waiting
  WHERE (%(scope)s = '' OR starts_with(deciding_scope || '/', %(scope)s || '/'))
    AND (%(raised_by)s = '' OR raised_by ->> 'name' = %(raised_by)s)
), matching AS NOT MATERIALIZED (
  SELECT * FROM narrowed WHERE cardinality(%(types)s::text[]) = 0 OR type = ANY (%(types)s::text[])
)
SELECT (SELECT count(*) FROM matching) AS total,
       (SELECT json_object_agg(type, count) FROM (SELECT type, count(*) FROM narrowed GROUP BY 1) g) AS types,
       (SELECT json_object_agg(deciding_scope, count)
        FROM (SELECT deciding_scope, count(*) FROM waiting GROUP BY 1) g) AS scopes,
       (SELECT json_agg(json_build_object(
          'type', type, 'review_id', review_id, 'memory_id', memory_id, 'revision', revision, 'scope', scope,
          'deciding_scope', deciding_scope, 'raised_by', raised_by, 'since', utc(since), 'note', opening(note, 200),
          'title', coalesce(
            (SELECT title FROM revisions r
             WHERE (r.scope_id, r.memory_id, r.number) = (page.scope_id, page.memory_id, page.revision)),
            promotion_snapshot(review_id) ->> 'title'
          )
        ) ORDER BY since, memory_id, type)
        FROM (SELECT * FROM matching ORDER BY since, memory_id, type LIMIT %(limit)s OFFSET %(offset)s) page) AS items;

-- name: get_overview
WITH reach AS MATERIALIZED (
  SELECT $overviewed AS ids
), active AS MATERIALIZED (
  SELECT id, title, scope, trust, kind, review_by, updated_at, flags <> '{}' AS is_flagged,
         coalesce(review_by < $today, false) AS is_overdue,
         updated_at < now() - make_interval(days => %(untouched_days)s) AS is_untouched
  FROM memories WHERE scope_id = ANY ((SELECT ids FROM reach)::bigint[]) AND status = 'active'
)
SELECT count(*) FILTER (WHERE is_overdue) AS overdue, count(*) FILTER (WHERE is_flagged) AS flagged,
       count(*) FILTER (WHERE is_untouched) AS untouched,
       (SELECT json_object_agg(trust, count) FROM (SELECT trust, count(*) FROM active GROUP BY 1) g) AS trust,
       (SELECT json_object_agg(kind, count) FROM (SELECT kind, count(*) FROM active GROUP BY 1) g) AS kinds,
       (SELECT json_agg(stale) FROM (
          SELECT id, title, scope, CASE WHEN is_overdue THEN review_by END AS review_by, utc(updated_at) AS updated_at
          FROM active WHERE is_overdue OR is_untouched ORDER BY 4, 5 LIMIT 5
        ) stale) AS stalest,
       (SELECT json_agg(json_build_array(days, count)) FROM (
          SELECT extract(day FROM now() - created_at)::int AS days, count(*) FROM reviews
          WHERE state = 'open' AND deciding_scope_id = ANY ((SELECT ids FROM reach)::bigint[]) GROUP BY 1
        ) g) AS backlog,
       (SELECT json_object_agg($today - back, coalesce(count, 0)) FROM generate_series(0, 29) back LEFT JOIN (
          SELECT (at AT TIME ZONE 'UTC')::date AS day, count(*) FROM events
          WHERE scope_id = ANY ((SELECT ids FROM reach)::bigint[]) AND at >= (SELECT now() - interval '31 days')
          GROUP BY 1
        ) g ON day = $today - back) AS activity
FROM active;

-- name: list_audit
SELECT id, utc(at) AS at, scope, json_build_object('name', actor, 'via', via, 'client', client) AS actor,
       action, target, (SELECT json_object_agg(key, value) FROM jsonb_each_text(details)) AS details,
       CASE WHEN starts_with(action, 'memory.') THEN (SELECT title FROM memories WHERE id = target::uuid) END AS title
FROM audit
WHERE id < coalesce(%(before_id)s::bigint, 9223372036854775807)
  AND (%(scope)s = '' OR starts_with(scope || '/', %(scope)s || '/'))
  AND (%(action)s = '' OR starts_with(action || '.', %(action)s || '.'))
  AND %(actor)s IN ('', actor) AND (%(target)s IN ('', target) OR starts_with(action, 'memory.') AND (
    length(%(target)s) >= 6 AND starts_with(target, %(target)s) OR target IN (
      SELECT id::text FROM memories WHERE scope_id = ANY ((SELECT readable_scopes())::bigint[])
        AND NOT EXISTS (
          SELECT FROM string_to_table(%(target)s, ' ') word WHERE strpos(lower(title COLLATE pg_c_utf8), word) = 0
        )
    )
  ))
  AND at >= coalesce(%(since)s::timestamptz, '-infinity') AND at < coalesce(%(before)s::timestamptz, 'infinity')
ORDER BY id DESC LIMIT %(limit)s::int + 1;
