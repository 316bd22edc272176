-- name: in_reach
FROM unnest((SELECT readable_scopes())) reach (id), LATERAL (
  SELECT * FROM memories WHERE scope_id = reach.id AND kind = 'secret' AND status = 'active' OFFSET 0
) m

-- name: list_secrets
WITH secrets AS MATERIALIZED (SELECT m.id, m.title, m.scope $in_reach)
SELECT (SELECT count(*) FROM secrets) AS total, coalesce(jsonb_agg(
  shown(m, r, now()) || jsonb_strip_nulls(jsonb_build_object('snippet', opening(r.body, 200), 'spec', r.spec))
  ORDER BY m.title, m.scope
), '[]') AS results
FROM (SELECT id FROM secrets ORDER BY title, scope LIMIT %(limit)s OFFSET %(offset)s) page,
     LATERAL (SELECT * FROM memories WHERE id = page.id OFFSET 0) m,
     LATERAL (SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0) r;

-- name: resolve_secrets
SELECT resolve_secrets(%(path)s, %(names)s::text[]) AS memory;

-- name: find_namesakes
SELECT m.id::text, m.title AS name, m.scope, acts(m),
       CASE WHEN %(path)s::text <> '' THEN m.scope_id = scope_named(%(path)s) ELSE false END AS is_here
$in_reach WHERE lower(m.title) = ANY (%(names)s::text[]) ORDER BY m.scope;
