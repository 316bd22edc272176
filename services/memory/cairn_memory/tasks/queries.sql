-- name: claim_task
SELECT claim_task(%(id)s::uuid, %(min_trust)s::text::trust, %(lease)s, %(request_id)s);

-- name: report_task
SELECT report_task(%(claim)s, %(state)s, %(note)s, %(exit_status)s::int, %(request_id)s);

-- name: reopen_task
SELECT FROM reopen_task(%(id)s, %(note)s);

-- name: import_task_outcome
SELECT FROM import_task_outcome(%(id)s, %(state)s, %(notes)s::text::jsonb);

-- name: accept_task
SELECT FROM accept_task(%(id)s, %(revision)s);

-- name: requested_run
SELECT requested_run(%(request_id)s);

-- name: due_schedules
SELECT * FROM due_schedules(%(scope)s);

-- name: begin_run
SELECT begin_run(%(id)s, %(revision)s, %(latest)s::timestamptz, %(following)s::timestamptz, %(lease)s, %(request_id)s);

-- name: take_refusals
SELECT id::text, reason FROM take_refusals();

-- name: me
(SELECT principal_id FROM caller())

-- name: served
LATERAL (SELECT * FROM memories WHERE id = t.memory_id OFFSET 0) m,
LATERAL (SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0) r

-- name: claims
FROM task_claims c WHERE (c.scope_id, c.memory_id) = (t.scope_id, t.memory_id) ORDER BY started_at DESC

-- name: card
jsonb_strip_nulls(jsonb_build_object(
  'task', shown(m, r, now()) || jsonb_build_object('spec', readable_spec(r.scope_id, r.spec)),
  'claim', CASE WHEN state_of(t) = 'claimed' OR t.schedule IS NOT NULL THEN (SELECT shown_claim(c, $me) $claims LIMIT 1) END,
  'is_overdue', t.due < now() AND t.state IN ('open', 'claimed') AND t.is_active
)) || CASE WHEN t.schedule IS NULL THEN '{}' ELSE schedule_standing(t.memory_id) END

-- name: get_task
SELECT shown_notes(t) || jsonb_build_object(
  'card', $card,
  'claims', ARRAY(SELECT shown_claim(c, $me) $claims LIMIT %(most_claims)s),
  'dependencies', ARRAY(
    SELECT shown(m, r, now()) FROM (SELECT jsonb_array_elements_text(r.spec -> 'depends_on')::uuid) t (memory_id), $served
  )
) AS task, t.schedule, nullif(t.last_occurrence, '-infinity') AS last_occurrence, now() AS moment
FROM tasks t, $served WHERE t.memory_id = %(id)s;

-- name: list_tasks
-- One statement, so the page and the counts agree. It cuts the page before it joins.
WITH matching AS MATERIALIZED (
  SELECT memory_id, state_of(t) AS state, priority, due, key, CASE WHEN state IN ('done', 'failed') THEN changed_at END AS ended_at
  FROM tasks t
  WHERE is_active AND scope_id = ANY ((
    SELECT CASE WHEN %(only_named_scope)s THEN ARRAY[nullif(current_setting('cairn.within'), '')::bigint] ELSE readable_scopes() END
  )::bigint[]) AND (NOT %(mine)s OR assignee_id = $me OR assignee_id = 0 AND creator_id = $me
                    OR state_of(t) IN ('claimed', 'done', 'failed') AND (SELECT holder_id $claims LIMIT 1) = $me)
), page AS (
  SELECT memory_id, rank, place FROM unnest(%(states)s::text[]) WITH ORDINALITY wanted (state, rank), LATERAL (
    SELECT memory_id, row_number() OVER () AS place FROM (
      SELECT memory_id FROM matching WHERE state = wanted.state
      ORDER BY ended_at DESC, priority, due, key LIMIT %(limit)s::bigint + %(offset)s
    ) first
  ) placed
  ORDER BY rank, place LIMIT CASE WHEN NOT %(limit_each_state)s THEN %(limit)s::bigint END OFFSET %(offset)s
)
SELECT ARRAY(
         SELECT $card FROM page, LATERAL (SELECT * FROM tasks WHERE memory_id = page.memory_id OFFSET 0) t, $served
         ORDER BY rank, place
       ) AS results,
       (SELECT coalesce(jsonb_object_agg(state, count), '{}') FROM (SELECT state, count(*) FROM matching GROUP BY state) c) AS counts;

-- name: brief_tasks
-- A brief is read as settled, so only an approved title or the caller's own is given.
WITH found AS MATERIALIZED (
  SELECT 1 AS part, t.* FROM tasks t
  WHERE scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND state = 'claimed' AND state_of(t) = 'claimed'
    AND (SELECT holder_id FROM task_claims WHERE id = t.claim_id) = $me
  UNION ALL
  (SELECT 2, t.* FROM tasks t
   WHERE assignee_id = $me AND assignee_id <> 0 AND is_active AND state IN ('open', 'claimed')
     AND schedule IS NULL AND state_of(t) <> 'claimed' LIMIT %(most)s)
  UNION ALL
  SELECT 3, t.* FROM tasks_for_anyone(%(most)s) t
)
SELECT t.memory_id::text AS id, t.trust::text, t.part = 2 AS is_assigned,
       CASE WHEN t.part = 1 THEN 'claimed' WHEN t.is_blocked THEN 'waiting' ELSE 'ready' END AS task_state,
       CASE WHEN t.part = 1 THEN t.claim_id::text END AS claim, CASE WHEN t.part = 1 THEN utc(t.expires_at) END AS expires_at,
       (SELECT opening(title, 80) FROM memories m WHERE id = t.memory_id
          AND (m.trust = 'approved' OR m.author = (SELECT name FROM caller()) AND NOT (m.has_coauthors OR m.is_suspended))) AS title
FROM found t ORDER BY part, is_blocked, priority, due, key LIMIT %(most)s;
