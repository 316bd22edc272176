-- name: lock_models
SELECT FROM pg_advisory_xact_lock(hashtext('cairn models'));

-- name: drop_models
-- Their vectors go with them.
WITH dropped AS (
  DELETE FROM models WHERE spec <> %(kept)s AND (%(active_too)s OR NOT is_active) RETURNING embedding_consumer(id) AS consumer
), forgotten AS (DELETE FROM cursors WHERE regexp_replace(consumer, ':short$', '') IN (SELECT consumer FROM dropped))
DELETE FROM dead_letters WHERE consumer IN (SELECT consumer FROM dropped);

-- name: add_model
INSERT INTO models (spec, is_active) SELECT %(spec)s, NOT EXISTS (SELECT FROM models WHERE is_active)
WHERE NOT EXISTS (SELECT FROM models WHERE spec = %(spec)s);

-- name: activate_model
UPDATE models SET is_active = true WHERE spec = %(spec)s;

-- name: list_models
SELECT id, spec, is_active FROM models ORDER BY is_active DESC, id;

-- name: set_spec
UPDATE models SET spec = %(spec)s
WHERE id = %(model_id)s AND spec = %(old)s AND NOT EXISTS (SELECT FROM models WHERE spec = %(spec)s);

-- name: background
SELECT background FROM models WHERE id = %(model_id)s;

-- name: set_background
UPDATE models SET background = %(background)s WHERE id = %(model_id)s;

-- name: has_vectors
SELECT EXISTS (SELECT FROM vectors WHERE model_id = %(model_id)s);

-- name: lagging
SELECT c.scope_id, c.last_event, coalesce(k.seq, 0) AS done
FROM scope_counters c LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = embedding_consumer(%(model_id)s::int)
WHERE c.last_event > coalesce(k.seq, 0);

-- name: unembedded
-- The served text of each of these memories that lacks vectors. Most events change no text, and get none.
SELECT e.seq, e.memory_id, r.number AS revision, r.title,
       CASE WHEN octet_length(r.body) > %(max_bytes)s::int THEN NULL ELSE r.body END AS body,
       EXISTS (SELECT FROM uncut WHERE memory_key = m.key AND NOT has_passages) AS is_uncut
FROM unnest(%(seqs)s::bigint[], %(memory_ids)s::uuid[]) e (seq, memory_id),
LATERAL (SELECT * FROM memories WHERE id = e.memory_id OFFSET 0) m, LATERAL (
  SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
) r
WHERE NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = %(model_id)s::int OFFSET 0);

-- name: store_vectors
SELECT FROM store_vectors(%(model_id)s::int, %(memory_id)s, %(revision)s::int, %(embeddings)s::text[]::halfvec[]);

-- name: store_passages
SELECT FROM store_passages(
  %(memory_id)s, %(revision)s::int, %(sections)s::text[], %(texts)s::text[], %(terms)s::bigint[], %(places)s::bytea[]
);

-- name: store_passage_vectors
SELECT FROM store_passage_vectors(
  %(model_id)s::int, %(memory_id)s, %(revision)s::int, %(embeddings)s::text[]::halfvec[], %(numbers)s::smallint[]
);

-- name: claim_uncut
WITH claimed AS (
  UPDATE uncut SET attempts = attempts + 1, due = now() + least(30 * 2 ^ least(attempts, 7), 3600) * interval '1 s'
  WHERE memory_key = ANY (ARRAY(
    SELECT memory_key FROM uncut WHERE due <= now() AND (%(can_embed)s OR NOT has_passages)
    ORDER BY due LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED
  )) RETURNING memory_key, has_passages
)
SELECT m.id AS memory_id, r.number AS revision, r.title, r.body, NOT has_passages AS is_uncut,
       ARRAY(SELECT DISTINCT model_id FROM vectors WHERE memory_key = m.key AND passage IS NULL) AS stale
FROM claimed, LATERAL (SELECT * FROM memories WHERE key = claimed.memory_key OFFSET 0) m, LATERAL (
  SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
) r;

-- name: release_uncut
UPDATE uncut SET attempts = 0, due = now() WHERE memory_key = (SELECT key FROM memories WHERE id = %(memory_id)s);
