-- name: signals
SELECT signals(%(ids)s::uuid[]);

-- name: surroundings
-- All that is known about one revision beside its text.
WITH found AS MATERIALIZED (SELECT * FROM links_from(%(id)s, %(revision)s, (SELECT readable_scopes())))
SELECT signals(ARRAY[m.id]) AS signals, coalesce(u.served, 0) AS served, utc(u.last_used_at) AS last_used_at,
       greatest((SELECT count(*) FROM found) - %(limit)s, 0) AS links_omitted,
       (SELECT coalesce(jsonb_agg(to_jsonb(l) - 'created_at'), '[]') FROM (
          SELECT * FROM found ORDER BY trust = 'approved' DESC, state = 'confirmed' DESC, type, created_at LIMIT %(limit)s
        ) l) AS links
FROM memories m LEFT JOIN uses u ON (u.scope_id, u.memory_id) = (m.scope_id, m.id) WHERE m.id = %(id)s;

-- name: record_references
SELECT FROM record_references(%(id)s, %(revision)s, %(targets)s::uuid[]);

-- name: report_conflict
SELECT report_conflict(%(type)s, %(id)s, %(revision)s, %(other_id)s);
