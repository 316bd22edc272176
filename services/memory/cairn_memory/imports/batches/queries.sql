-- OFFSET 0 keeps a lookup by key from becoming a join over a whole scope.

-- name: reviews_of_batch
batch_items i, LATERAL (SELECT * FROM reviews WHERE id = i.review_id OFFSET 0) v WHERE i.batch_id = b.id

-- name: batch
json_build_object(
  'id', b.id, 'scope', (SELECT path FROM scopes WHERE id = b.scope_id), 'sent_by', b.sent_by,
  'repository', b.repository, 'commit', b.commit, 'created_at', utc(b.created_at),
  'states', (SELECT json_object_agg(state, count) FROM (SELECT state, count(*) FROM $reviews_of_batch GROUP BY 1) g)
)

-- name: batch_of_claim
-- The calls of one run, and a run that is started again, make one batch until its review has begun.
SELECT id FROM (
  SELECT * FROM batches
  WHERE scope_id = %(scope_id)s AND sender_id = (SELECT principal_id FROM caller())
    AND created_at > now() - interval '1 hour' AND (repository, commit) = (%(repository)s, %(commit)s)
    AND sent_by ->> 'client' = (SELECT client FROM caller())
  ORDER BY created_at DESC LIMIT 1
) b
WHERE NOT EXISTS (
  SELECT FROM (SELECT review_id FROM batch_items WHERE batch_id = b.id ORDER BY position LIMIT %(first)s) i
  WHERE (SELECT state FROM reviews WHERE id = i.review_id) IN ('approved', 'rejected')
);

-- name: open_batch
INSERT INTO batches (scope_id, repository, commit) VALUES (%(scope_id)s, %(repository)s, %(commit)s) RETURNING id;

-- name: batches_of_reviews
-- Of those that are still open.
SELECT v.id, (SELECT batch_id FROM batch_items WHERE review_id = v.id) AS batch_id
FROM unnest(%(ids)s::uuid[]) WITH ORDINALITY asked (id, place),
     LATERAL (SELECT * FROM reviews WHERE id = asked.id OFFSET 0) v
WHERE v.scope_id = %(scope_id)s AND v.state = 'open' ORDER BY place;

-- name: add_to_batch
INSERT INTO batch_items (scope_id, batch_id, review_id, remark)
SELECT %(scope_id)s, %(id)s, * FROM unnest(%(review_ids)s::uuid[], %(remarks)s::text[]);

-- name: list_batches
WITH waiting AS MATERIALIZED (
  SELECT DISTINCT i.batch_id FROM reviews v, LATERAL (
    SELECT batch_id FROM batch_items WHERE review_id = v.id OFFSET 0
  ) i
  WHERE v.state = 'open' AND v.deciding_scope_id = ANY ((SELECT deciding_scopes())::bigint[])
)
SELECT (SELECT count(*) FROM waiting) AS total, json_agg($batch ORDER BY b.created_at) AS batches FROM (
  SELECT found.* FROM waiting, LATERAL (SELECT * FROM batches WHERE id = batch_id OFFSET 0) found
  ORDER BY created_at LIMIT %(limit)s
) b;

-- name: get_batch
SELECT $batch AS batch, decides_in(b.scope_id) AS can_decide, ARRAY(
  SELECT v.id::text FROM $reviews_of_batch AND v.state = 'open'
  ORDER BY CASE WHEN v.action = 'restore' THEN 2 WHEN v.action <> 'approve' THEN 1 ELSE (
    SELECT CASE WHEN 'convention' IN (m.kind, r.kind) THEN 3 WHEN m.trust = 'approved' THEN 4 ELSE 5 END
    FROM memories m, LATERAL (
      SELECT kind FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, v.revision) OFFSET 0
    ) r WHERE m.id = v.memory_id
  ) END, i.position
  LIMIT %(limit)s OFFSET %(offset)s
) AS open_review_ids
FROM batches b WHERE id = %(id)s;

-- name: asked_reviews
unnest(%(review_ids)s::uuid[]) WITH ORDINALITY asked (id, place),
LATERAL (SELECT * FROM reviews WHERE id = asked.id OFFSET 0) v,
LATERAL (SELECT remark FROM batch_items WHERE review_id = v.id AND batch_id = %(id)s OFFSET 0) i

-- name: review
jsonb_strip_nulls(jsonb_build_object(
  'id', v.id, 'action', v.action, 'revision', v.revision, 'state', v.state, 'memory_id', v.memory_id, 'scope', v.scope,
  'deciding_scope', v.deciding_scope, 'note', v.note, 'requested_by', v.requested_by, 'successor_id', v.successor_id,
  'successor_revision', v.successor_revision, 'decided_by', v.decided_by,
  'title', (SELECT title FROM revisions WHERE (scope_id, memory_id, number) = (v.scope_id, v.memory_id, v.revision))
))

-- name: get_batch_items
-- The item is null past the room.
SELECT place, CASE WHEN before < %(max_bytes)s THEN (
  SELECT jsonb_build_object('review', $review, 'remark', remark, 'successor', (
    SELECT shown(m, r, now()) FROM memories m, LATERAL (
      SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, v.successor_revision) OFFSET 0
    ) r WHERE m.id = v.successor_id
  )) || (
    SELECT jsonb_object_agg(CASE r.number WHEN v.revision THEN 'memory' ELSE 'in_force' END,
                            shown_whole(m, r, now()))
    FROM memories m, LATERAL (
      SELECT * FROM revisions
      WHERE scope_id = m.scope_id AND memory_id = m.id AND number IN (v.revision, m.approved_revision) OFFSET 0
    ) r WHERE m.id = v.memory_id
  ) FROM reviews v WHERE v.id = sized.id
) END AS item
FROM (
  SELECT asked.*, remark, sum(size) OVER (ORDER BY place) - size AS before FROM $asked_reviews, LATERAL (
    SELECT sum(revision_bytes(r)) + octet_length(v.note) + octet_length(remark) + coalesce((
      SELECT octet_length(concat(title, source, tags, anchors)) FROM revisions
      WHERE (scope_id, memory_id, number) = (v.scope_id, v.successor_id, v.successor_revision)
    ), 0) AS size
    FROM memories m, LATERAL (
      SELECT * FROM revisions
      WHERE scope_id = m.scope_id AND memory_id = m.id AND number IN (v.revision, m.approved_revision) OFFSET 0
    ) r WHERE m.id = v.memory_id
  ) s
) sized ORDER BY place;

-- name: lock_batch
SELECT (SELECT path FROM scopes WHERE id = scope_id) AS scope, decides_in(scope_id) AS can_decide,
       set_config('cairn.batch', id::text, true)
FROM batches, lock_scopes(NULL, scope_id) WHERE id = %(id)s;

-- name: decide_batch_item
-- A decision on a supersession is also one on its successor, unless that has been approved for itself.
UPDATE reviews v SET state = %(state)s, reason = %(reason)s, retires_heir = CASE action WHEN 'restore' THEN false END
WHERE id = %(review_id)s AND revision = %(revision)s AND state = 'open'
  AND (SELECT batch_id FROM batch_items WHERE review_id = v.id) = %(id)s
  AND (successor_id IS NULL OR successor_revision = (SELECT approved_revision FROM memories WHERE id = v.successor_id))
RETURNING true;

-- name: get_batch_reviews
SELECT $review || jsonb_build_object('note', opening(v.note, 200)) AS review FROM $asked_reviews ORDER BY place;
