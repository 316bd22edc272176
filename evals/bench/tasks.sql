-- name: fill
-- With no triggers, so no search terms or events. In a mixed backlog, three quarters cannot be claimed, and come first.
WITH made AS (
  INSERT INTO memories (scope_id, scope, latest_revision, head_revision, served_revision, kind, title, tags, trust, author, fingerprint)
  SELECT scope_named('bench'), 'bench', 1, 1, 1, 'task', 'Job ' || n, '{}', 'unverified', 'dev', sha256(n::text::bytea)
  FROM generate_series(1, %(count)s) n RETURNING *, CASE WHEN %(is_mixed)s THEN mod(key, 4) ELSE 3 END AS part
), written AS (
  INSERT INTO revisions (scope_id, memory_id, number, title, body, kind, spec, fingerprint, request_key, terms, term_counts,
                         length, author_id, author, via, client, analyzer)
  SELECT scope_id, id, 1, title, title, 'task', jsonb_build_object('priority', part), fingerprint, fingerprint, '{}', '{}',
         1, me.principal_id, me.name, me.channel, me.client, %(analyzer)s
  FROM made, caller() me
)
INSERT INTO tasks (scope_id, memory_id, key, creator_id, own_revisions, revision, is_active, priority, state, is_blocked, assignee_id)
SELECT scope_id, id, key, me.principal_id, '{1}', 1, true, part, CASE part WHEN 0 THEN 'done' ELSE 'open' END, part = 1,
       CASE part WHEN 2 THEN me.principal_id + 1 ELSE 0 END
FROM made, caller() me;

-- name: times_done
SELECT memory_id::text, (SELECT count(*) FROM cairn.task_claims c WHERE (c.scope_id, c.memory_id, c.state) = (t.scope_id, t.memory_id, 'done'))
FROM cairn.tasks t;
