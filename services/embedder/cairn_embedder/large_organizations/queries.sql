-- name: pack_postings
SELECT pack_postings(%(least_documents)s::int);

-- name: large_organizations
SELECT o.*, m.id AS model_id, (
  SELECT max(fitted_to) FROM cells WHERE (org_id, model_id) = (o.org_id, m.id) AND retired_at IS NULL
) AS fitted_to
FROM large_organizations(%(least_passages)s::int) o, models m;

-- name: in_organization
FROM vectors WHERE scope_id = ANY (%(scope_ids)s::bigint[]) AND model_id = %(model_id)s::int

-- name: count_vectors
SELECT count(*) $in_organization;

-- name: sample_keys
SELECT ARRAY(SELECT DISTINCT memory_key $in_organization AND random() < %(share)s::float8);

-- name: sample_vectors
SELECT halfvec_send(embedding) AS embedding FROM unnest(%(keys)s::bigint[]) key, LATERAL (
  SELECT embedding FROM vectors WHERE memory_key = key AND model_id = %(model_id)s::int ORDER BY random() LIMIT 4
) v;

-- name: replace_cells
WITH retired AS (
  UPDATE cells SET retired_at = now() WHERE (org_id, model_id) = (%(org_id)s, %(model_id)s::int) AND retired_at IS NULL
)
INSERT INTO cells (org_id, model_id, centre, fitted_to)
SELECT %(org_id)s, %(model_id)s::int, centre, %(count)s FROM unnest(%(centres)s::text[]::halfvec[]) centre;

-- name: centres
SELECT id, halfvec_send(centre) AS embedding FROM cells
WHERE (org_id, model_id) = (%(org_id)s, %(model_id)s::int) AND retired_at IS NULL;

-- name: misplaced
SELECT memory_key, chunk, halfvec_send(embedding) AS embedding FROM (
  SELECT memory_key, chunk, embedding $in_organization AND cell IS NULL
  UNION ALL
  SELECT v.* FROM cells c, LATERAL (SELECT memory_key, chunk, embedding FROM vectors WHERE cell = c.id OFFSET 0) v
  WHERE (c.org_id, c.model_id) = (%(org_id)s, %(model_id)s::int) AND c.retired_at IS NOT NULL
) v LIMIT %(limit)s;

-- name: place
-- It never waits for a writer, so it needs no scope's lock. A vector that was replaced since it was read has its cell.
WITH free AS MATERIALIZED (
  SELECT v.ctid AS place, p.cell
  FROM unnest(%(keys)s::bigint[], %(chunks)s::int[], %(cells)s::int[]) p (key, chunk, cell), LATERAL (
    SELECT ctid FROM vectors v WHERE (memory_key, model_id, chunk) = (p.key, %(model_id)s::int, p.chunk)
      AND NOT EXISTS (SELECT FROM cells WHERE id = v.cell AND retired_at IS NULL OFFSET 0)
    FOR NO KEY UPDATE SKIP LOCKED
  ) v
), placed AS (
  UPDATE vectors SET cell = free.cell FROM free WHERE vectors.ctid = free.place RETURNING 1
)
SELECT count(*) FROM placed;

-- name: drop_empty_cells
-- Not at once, since a write that chose the cell may still be open.
DELETE FROM cells c WHERE retired_at < now() - interval '10 minutes' AND NOT EXISTS (SELECT FROM vectors WHERE cell = c.id);
