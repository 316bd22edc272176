-- name: acting
SELECT id::text, served_revision AS revision, title, scope,
       ARRAY(SELECT jsonb_object_keys(approvals)::int ORDER BY 1) AS approved_revisions
FROM acting_skills();

-- name: contents
SELECT asked.id::text, r.files, r.source, memory ->> 'trust' AS trust, memory -> 'author' AS author
FROM unnest(%(ids)s::text[]::uuid[], %(revisions)s::int[]) asked (id, number),
     LATERAL (SELECT * FROM memories WHERE id = asked.id OFFSET 0) m,
     LATERAL (SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, asked.number) OFFSET 0) r,
     shown(m, r, now()) memory;

-- name: usage
-- Hooks report a skill's use as they report that a rule was sent.
SELECT count(*) OVER () AS total, m.id::text, m.title, m.scope, counted.*
FROM acting_skills() m, LATERAL (
  SELECT coalesce(sum(sent), 0)::bigint AS used, coalesce(jsonb_object_agg(week, sent), '{}') AS weeks
  FROM rule_counts c
  WHERE (c.scope_id, c.memory_id) = (m.scope_id, m.id) AND (%(weeks)s = 0 OR week > week_of(now()) - 7 * %(weeks)s)
) counted
ORDER BY used DESC, m.title, m.id LIMIT %(limit)s;
