-- name: lock_models
SELECT FROM pg_advisory_xact_lock(hashtext('cairn models'));

-- name: drop_models
-- Their vectors go with them.
WITH dropped AS (
  DELETE FROM models WHERE spec <> %(kept)s AND (%(active_too)s OR NOT is_active) RETURNING embedding_consumer(id) AS consumer
), forgotten AS (DELETE FROM cursors WHERE consumer IN (SELECT consumer FROM dropped))
DELETE FROM dead_letters WHERE consumer IN (SELECT consumer FROM dropped);

-- name: add_model
INSERT INTO models (spec, is_active) SELECT %(spec)s, NOT EXISTS (SELECT FROM models WHERE is_active)
WHERE NOT EXISTS (SELECT FROM models WHERE spec = %(spec)s);

-- name: activate_model
UPDATE models SET is_active = true WHERE spec = %(spec)s;

-- name: list_models
SELECT id, spec, is_active FROM models ORDER BY is_active DESC, id;

-- name: has_vectors
SELECT EXISTS (SELECT FROM vectors WHERE model_id = %(model_id)s);

-- name: lagging
SELECT c.scope_id, c.last_event, coalesce(k.seq, 0) AS done
FROM scope_counters c LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = embedding_consumer(%(model_id)s::int)
WHERE c.last_event > coalesce(k.seq, 0);

-- name: next_events
-- With the served text of each memory that lacks vectors. Most events change no text, and get none.
SELECT e.seq, e.memory_id, r.number AS revision, r.title, r.body
FROM (
  SELECT * FROM events WHERE scope_id = %(scope_id)s AND seq > coalesce(
    (SELECT seq FROM cursors WHERE consumer = embedding_consumer(%(model_id)s::int) AND scope_id = %(scope_id)s), 0
  ) ORDER BY seq LIMIT %(limit)s
) e LEFT JOIN LATERAL (
  SELECT r.* FROM (SELECT * FROM memories WHERE id = e.memory_id OFFSET 0) m, LATERAL (
    SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
  ) r
  WHERE NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = %(model_id)s::int OFFSET 0) OFFSET 0
) r ON true
ORDER BY e.seq;

-- name: store_vectors
SELECT FROM store_vectors(%(model_id)s::int, %(memory_id)s, %(revision)s::int, %(embeddings)s::text[]::halfvec[]);

-- name: add_dead_letter
INSERT INTO dead_letters (consumer, scope_id, seq, memory_id, error)
SELECT embedding_consumer(%(model_id)s::int), scope_id, %(seq)s, id, %(error)s FROM memories WHERE id = %(memory_id)s
ON CONFLICT (memory_id, consumer) DO UPDATE SET error = excluded.error, at = now();

-- name: advance_cursor
-- Only from where this batch began: a replay may have rewound the cursor, or another replica moved it.
INSERT INTO cursors AS k SELECT embedding_consumer(%(model_id)s::int), scope_id, %(to_seq)s FROM scope_counters
WHERE scope_id = %(scope_id)s
ON CONFLICT (consumer, scope_id) DO UPDATE SET seq = excluded.seq WHERE k.seq >= %(from_seq)s AND k.seq < excluded.seq;
