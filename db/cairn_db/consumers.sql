-- name: lagging
SELECT c.scope_id, reach.seq
FROM scope_counters c
LEFT JOIN cursors own ON own.scope_id = c.scope_id AND own.consumer = %(name)s
LEFT JOIN cursors rear ON rear.scope_id = c.scope_id AND rear.consumer = %(ahead_of)s
LEFT JOIN cursors front ON front.scope_id = c.scope_id AND front.consumer = %(behind)s,
LATERAL (SELECT CASE WHEN %(behind)s = '' THEN c.last_event ELSE coalesce(front.seq, 0) END AS seq) reach
WHERE reach.seq > greatest(own.seq, rear.seq, 0)
UNION
SELECT scope_id, seq FROM dead_letters WHERE consumer = %(name)s AND is_replayed;

-- name: next_events
-- A deleted scope's events outlast its counters, and are nobody's work.
(
  SELECT e.scope_id, e.seq, e.type, e.memory_id, e.revision, e.at, true AS is_replayed
  FROM dead_letters d JOIN events e USING (scope_id, seq)
  WHERE d.consumer = %(name)s AND d.scope_id = %(scope_id)s AND d.is_replayed ORDER BY e.seq LIMIT %(limit)s
) UNION ALL (
  SELECT scope_id, seq, type, memory_id, revision, at, false FROM events
  WHERE scope_id = (SELECT scope_id FROM scope_counters WHERE scope_id = %(scope_id)s) AND seq > (
    SELECT coalesce(max(seq), 0) FROM cursors WHERE consumer IN (%(name)s, %(ahead_of)s) AND scope_id = %(scope_id)s
  ) AND seq <= (
    SELECT CASE WHEN %(behind)s = '' THEN 9223372036854775807 ELSE coalesce(max(seq), 0) END
    FROM cursors WHERE consumer = %(behind)s AND scope_id = %(scope_id)s
  ) ORDER BY seq LIMIT %(limit)s
)
ORDER BY seq LIMIT %(limit)s;

-- name: move_cursors
-- Only from where the batch began: a replay may have rewound a cursor, or another replica moved it.
-- A consumer that runs ahead of another starts where that one is, wherever its own cursor was.
INSERT INTO cursors AS k
SELECT name, c.scope_id, %(to_seq)s FROM scope_counters c, unnest(%(names)s::text[]) name
WHERE c.scope_id = %(scope_id)s AND (
  name = %(leaping)s OR %(from_seq)s = 0 OR EXISTS (SELECT FROM cursors WHERE consumer = name AND scope_id = c.scope_id)
)
ON CONFLICT (consumer, scope_id) DO UPDATE SET seq = excluded.seq
WHERE (k.seq >= %(from_seq)s OR k.consumer = %(leaping)s) AND k.seq < excluded.seq
RETURNING consumer;

-- name: drop_dead_letter
DELETE FROM dead_letters WHERE consumer = %(name)s AND scope_id = %(scope_id)s AND seq = %(seq)s;

-- name: drop_dead_letter_about
DELETE FROM dead_letters WHERE consumer = %(name)s AND memory_id = %(memory_id)s;

-- name: add_dead_letter
-- Not for what has been purged or deleted meanwhile.
INSERT INTO dead_letters (consumer, scope_id, seq, memory_id, error)
SELECT %(name)s, scope_id, seq, %(memory_id)s::uuid, %(error)s FROM events e
WHERE scope_id = %(scope_id)s AND seq = %(seq)s
  AND NOT EXISTS (SELECT FROM events WHERE (scope_id, memory_id, type) = (e.scope_id, %(memory_id)s::uuid, 'purged'))
ON CONFLICT (consumer, scope_id, seq) DO UPDATE SET error = excluded.error, at = now(), is_replayed = false;
