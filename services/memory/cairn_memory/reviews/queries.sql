-- name: review
-- The maintainer who decides a promotion may not read its scope, and gets the title from the snapshot.
SELECT v.id::text, v.action, v.revision, v.state, v.memory_id::text, v.scope, v.deciding_scope, v.note,
       v.requested_by, utc(v.created_at) AS created_at, v.successor_id::text, v.successor_revision, v.reason,
       v.decided_by, utc(v.decided_at) AS decided_at, v.moved_to::text, v.is_owed AS is_waiting, coalesce(
         (SELECT title FROM revisions WHERE (scope_id, memory_id, number) = (v.scope_id, v.memory_id, v.revision)),
         promotion_snapshot(v.id) ->> 'title'
       ) AS title

-- name: get_review
$review FROM reviews v WHERE id = %(id)s;

-- name: reviews_of
-- Of the memory, and those that would make it a successor. Open ones first, then the newest.
-- A request for approval that lapsed counts from then, so that the withdrawal which ended an edit does not hide why.
$review FROM memories m, LATERAL (
  SELECT * FROM reviews WHERE scope_id = m.scope_id AND (memory_id = m.id OR successor_id = m.id)
  ORDER BY state = 'open' AND memory_id = m.id DESC, state = 'open' DESC, is_owed DESC, created_at DESC LIMIT 50
) v
WHERE m.id = %(memory_id)s
ORDER BY v.state = 'open' DESC, v.state = 'open' AND v.action = 'approve' DESC, v.state = 'void' AND v.moved_to IS NOT NULL,
         CASE WHEN v.state = 'void' AND v.action = 'approve' AND v.reason <> '' THEN v.decided_at ELSE v.created_at END DESC;

-- name: list_reviews
WITH named AS MATERIALIZED (SELECT * FROM scopes WHERE %(scope)s <> '' AND id = (SELECT scope_named(%(scope)s))),
waiting AS MATERIALIZED (
  SELECT * FROM reviews WHERE state = 'open' AND scope_id = ANY (ARRAY(
    SELECT s.id FROM scopes s WHERE s.id = ANY ((SELECT readable_scopes())::bigint[]) AND (
      %(scope)s = '' OR EXISTS (SELECT FROM named WHERE named.id = ANY (s.lineage) OR s.id = ANY (named.lineage))
    )
  ))
)
SELECT (SELECT count(*) FROM waiting) AS total, (SELECT coalesce(jsonb_agg(page), '[]') FROM (
  $review FROM (SELECT * FROM waiting ORDER BY created_at, id LIMIT %(limit)s OFFSET %(offset)s) v
) page) AS results;

-- name: open_review
INSERT INTO reviews (scope_id, memory_id, revision, action, note, successor_id, successor_revision, by_import)
VALUES (%(scope_id)s, %(memory_id)s, %(revision)s, %(action)s, %(note)s, %(successor_id)s, %(successor_revision)s,
        %(by_import)s)
RETURNING id;

-- name: lock_review
SELECT FROM lock_review(%(id)s);

-- name: can_decide
SELECT decides_in(deciding_scope_id) FROM reviews WHERE id = %(id)s;

-- name: decide_review
UPDATE reviews SET state = %(state)s, reason = %(reason)s,
                   retires_heir = CASE action WHEN 'restore' THEN %(retires_heir)s::boolean END
WHERE id = %(id)s RETURNING true;

-- name: reviewed_flags
SELECT id::text, revision, kind, reason, flagged_by, utc(created_at) AS created_at FROM reviewed_flags(%(id)s);

-- name: carry_requests
SELECT FROM carry_requests(%(id)s);

-- name: withdraw_request
SELECT withdraw_request(%(id)s);

-- name: join_request
SELECT FROM join_request(%(id)s, %(note)s);

-- name: is_an_imports
SELECT by_import OR EXISTS (SELECT FROM batch_items WHERE review_id = v.id) FROM reviews v WHERE id = %(id)s;

-- name: promotion_snapshot
SELECT promotion_snapshot(%(id)s);
