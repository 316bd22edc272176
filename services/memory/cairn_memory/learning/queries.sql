-- name: set_evidence
SELECT set_evidence(id, %(links)s::text[], %(quotes)s::jsonb, %(pulls)s) AS is_allowed FROM memories WHERE id = %(id)s;

-- name: get_evidence
SELECT links, shown AS quotes, pulls, sender, utc(sent_at) AS sent_at
FROM memories m JOIN evidence e ON (e.scope_id, e.memory_id) = (m.scope_id, m.id), quotes_of(m.scope_id, m.id) shown
WHERE m.id = %(id)s AND shown IS NOT NULL;

-- name: list_proposals
-- A rule that was replaced or promoted lives on in another memory, which its evidence then speaks for.
SELECT m.id::text AS cursor, coalesce(m.promoted_to, m.superseded_by, m.id)::text AS id,
       CASE WHEN m.status IN ('rejected', 'retired') THEN m.status
            WHEN m.trust = 'approved' THEN 'approved' ELSE 'proposed' END AS state,
       coalesce(e.links, ARRAY[r.source]) AS links, utc(coalesce(e.sent_at, r.created_at)) AS at
FROM memories m
CROSS JOIN LATERAL (
  SELECT source, created_at FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
) r
LEFT JOIN LATERAL (SELECT links, sent_at FROM evidence WHERE (scope_id, memory_id) = (m.scope_id, m.id) OFFSET 0) e ON true
WHERE m.scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND m.kind IN ('convention', 'decision', 'lesson')
  AND (e.links IS NOT NULL OR r.source ~ '#(discussion_r|note_)[0-9]+$')
  AND (%(after)s::uuid IS NULL OR m.id > %(after)s::uuid)
ORDER BY m.id LIMIT %(limit)s;

-- name: set_repeats
SELECT FROM set_repeats(%(repeats)s::jsonb);

-- name: list_repeats
SELECT m.id::text, sum(comments) AS comments, coalesce(sum(comments) FILTER (
         WHERE day > ((m.approvals -> m.approved_revision::text ->> 'approved_at')::timestamptz AT TIME ZONE 'UTC')::date
       ), 0) AS since_approved
FROM rule_repeats c JOIN memories m ON (m.scope_id, m.id) = (c.scope_id, c.memory_id)
WHERE c.scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND m.status = 'active' GROUP BY m.id;
