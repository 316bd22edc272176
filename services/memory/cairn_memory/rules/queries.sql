-- name: reach
ANY ((SELECT readable_scopes())::bigint[])

-- name: rules
-- Only the approved revision in force acts, or one's own personal one, so no token can change what another is given.
-- A memory serves its approved revision where it has one.
WITH acting AS MATERIALIZED (
  SELECT scope_id, memory_id, number FROM revisions WHERE scope_id = $reach AND triggers IS NOT NULL
  UNION
  SELECT scope_id, memory_id, number FROM revisions WHERE scope_id = $reach AND anchors <> '{}'
), rules AS MATERIALIZED (
  SELECT id, scope_id, served_revision, created_at, is_pinned, flags -> served_revision::text AS flags,
         review_by < (now() AT TIME ZONE 'UTC')::date AS is_overdue
  FROM (
    SELECT * FROM memories WHERE scope_id = $reach AND status = 'active' AND trust = 'approved'
    UNION ALL
    SELECT * FROM memories
    WHERE scope_id = (SELECT home_id FROM caller() WHERE kind = 'user') AND scope = 'personal' AND status = 'active'
      AND NOT is_suspended
  ) m
  WHERE kind IN ('convention', 'lesson') OR kind IN ('fact', 'decision', 'context')
    AND (is_pinned OR (id, served_revision) IN (SELECT memory_id, number FROM acting))
)

-- name: served
LATERAL (SELECT * FROM memories WHERE id = rule.id OFFSET 0) m,
LATERAL (SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0) r

-- name: list_rules
-- One statement, so the version and the page agree. Only the bodies that fit are read.
$rules, summary AS MATERIALIZED (
  SELECT left(encode(sha256(convert_to(coalesce(
    string_agg((id, served_revision, is_pinned, flags, is_overdue)::text, '' ORDER BY id), ''
  ), 'UTF8')), 'hex'), 32) AS version
  FROM rules
), later AS MATERIALIZED (
  SELECT id, created_at FROM rules
  WHERE %(known)s <> (SELECT version FROM summary)
    AND (%(after_id)s::uuid IS NULL OR (created_at, id) > (%(after_time)s::timestamptz, %(after_id)s::uuid))
), page AS MATERIALIZED (
  SELECT * FROM (
    SELECT rule.*, sum(size) OVER (ORDER BY rule.created_at, rule.id) - size AS before
    FROM (SELECT * FROM later ORDER BY created_at, id LIMIT %(limit)s) rule, $served, revision_bytes(r) size
  ) sized WHERE before < %(max_bytes)s
)
SELECT version, (SELECT count(*) FROM later) > (SELECT count(*) FROM page) AS has_more,
       (SELECT coalesce(jsonb_agg(shown_whole(m, r, now()) ORDER BY rule.created_at, rule.id), '[]')
        FROM page rule, $served) AS results
FROM summary;

-- name: add_rule_counts
SELECT FROM add_rule_counts(%(counts)s::jsonb, %(request_id)s);

-- name: expire_rule_counts
SELECT FROM expire_rule_counts();

-- name: get_rule_usage
$rules
SELECT count(*) OVER () AS total, m.id::text, m.title, m.scope, m.kind, length(r.body) AS chars, counted.*,
       ARRAY(SELECT DISTINCT trigger ->> 'action' FROM jsonb_array_elements(r.triggers) trigger) AS actions,
       utc(greatest(
         rules_counted_since(), r.created_at, (m.approvals -> r.number::text ->> 'approved_at')::timestamptz
       )) AS counted_since
FROM rules rule, $served, LATERAL (
  SELECT coalesce(sum(sent), 0)::bigint AS sent, coalesce(sum(fired), 0)::bigint AS fired,
         greatest(sum(heeded), 0)::bigint AS heeded, coalesce(sum(overridden), 0)::bigint AS overridden,
         jsonb_agg(to_jsonb(c) - '{scope_id,memory_id}'::text[] || jsonb_build_object('heeded', greatest(heeded, 0))
                   ORDER BY week) FILTER (WHERE %(weeks)s > 0) AS weeks
  FROM rule_counts c
  WHERE (c.scope_id, c.memory_id) = (m.scope_id, m.id) AND (%(weeks)s = 0 OR week > week_of(now()) - 7 * %(weeks)s)
) counted
ORDER BY fired DESC, sent DESC, m.created_at, m.id LIMIT %(limit)s;
