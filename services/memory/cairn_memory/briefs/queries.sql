-- name: served
SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision)

-- name: candidates
-- Every possible rule, whatever has an anchor if there are paths, and the first of the rest: what mentions the
-- paths, then rules before background, the nearer scope, and the later approval. No token can change that order.
WITH approved AS MATERIALIZED (
  SELECT m.id, m.is_pinned OR m.kind = 'convention' OR fit.has_anchors IS TRUE AS is_wanted, row_number() OVER (
    ORDER BY fit.mentions DESC, array_position(ARRAY['convention', 'decision', 'lesson', 'fact', 'context'], m.kind),
             cardinality(string_to_array(m.scope, '/')) DESC,
             m.approvals -> m.approved_revision::text ->> 'approved_at' DESC
  ) AS place
  FROM memories m LEFT JOIN LATERAL (
    SELECT r.anchors <> '{}' AS has_anchors,
           (SELECT count(*) FROM unnest(%(terms)s::bigint[]) term WHERE term = ANY (r.terms)) AS mentions
    FROM ($served AND %(has_paths)s OFFSET 0) r
  ) fit ON true
  WHERE m.scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND m.status = 'active' AND m.trust = 'approved'
    AND m.kind = ANY (%(kinds)s::text[]) AND m.id::text NOT IN (SELECT unnest(%(seen)s::text[]))
)
SELECT (SELECT count(*) FROM approved) AS total, m.id, m.key, m.kind, m.is_pinned AS pinned, m.tags, r.anchors,
       coalesce(jsonb_array_length(r.triggers), 0) AS triggers, r.source, m.scope,
       octet_length(r.title) + octet_length(r.body) AS text_bytes,
       octet_length(concat(lean #>> '{author,name}', lean ->> 'approved_by')) AS names_bytes,
       coalesce(length(lean::text), 1000000) AS json_chars
FROM approved, LATERAL (SELECT * FROM memories WHERE id = approved.id OFFSET 0) m, LATERAL ($served OFFSET 0) r,
     LATERAL (
       SELECT CASE WHEN (m.is_pinned OR m.kind = 'convention') AND octet_length(r.body) <= 90000 THEN (
         SELECT jsonb_object_agg(key, value)
         FROM jsonb_each(shown(m, r, now()) || jsonb_build_object('body', r.body))
         WHERE key = ANY (%(rule_fields)s::text[]) OR key = 'anchors' AND value <> '[]'
       ) END OFFSET 0
     ) measured (lean)
WHERE is_wanted OR place <= %(limit)s ORDER BY place;

-- name: get_approved
-- The test again, because a memory may have changed since it was chosen.
SELECT shown(m, r, now()) || jsonb_strip_nulls(jsonb_build_object(
  'snippet', opening(r.body, 400), 'body', CASE WHEN m.id = ANY (%(whole)s::uuid[]) THEN r.body END
)) AS memory
FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY wanted (id, place),
     LATERAL (SELECT * FROM memories WHERE id = wanted.id OFFSET 0) m, LATERAL ($served OFFSET 0) r
WHERE m.status = 'active' AND m.trust = 'approved' ORDER BY place;

-- name: news
-- It goes to a session unasked, so a title is the caller's own or approved, and a reason a maintainer's or Cairn's.
WITH me AS MATERIALIZED (SELECT name, principal_id FROM caller()), ended AS MATERIALIZED (
  SELECT DISTINCT ON (scope_id, coalesce(successor_id, memory_id)) * FROM reviews v
  WHERE scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND state <> 'open'
    AND decided_at > now() - make_interval(days => %(days)s)
    AND (SELECT name FROM me) = ANY (askers || (requested_by ->> 'name'))
    AND (state <> 'void' OR reason <> '')
    -- An import's approvals would crowd out all else, and show in the brief itself.
    AND NOT (state = 'approved' AND EXISTS (SELECT FROM batch_items WHERE review_id = v.id))
  ORDER BY scope_id, coalesce(successor_id, memory_id), decided_at DESC
)
SELECT (SELECT count(*) FROM ended) AS total, v.id::text, coalesce(v.successor_id, v.memory_id)::text AS memory_id,
       v.action, v.state, opening(v.reason, 400) AS reason, v.decided_by, utc(v.decided_at) AS decided_at, (
         SELECT r.title FROM memories m JOIN revisions r ON (r.scope_id, r.memory_id) = (m.scope_id, m.id)
         WHERE m.id = coalesce(v.successor_id, v.memory_id)
           AND (r.number = m.approved_revision OR r.author_id = (SELECT principal_id FROM me) AND NOT m.is_suspended AND NOT EXISTS (
             SELECT FROM revisions earlier  -- an edit keeps the title that another wrote
             WHERE (scope_id, memory_id) = (m.scope_id, m.id) AND number < r.number AND author_id <> r.author_id
               AND NOT m.approvals ? number::text
           ))
         ORDER BY r.number DESC LIMIT 1
       ) AS title
FROM (SELECT * FROM ended ORDER BY state = 'approved', decided_at DESC LIMIT %(limit)s) v
ORDER BY state = 'approved', v.decided_at DESC;
