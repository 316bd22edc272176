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

-- name: leave_out
INSERT INTO left_out_reviews (scope_id, review_id)
SELECT v.scope_id, v.id FROM unnest(%(review_ids)s::uuid[]) asked (id),
     LATERAL (SELECT * FROM reviews WHERE id = asked.id OFFSET 0) v
WHERE v.state IN ('open', 'void') AND v.scope_id = ANY ((SELECT deciding_scopes())::bigint[])
ON CONFLICT DO NOTHING;

-- name: list_doubts
-- For each review, the latest rejection, the latest leaving out, and a few approved texts that it may contradict.
WITH asked AS MATERIALIZED (
  SELECT v.id, v.scope_id, v.memory_id, v.revision, v.action, m.approved_revision, r.terms
  FROM unnest(%(review_ids)s::uuid[]) named (id), LATERAL (SELECT * FROM reviews WHERE id = named.id OFFSET 0) v,
       LATERAL (SELECT approved_revision FROM memories WHERE id = v.memory_id OFFSET 0) m, LATERAL (
         SELECT terms FROM revisions WHERE (scope_id, memory_id, number) = (v.scope_id, v.memory_id, v.revision) OFFSET 0
       ) r
), turned_down AS MATERIALIZED (
  -- A moved file or a renamed section may be a new memory, so the scope's latest are also compared by their words.
  SELECT e.*, r.terms FROM (SELECT DISTINCT scope_id FROM asked) s, LATERAL (
    (SELECT id FROM reviews WHERE scope_id = s.scope_id AND state = 'rejected' ORDER BY decided_at DESC LIMIT 200)
    UNION
    (SELECT review_id FROM left_out_reviews WHERE scope_id = s.scope_id ORDER BY created_at DESC LIMIT 200)
  ) latest, LATERAL (SELECT * FROM reviews WHERE id = latest.id AND action = 'approve' OFFSET 0) e, LATERAL (
    SELECT terms FROM revisions WHERE (scope_id, memory_id, number) = (e.scope_id, e.memory_id, e.revision) OFFSET 0
  ) r
  WHERE e.revision > coalesce((SELECT approved_revision FROM memories WHERE id = e.memory_id), 0)
), earlier AS (
  -- An approval settles whatever was doubted before it.
  SELECT a.id AS review_id, true AS is_own, e.id FROM asked a,
       LATERAL (SELECT * FROM reviews WHERE (scope_id, memory_id) = (a.scope_id, a.memory_id) OFFSET 0) e
  WHERE e.id = a.id OR (a.action, e.action) = ('approve', 'approve') AND e.revision > coalesce(a.approved_revision, 0)
  UNION ALL
  SELECT a.id, false, e.id FROM asked a JOIN turned_down e USING (scope_id)
  WHERE a.action = 'approve' AND a.approved_revision IS NULL AND e.memory_id <> a.memory_id AND CASE
    WHEN cardinality(a.terms) * 3 BETWEEN cardinality(e.terms) * 2 AND cardinality(e.terms) * 5
         AND a.terms[1:12] && e.terms[1:12]
    THEN 2.5 * (SELECT count(*) FROM (SELECT unnest(a.terms) INTERSECT SELECT unnest(e.terms)) shared)
         >= cardinality(a.terms) + cardinality(e.terms)
  END
), doubts AS (
  (SELECT DISTINCT ON (review_id, e.state = 'rejected')
          review_id, CASE e.state WHEN 'rejected' THEN 'rejected' ELSE 'left_out' END AS kind,
          e.scope_id, e.memory_id, e.revision, e.reason, NULL::int[] AS span
   FROM earlier, LATERAL (SELECT * FROM reviews WHERE id = earlier.id OFFSET 0) e
   WHERE e.state = 'rejected' OR EXISTS (SELECT FROM left_out_reviews o WHERE o.review_id = e.id OFFSET 0)
   ORDER BY review_id, e.state = 'rejected', is_own DESC, e.created_at DESC)
  UNION ALL
  SELECT a.id, 'contradicts', other.scope_id, other.id, other.revision, '', other.span FROM asked a, LATERAL (
    SELECT * FROM (
      SELECT other_scope_id, other_id, other_revision, other_span, type, state FROM links
      WHERE memory_id = a.memory_id AND other_scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND revision = a.revision
      UNION ALL
      SELECT scope_id, memory_id, revision, span, type, state FROM links
      WHERE other_id = a.memory_id AND scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND other_revision = a.revision
    ) l (scope_id, id, revision, span, type, state)
    WHERE type = 'contradicts' AND state IN ('suspected', 'reported', 'confirmed')
      AND (SELECT status = 'active' AND approved_revision = l.revision FROM memories WHERE id = l.id)
    LIMIT 3
  ) other WHERE a.action IN ('approve', 'restore')
)
SELECT review_id::text, kind, d.memory_id::text, revision, opening(r.title, 100) AS title,
       CASE kind WHEN 'rejected' THEN opening(reason, 300) END AS reason,
       substr(r.body, span[1] + 1, least(greatest(span[2] - span[1], 0), 300)) AS sentence
FROM doubts d, LATERAL (
  SELECT title, body FROM revisions WHERE (scope_id, memory_id, number) = (d.scope_id, d.memory_id, d.revision) OFFSET 0
) r
ORDER BY kind DESC;
