-- name: lock_destination
SELECT id AS scope_id, path AS scope, role_in(id)::text AS role FROM scopes, lock_scopes(%(memory_id)s, id)
WHERE id = (SELECT scope_named(%(path)s));

-- name: lock_scope_of
SELECT FROM lock_scopes(%(id)s);

-- name: state
-- A statement of its own after the lock, so that it sees what the last holder committed.
SELECT id, scope_id, scope, status, latest_revision, head_revision, approved_revision, served_revision,
       superseded_by, promoted_to, is_proposed, role_in(scope_id)::text AS role, decides_in(scope_id) AS decides,
       (caller()).read_only, is_pinned
FROM memories WHERE id = %(id)s;

-- name: content
SELECT $content_columns FROM revisions WHERE (scope_id, memory_id, number) = (%(scope_id)s, %(id)s, %(revision)s);

-- name: named
(SELECT scope_named(%(path)s))

-- name: requested
FROM revisions WHERE request_key BETWEEN %(first_key)s::bytea AND %(last_key)s::bytea
  AND author_id = (SELECT principal_id FROM caller())

-- name: twin
-- The memory that this caller made under this request id, or else an active one that now says the same.
SELECT memory_id AS id, request_key $requested AND scope_id = $named AND number = 1
UNION ALL
SELECT id, NULL FROM memories WHERE scope_id = $named AND fingerprint = %(fingerprint)s AND status = 'active'
  AND (kind <> 'task' OR task_state(id) NOT IN ('done', 'failed'))  -- the same job can be asked for again
LIMIT 1

-- name: get_twin
SELECT shown_whole(m, r, now()) AS memory, twin.request_key
FROM ($twin) twin, LATERAL (SELECT * FROM memories WHERE id = twin.id OFFSET 0) m, LATERAL (
  SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
) r;

-- name: rejected_twin
-- Among the latest refusals in the scope and above: the very text, or a rejected memory with nearly its words.
-- An edit is nearly the text that it changes, so a rejected edit counts only word for word.
SELECT r.memory_id::text AS id, v.reason
FROM unnest((SELECT lineage FROM scopes WHERE id = $named)) s (id), LATERAL (
  SELECT * FROM reviews WHERE scope_id = s.id AND state = 'rejected' AND (action = 'approve' OR successor_id IS NOT NULL)
  ORDER BY decided_at DESC LIMIT 300
) v, LATERAL (
  SELECT memory_id, number, body, terms, fingerprint FROM revisions
  WHERE (scope_id, memory_id, number)
        = (v.scope_id, coalesce(v.successor_id, v.memory_id), coalesce(v.successor_revision, v.revision))
    AND (fingerprint = %(fingerprint)s OR files IS NULL
         AND cardinality(terms) BETWEEN cardinality(%(terms)s::bigint[]) / 2 AND cardinality(%(terms)s::bigint[]) * 2 + 20)
  OFFSET 0
) r, LATERAL (SELECT status, approvals, approved_revision FROM memories WHERE id = r.memory_id OFFSET 0) m
WHERE NOT m.approvals ? r.number::text AND (r.fingerprint = %(fingerprint)s OR r.body = %(body)s AND NOT EXISTS (
  -- Or only a label of approved text was refused.
  SELECT FROM revisions WHERE (scope_id, memory_id, number, body) = (v.scope_id, r.memory_id, m.approved_revision, r.body)
) OR m.status = 'rejected' AND r.terms <> '{}' AND (
  SELECT 2 * count(*) >= 0.8 * (cardinality(r.terms) + cardinality(%(terms)s::bigint[]))
  FROM unnest(r.terms) term WHERE term IN (SELECT unnest(%(terms)s::bigint[])) IS TRUE
))
ORDER BY r.body = %(body)s DESC, v.decided_at DESC LIMIT 1;

-- name: requested_revision
SELECT number, request_key $requested AND (scope_id, memory_id) = (%(scope_id)s, %(id)s) AND number > 1;

-- name: is_retry
SELECT FROM revisions
WHERE (scope_id, memory_id, number) = (%(scope_id)s, %(id)s, %(revision)s) AND request_key = %(request_key)s
  AND author_id = (SELECT principal_id FROM caller());

-- name: insert_revision
INSERT INTO revisions (scope_id, memory_id, number, fingerprint, request_key, terms, term_counts, length, $content_columns)
SELECT scope_id, id, %(number)s, %(fingerprint)s, %(request_key)s, %(terms)s::bigint[], %(counts)s::smallint[],
       %(length)s, $content_values
FROM target RETURNING memory_id

-- name: create_unless_twin
-- A reader's attempt adds nothing, so that the refusal can be explained. The policy is what enforces it.
WITH target AS (
  INSERT INTO memories (scope_id) SELECT id FROM $named named (id) WHERE role_in(id) > 'reader' AND NOT EXISTS ($twin)
  RETURNING scope_id, id
) $insert_revision;

-- name: add_revision
WITH target AS (SELECT %(scope_id)s::bigint AS scope_id, %(id)s::uuid AS id) $insert_revision;

-- name: set_status
UPDATE memories SET status = %(status)s, status_reason = %(reason)s, superseded_by = %(superseded_by)s,
                    promoted_to = %(promoted_to)s, ended_by = CASE WHEN %(by_import)s THEN 'import' ELSE '' END
WHERE id = %(id)s RETURNING true;

-- name: withdraw_approval
SELECT withdraw_approval(%(id)s, %(revision)s);

-- name: flag_memory
-- A second run of an anchor check adds nothing, whoever runs it. A trigger joins a principal's flags into one.
INSERT INTO flags (scope_id, memory_id, revision, kind, reason)
SELECT %(scope_id)s, %(id)s, %(revision)s, %(kind)s, %(reason)s
WHERE NOT EXISTS (
  SELECT FROM flags
  WHERE (scope_id, memory_id, revision, kind, reason) = (%(scope_id)s, %(id)s, %(revision)s, %(kind)s, %(reason)s)
    AND NOT is_resolved AND kind = 'anchor'
);

-- name: own_flag_chars
SELECT coalesce(max(length(reason)), 0) FROM flags
WHERE (scope_id, memory_id, revision) = (%(scope_id)s, %(id)s, %(revision)s) AND NOT is_resolved
  AND flagged_by ->> 'name' = (SELECT name FROM caller());

-- name: resolve_flags
UPDATE flags SET is_resolved = true
WHERE scope_id = %(scope_id)s AND memory_id = %(id)s AND NOT is_resolved
  AND (cardinality(%(flag_ids)s::uuid[]) = 0 OR id = ANY (%(flag_ids)s::uuid[]));

-- name: copy_flags
INSERT INTO flags (scope_id, memory_id, revision, kind, reason)
SELECT copy.scope_id, copy.id, copy.served_revision, f.kind, f.reason FROM flags f, memories copy
WHERE (f.scope_id, f.memory_id, f.revision) = (%(scope_id)s, %(id)s, %(revision)s) AND NOT f.is_resolved
  AND copy.id = %(copy_id)s;

-- name: clear_anchor_flags
SELECT FROM clear_anchor_flags(%(id)s, %(revision)s);

-- name: enable_memory
SELECT enable_memory(%(id)s, %(revision)s);

-- name: pin_memory
SELECT pin_memory(%(id)s, %(revision)s, %(pinned)s);

-- name: replacement
-- UNION ends a chain that loops. One that leaves what the caller reads has no replacement for them.
WITH RECURSIVE chain (id, next, status) AS (
  SELECT id, coalesce(superseded_by, promoted_to), status FROM memories WHERE id = %(id)s AND status <> 'active'
  UNION
  SELECT m.* FROM chain, LATERAL (
    SELECT id, coalesce(superseded_by, promoted_to), status FROM memories WHERE id = chain.next OFFSET 0
  ) m
)
SELECT id FROM chain WHERE status = 'active';

-- name: lock_scopes_of
SELECT FROM lock_scopes(%(id)s, (SELECT scope_id FROM memories WHERE id = %(other_id)s));
