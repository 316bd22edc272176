-- Row-level security limits every table here to the searched scopes, so the statistics, too, say
-- nothing about any other. OFFSET 0 keeps a lookup by key from becoming a join over a whole scope.

-- name: reach
ANY ((SELECT readable_scopes())::bigint[])

-- name: inactive
FROM memories WHERE scope_id = $reach AND status <> 'active'

-- name: passes_filter
(trust >= %(min_trust)s::text::trust
 OR %(or_own)s AND m.author = (SELECT name FROM caller()) AND NOT (m.has_coauthors OR m.is_suspended))
AND (cardinality(%(tags)s::text[]) = 0 OR has_tags(m.tags, %(tags)s::text[]))
AND (cardinality(%(kinds)s::text[]) = 0 OR m.kind = ANY (%(kinds)s::text[]))
AND %(author)s IN ('', m.author) AND %(status)s IN ('any', m.status) AND trust <= %(max_trust)s::text::trust
AND (m.updated_at < %(since)s::timestamptz) IS NOT TRUE AND (m.scope_id = ANY (%(scope_ids)s::bigint[])) IS NOT FALSE

-- name: scopes_around
SELECT ARRAY(
  SELECT s.id FROM scopes named, scopes s WHERE named.id = (SELECT scope_named(%(scope)s)) AND s.id = $reach AND (
    s.id = named.id OR %(below)s AND named.id = ANY (s.lineage)
    OR %(above)s AND (s.id = ANY (named.lineage) OR s.id = (SELECT home_id FROM caller()))
  )
);

-- name: filtered
FROM memories m WHERE scope_id = $reach AND $passes_filter

-- name: approved
FROM memories m WHERE scope_id = $reach AND trust = 'approved' AND status = 'active'

-- name: read_approved
SELECT coalesce(string_agg(int8send(key), ''), '') $approved AND $passes_filter

-- name: read_passing
SELECT coalesce(string_agg(int8send(key), ''), '') FROM readable_passing(
  %(min_trust)s::text::trust, %(or_own)s, %(kinds)s::text[], %(tags)s::text[], %(most)s::int
) key;

-- name: read_narrowed
SELECT coalesce(string_agg(int8send(key), ''), '') FROM (SELECT key $filtered LIMIT %(most)s::int) passing;

-- name: first_passing
SELECT coalesce(string_agg(int8send(key), ''), '') FROM (
  SELECT key FROM unnest(%(keys)s::bigint[]) asked (key), LATERAL (
    SELECT FROM memories m WHERE m.key = asked.key AND $passes_filter OFFSET 0
  ) passes LIMIT %(count)s
) passing;

-- name: packed
coalesce(string_agg(packed_posting(memory_key, length, count), ''), '') FROM postings p WHERE p.term = q.term

-- name: in_blocks
-- A term's postings in the scope `s`: its blocks, the rows of any that is empty, and the rows that come after.
-- Under row-level security, a bound with coalesce in it would be no bound on the index.
SELECT coalesce(blocks, '') || (SELECT $packed AND scope_id = s.id AND memory_key > reached) FROM (
  SELECT coalesce(max(last_key), 0) AS reached, string_agg(coalesce(b.packed, (
    SELECT $packed AND scope_id = s.id AND memory_key BETWEEN first_key AND last_key
  )), '') AS blocks
  FROM posting_blocks b WHERE (b.scope_id, b.term) = (s.id, q.term)
) packed

-- name: packed_places
ARRAY[string_agg(int8send(memory_key) || int2send(place::int2) || int4send(length(places)), ''), string_agg(places, '')]

-- name: read_in_passages
SELECT $packed_places FROM unnest(%(keys)s::bigint[]) key, LATERAL (
  SELECT scope_id FROM passages WHERE (memory_key, number) = (key, 0::int2) OFFSET 0
) cut, unnest(%(terms)s::bigint[]) WITH ORDINALITY q (term, place), LATERAL (
  SELECT memory_key, places FROM passage_postings p
  WHERE (p.term, p.scope_id, p.memory_key) = (q.term, cut.scope_id, key) OFFSET 0
) p;

-- name: read_postings
-- Packed as rules/words.py reads them. numpy scores a posting several times faster than GROUP BY does.
SELECT documents, total_length, extra_passages, is_vast,
       ARRAY(
         SELECT CASE WHEN packed_scopes IS NULL THEN (SELECT $packed)
                ELSE (SELECT $packed AND scope_id = ANY (other_scopes))
                     || (SELECT string_agg(($in_blocks), '') FROM unnest(packed_scopes) s (id)) END
         FROM unnest(%(terms)s::bigint[]) WITH ORDINALITY q (term, place) ORDER BY place
       ) AS postings,
       CASE WHEN extra_passages > 0 AND NOT is_vast THEN (
         SELECT $packed_places FROM unnest(%(terms)s::bigint[]) WITH ORDINALITY q (term, place),
              LATERAL (SELECT memory_key, places FROM passage_postings p WHERE p.term = q.term OFFSET 0) p
       ) END AS in_passages,
       CASE WHEN NOT %(include_inactive)s THEN (
         SELECT string_agg(int8send(key), '') FROM memories WHERE scope_id = ANY (scope_ids) AND status <> 'active'
       ) END AS unwanted,
       CASE WHEN %(narrows)s AND NOT is_vast THEN (
         SELECT coalesce(string_agg(int8send(key), ''), '') $filtered
       ) END AS wanted,
       EXISTS (
         SELECT FROM memories WHERE scope_id = ANY (scope_ids) AND trust = 'approved' AND status = 'active'
       ) AS has_approved
FROM (
  -- Its rows are the reach, which then need not be worked out again.
  SELECT coalesce(sum(documents), 0)::bigint AS documents, coalesce(sum(total_length), 0)::bigint AS total_length,
         coalesce(sum(extra_passages), 0)::bigint AS extra_passages, array_agg(scope_id) AS scope_ids,
         sum(documents + extra_passages) > %(vast_from)s::bigint IS TRUE AS is_vast,
         array_agg(scope_id) FILTER (WHERE packed_to > 0) AS packed_scopes,
         array_agg(scope_id) FILTER (WHERE packed_to = 0) AS other_scopes
  FROM scope_counters
) reach

-- name: read_for_paths
-- With the postings: the anchors in reach, approved ones first, and the passages that changed together with the
-- paths. A path that changes with everything says less.
WITH hinted AS (
  SELECT memory_key, section_key, path, weight FROM hints WHERE path = ANY (%(paths)s::text[]) LIMIT %(hints)s
), sections AS (
  SELECT memory_key, section_key, sum(worth) AS together
  FROM (SELECT *, weight / sqrt(count(*) OVER (PARTITION BY path)) AS worth FROM hinted) weighed
  GROUP BY memory_key, section_key ORDER BY together DESC LIMIT 100
)
SELECT *, (
  SELECT coalesce(json_agg(json_build_array(memory_key << 16 | coalesce(number, 0), together)), '[]')
  FROM sections s LEFT JOIN LATERAL (
    SELECT number FROM passages WHERE (memory_key, section_key) = (s.memory_key, s.section_key) OFFSET 0
  ) p ON true
  WHERE number IS NOT NULL OR NOT EXISTS (SELECT FROM passages WHERE memory_key = s.memory_key OFFSET 0)
) AS changed_with, ARRAY(SELECT DISTINCT path FROM hinted) AS hinted_paths, (
  SELECT coalesce(json_agg(json_build_array(key, is_rule, anchors)), '[]') FROM (
    SELECT m.key, m.trust = 'approved' AND m.kind = 'convention' AS is_rule, r.anchors
    FROM revisions r, LATERAL (SELECT * FROM memories WHERE id = r.memory_id OFFSET 0) m
    WHERE r.scope_id = $reach AND r.anchors <> '{}' AND r.number = m.served_revision AND m.status = 'active'
    ORDER BY is_rule DESC, m.trust DESC, m.key DESC LIMIT %(anchored)s
  ) a
) AS anchored
FROM ($read_postings) words;

-- name: wanted_vectors
FROM vectors WHERE model_id = %(model_id)s::int
  AND (NOT %(has_unwanted)s OR memory_key NOT IN (SELECT key $inactive))
  AND (NOT %(narrows)s OR memory_key IN (SELECT key $filtered))

-- name: sketch_distance
sketch <~> (SELECT binary_quantize(%(vector)s::halfvec))

-- name: nearest_in_cells
SELECT string_agg(int8send(key), '') FROM unnest(nearest_readable(
  %(model_id)s::int, %(vector)s::halfvec, %(breadth)s::int, %(chunks)s::int, %(memories)s::int, %(active_only)s
)) key;

-- name: nearest_among
SELECT coalesce(string_agg(int8send(key), ''), '') FROM (
  SELECT key FROM unnest(%(keys)s::bigint[]) key, LATERAL (
    SELECT min($sketch_distance) AS distance FROM vectors WHERE memory_key = key AND model_id = %(model_id)s::int
  ) nearest_chunk WHERE distance IS NOT NULL ORDER BY distance, key DESC LIMIT %(count)s
) nearest;

-- name: idle_days
-- As the function of this name counts them. Each call of that would work out the reach again.
extract(day FROM now() - greatest(
  m.updated_at, (SELECT applied_at FROM migrations WHERE name = '0018_upkeep'),
  (SELECT last_used_at FROM uses WHERE (scope_id, memory_id) = (m.scope_id, m.id))
))::int

-- name: find_candidates
-- Those found by their words, and the nearest by cosine, each with the cosine of its best chunk and of each passage.
-- Each list of keys is built once, as a hash, and only if it is needed. Where a few long memories own the nearest
-- chunks, a second, slower scan gives each memory one place.
WITH by_sketch AS MATERIALIZED (
  SELECT memory_key $wanted_vectors AND %(by_meaning)s::bigint[] IS NULL
  ORDER BY $sketch_distance, memory_key DESC LIMIT %(rescored)s
), one_each AS (
  SELECT memory_key $wanted_vectors
    AND (SELECT count(*) = %(rescored)s AND count(DISTINCT memory_key) < %(candidates)s FROM by_sketch)
  GROUP BY memory_key ORDER BY min($sketch_distance) LIMIT %(candidates)s
), measured AS MATERIALIZED (
  SELECT * FROM (
    SELECT key, bool_or(by_words) AS by_words FROM (
      SELECT unnest(%(by_words)s::bigint[]), true
      UNION ALL SELECT unnest(%(by_meaning)s::bigint[]), false
      UNION ALL SELECT memory_key, false FROM by_sketch
      UNION ALL SELECT memory_key, false FROM one_each
    ) found (key, by_words) GROUP BY key
  ) found, LATERAL (
    SELECT max(cosine) AS cosine, count(*) AS chances,
           string_agg(int2send(passage) || float4send(cosine::real), '') AS chunks
    FROM (
      SELECT passage, -(embedding <#> %(vector)s::halfvec) AS cosine FROM vectors
      WHERE memory_key = key AND model_id = %(model_id)s::int OFFSET 0
    ) each_chunk
  ) rescored
), chosen AS (
  SELECT key, cosine, chances, chunks FROM measured WHERE by_words
  UNION
  (SELECT key, cosine, chances, chunks FROM measured WHERE cosine IS NOT NULL
   ORDER BY cosine DESC, key DESC LIMIT %(candidates)s)
)
SELECT %(model_id)s::int IS NOT NULL AND has_unembedded(%(model_id)s::int) AS has_unembedded,
       coalesce(json_agg(json_build_array(
         m.key, cosine::real, m.trust = 'approved', m.status = 'active', cardinality(string_to_array(m.scope, '/')),
         chances, encode(chunks, 'hex'),
         CASE WHEN m.trust <> 'approved' AND m.scope <> 'personal' AND m.updated_at < now() - %(fresh_days)s * interval '1 day'
              THEN $idle_days ELSE 0 END
       )), '[]') AS candidates
FROM chosen, LATERAL (
  SELECT key, id, scope_id, trust, status, scope, updated_at FROM memories WHERE key = chosen.key OFFSET 0
) m;

-- name: served
LATERAL (SELECT * FROM memories WHERE key = wanted.key OFFSET 0) m, LATERAL (
  SELECT * FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.served_revision) OFFSET 0
) r

-- name: get_hits
-- Each with the passages asked for, or else its body. The filters again, because a memory may have changed
-- since it was ranked. One that has files gets an empty `file`, which a search may fill in.
WITH hits AS MATERIALIZED (
  SELECT m.key, m.id, parts.passages,
         shown(m, r, now()) || CASE WHEN r.files IS NULL THEN '{}' ELSE '{"file": ""}' END::jsonb AS memory,
         CASE WHEN parts.passages IS NULL THEN r.body END AS body
  FROM unnest(%(keys)s::bigint[]) wanted (key), $served, LATERAL (
    SELECT json_agg(json_build_array(p.number, section, text, section_chars)) AS passages
    FROM unnest(%(passages)s::bigint[]) asked, LATERAL (
      SELECT * FROM passages WHERE memory_key = m.key AND number = (asked & 65535)::int2 OFFSET 0
    ) p WHERE asked >> 16 = m.key
  ) parts
  WHERE (%(include_inactive)s OR m.status = 'active') AND $passes_filter
)
SELECT key, memory, passages, body, (SELECT signals(array_agg(id)) FROM hits) -> id::text AS signals FROM hits;

-- name: find_similar
-- Part of a write, so its cost is bounded: a few postings of each term nominate, and so does a scan of only so many
-- sketches. Shared terms and the cosine decide.
WITH sampled AS MATERIALIZED (
  SELECT ARRAY(SELECT memory_key FROM postings p WHERE p.term = q.term LIMIT 40) AS keys
  FROM unnest(%(probes)s::bigint[]) q (term)
), nearest AS (
  SELECT unnest(coalesce(nearest_readable(%(model_id)s::int, %(vector)s::halfvec, %(breadth)s::int, 40, 1, true), ARRAY(
    SELECT memory_key FROM (
      SELECT memory_key, sketch FROM vectors
      WHERE model_id = %(model_id)s::int AND memory_key NOT IN (SELECT key $inactive) LIMIT %(scanned)s
    ) scanned ORDER BY $sketch_distance LIMIT 40
  ))) AS memory_key
), wanted AS (
  SELECT key, (
    SELECT (-min(embedding <#> %(vector)s::halfvec) - %(background)s::float8) / (1 - %(background)s::float8)
    FROM vectors WHERE memory_key = key AND model_id = %(model_id)s::int
  ) AS nearness, bool_or(by_words) AS by_words
  FROM (
    (SELECT key, true FROM sampled, unnest(keys) key GROUP BY key
     ORDER BY sum(1 / cardinality(keys)::float8) DESC, key DESC LIMIT 8)
    UNION ALL SELECT memory_key, false FROM nearest
  ) nominated (key, by_words) GROUP BY key ORDER BY by_words DESC, nearness DESC LIMIT 14
), best AS (
  SELECT m.key, coalesce(nearness, overlap) + 0.3 * overlap AS score FROM wanted, $served, LATERAL (
    SELECT 2 * count(*) / greatest(cardinality(r.terms) + cardinality(%(terms)s::bigint[]), 1)::float8 AS overlap
    FROM unnest(r.terms) term WHERE term IN (SELECT unnest(%(terms)s::bigint[])) IS TRUE
  ) compared
  WHERE m.status = 'active' AND m.id::text <> %(except_id)s AND (overlap >= 0.5 OR nearness + 0.3 * overlap >= 0.37)
  ORDER BY score DESC LIMIT %(limit)s
)
SELECT shown(m, r, now()) || jsonb_build_object('snippet', opening(r.body, 160)) AS memory
FROM best wanted, $served ORDER BY score DESC;

-- name: acting_titles
SELECT title FROM acting_skills();
