-- name: set_comparing
-- While it is off the model stays, since nothing would replace its suspicions.
UPDATE comparing SET is_on = %(is_on)s, model = CASE WHEN %(is_on)s THEN %(model)s ELSE model END
WHERE is_on <> %(is_on)s OR is_on AND model <> %(model)s;

-- name: active_space
SELECT id AS model_id, background FROM models WHERE is_active AND background IS NOT NULL;

-- name: is_embedding
SELECT FROM scope_counters c, LATERAL (
  SELECT at FROM events WHERE scope_id = c.scope_id
    AND seq > (SELECT coalesce(max(seq), 0) FROM cursors WHERE consumer = %(comparer)s AND scope_id = c.scope_id)
  ORDER BY seq LIMIT 1
) oldest
WHERE c.scope_id = %(scope_id)s AND oldest.at > now() - make_interval(secs => %(patience_s)s)
  AND c.last_event > (SELECT coalesce(max(seq), 0) FROM cursors WHERE consumer = %(embedder)s AND scope_id = c.scope_id);

-- name: uncompared
-- One that lacks vectors was edited since, and has a later event, or is in the embedder's dead letters.
SELECT m.id AS memory_id, m.served_revision, m.head_revision,
       ARRAY(
         SELECT m.served_revision WHERE m.served_revision IS DISTINCT FROM c.served_revision
         UNION ALL
         SELECT m.head_revision WHERE m.head_revision > m.served_revision AND m.head_revision IS DISTINCT FROM c.head_revision
       ) AS revisions
FROM memories m LEFT JOIN compared c ON c.memory_key = m.key
WHERE m.id = ANY (%(memory_ids)s::uuid[]) AND m.status = 'active'
  AND (m.served_revision, m.head_revision) IS DISTINCT FROM (c.served_revision, c.head_revision)
  AND EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = %(model_id)s::int OFFSET 0);

-- name: texts
SELECT r.memory_id, r.number AS revision, r.title, r.body
FROM memories m JOIN revisions r ON (r.scope_id, r.memory_id) = (m.scope_id, m.id)
WHERE m.id = %(memory_id)s AND r.number = ANY (%(revisions)s::int[]) AND r.kind = ANY (%(kinds)s::text[]);

-- name: neighbours
-- In its scope and the ancestors: by sketch first, then by the two closest chunks. A note of the same scope that
-- is still to be compared will find this one. A successor is meant to differ from what it replaces.
WITH me AS MATERIALIZED (
  SELECT m.id, m.key, m.scope_id, m.supersedes, s.lineage, (
    SELECT avg(embedding) FROM vectors WHERE memory_key = m.key AND model_id = %(model_id)s::int
  ) AS mean
  FROM memories m JOIN scopes s ON s.id = m.scope_id WHERE m.id = %(memory_id)s
), chunks AS MATERIALIZED (
  SELECT memory_key, place FROM me, unnest(coalesce(
    nearest_in_cells(lineage || scope_id, %(model_id)s::int, mean, %(breadth)s::int, 400, 1, false),
    ARRAY(
      SELECT memory_key FROM vectors WHERE scope_id = ANY (me.lineage || me.scope_id) AND model_id = %(model_id)s::int
      ORDER BY sketch <~> (SELECT binary_quantize(mean)) LIMIT 400
    )
  )) WITH ORDINALITY c (memory_key, place) WHERE mean IS NOT NULL
), near AS MATERIALIZED (
  SELECT m.id, m.key, m.scope_id, m.served_revision
  FROM (SELECT memory_key, min(place) AS place FROM chunks GROUP BY memory_key ORDER BY place) c, me, LATERAL (
    SELECT id, key, scope_id, served_revision, status, supersedes, kind FROM memories WHERE key = c.memory_key OFFSET 0
  ) m
  WHERE m.key <> me.key AND m.status = 'active' AND m.kind = ANY (%(kinds)s::text[])
    AND m.id <> ALL (me.supersedes) AND me.id <> ALL (m.supersedes)
    AND (m.scope_id <> me.scope_id OR EXISTS (
      SELECT FROM compared WHERE (memory_key, served_revision) = (m.key, m.served_revision) OFFSET 0
    ))
  ORDER BY c.place LIMIT 16
), mine AS MATERIALIZED (
  SELECT embedding FROM vectors WHERE memory_key = (SELECT key FROM me) AND model_id = %(model_id)s::int
  ORDER BY chunk LIMIT 32
), nearest AS MATERIALIZED (
  SELECT near.*, (
    SELECT -min(v.embedding <#> mine.embedding) FROM vectors v, mine
    WHERE v.memory_key = near.key AND v.model_id = %(model_id)s::int
  ) AS cosine
  FROM near ORDER BY cosine DESC LIMIT %(limit)s
)
SELECT n.id AS memory_id, n.served_revision AS revision, r.title, r.body, n.cosine FROM nearest n, LATERAL (
  SELECT title, body FROM revisions WHERE (scope_id, memory_id, number) = (n.scope_id, n.id, n.served_revision) OFFSET 0
) r;

-- name: record_suspicion
SELECT FROM record_suspicion(
  %(type)s, %(memory_id)s, %(revision)s::int, %(other_id)s, %(other_revision)s::int, %(score)s::real,
  %(span)s::int[], %(other_span)s::int[]
);

-- name: mark_compared
WITH mended AS (DELETE FROM dead_letters WHERE memory_id = %(memory_id)s AND consumer LIKE 'comparer:%%')
INSERT INTO compared SELECT key, %(served)s, %(head)s FROM memories WHERE id = %(memory_id)s
ON CONFLICT (memory_key) DO UPDATE SET served_revision = excluded.served_revision, head_revision = excluded.head_revision;
