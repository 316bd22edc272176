-- name: confirm_memory
SELECT confirm_memory(%(id)s, %(revision)s);

-- name: record_use
SELECT FROM record_use(%(ids)s::uuid[], %(times)s::int[]);

-- name: listening
SELECT s.id, s.path FROM scopes s JOIN listening_scopes l ON l.scope_id = s.id
WHERE s.path = ANY (%(paths)s::text[]) AND s.owner_id IS NULL;

-- name: record_question
SELECT FROM record_question(%(scope_id)s, %(key)s, %(text)s);

-- name: expire_questions
SELECT FROM expire_questions();

-- name: listen_to_questions
SELECT listen_to_questions(scope_named(%(scope)s), %(wanted)s);

-- name: get_inbox
WITH kept AS MATERIALIZED (
  SELECT id, path FROM scopes WHERE id = ANY ((SELECT deciding_scopes())::bigint[])
    AND (%(scope)s = '' OR starts_with(path || '/', %(scope)s || '/'))
), used AS MATERIALIZED (
  SELECT m.id, m.created_at, coalesce(u.served, 0) AS served, u.last_used_at, idle, confirmed, CASE
    WHEN m.trust = 'approved' THEN CASE WHEN idle >= %(idle_days)s THEN 'idle' END
    WHEN idle >= %(junk_days)s THEN 'junk' ELSE 'unreviewed' END AS list
  FROM memories m LEFT JOIN uses u ON (u.scope_id, u.memory_id) = (m.scope_id, m.id), LATERAL (
    -- Any writer can touch an approved memory, so its clock runs from the approval.
    SELECT idle_days(m.scope_id, m.id, coalesce(
             (m.approvals -> m.approved_revision::text ->> 'approved_at')::timestamptz, m.updated_at)),
           (SELECT count(*) FROM confirmations c
            WHERE (c.scope_id, c.memory_id, c.revision) = (m.scope_id, m.id, m.served_revision)) OFFSET 0
  ) signals (idle, confirmed)
  WHERE m.scope_id = ANY (ARRAY(SELECT id FROM kept)) AND m.status = 'active' AND NOT m.is_proposed
    AND NOT EXISTS (SELECT FROM reviews v WHERE (v.scope_id, v.memory_id, v.state) = (m.scope_id, m.id, 'open'))
), ranked AS MATERIALIZED (
  SELECT *, row_number() OVER (
    PARTITION BY list ORDER BY CASE list WHEN 'unreviewed' THEN served + %(confirmation_worth)s * confirmed ELSE idle END DESC,
                               created_at DESC
  ) AS place FROM used WHERE list IS NOT NULL
)
SELECT (SELECT json_object_agg(list, count) FROM (SELECT list, count(*) FROM ranked GROUP BY list) g) AS totals,
       (SELECT json_object_agg(list, items) FROM (
          SELECT list, jsonb_agg(jsonb_build_object(
            'memory', shown(m, r, now()) || jsonb_build_object('snippet', opening(r.body, 200), 'confirmed', confirmed),
            'served', served, 'last_used_at', utc(last_used_at), 'idle_days', idle
          ) ORDER BY place) AS items
          FROM ranked, LATERAL (SELECT * FROM memories WHERE id = ranked.id OFFSET 0) m, LATERAL (
            SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
          ) r
          WHERE place <= %(limit)s GROUP BY list
        ) g) AS lists,
       (SELECT json_agg(q) FROM (
          SELECT path AS scope, text, times, asked_on FROM questions JOIN kept ON kept.id = scope_id
          ORDER BY times DESC, asked_on DESC LIMIT %(limit)s
        ) q) AS questions,
       ARRAY(SELECT path FROM kept JOIN listening_scopes ON scope_id = id ORDER BY path) AS listening_scopes,
       (now() AT TIME ZONE 'UTC')::date - oldest_question_day() + 1 AS question_days;
