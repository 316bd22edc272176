-- A large organization's vectors, grouped around centres that are fitted to its own text alone. A search walks the
-- cells from the nearest, until it has seen enough sketches that its caller may read.

CREATE TABLE cells (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  org_id bigint NOT NULL REFERENCES scopes ON DELETE CASCADE,
  model_id int NOT NULL REFERENCES models ON DELETE CASCADE,
  centre halfvec NOT NULL,
  fitted_to bigint NOT NULL,  -- how many vectors the organization had
  retired_at timestamptz  -- it is still searched, while its vectors move to newer cells
);
CREATE INDEX ON cells (org_id, model_id);
CALL protect('cells');
CREATE POLICY embedder ON cells TO cairn_embedder USING (true);
GRANT SELECT, INSERT, UPDATE (retired_at), DELETE ON cells TO cairn_embedder;

ALTER TABLE vectors ADD cell int, SET (autovacuum_vacuum_scale_factor = 0.02);
CREATE POLICY embedder_places ON vectors FOR UPDATE TO cairn_embedder USING (true);
GRANT UPDATE (cell) ON vectors TO cairn_embedder;

CREATE FUNCTION place_vector() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.cell := (
    SELECT id FROM cells
    WHERE org_id = (SELECT org_id FROM scopes WHERE id = NEW.scope_id) AND model_id = NEW.model_id AND retired_at IS NULL
    ORDER BY centre <#> NEW.embedding LIMIT 1
  );
  RETURN NEW;
END $$;
CREATE TRIGGER place BEFORE INSERT ON vectors FOR EACH ROW EXECUTE FUNCTION place_vector();

CREATE FUNCTION large_organizations(least_passages int) RETURNS TABLE (org_id bigint, scope_ids bigint[], passages bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT s.org_id, array_agg(s.id), sum(documents + extra_passages)::bigint
  FROM scope_counters c JOIN scopes s ON s.id = c.scope_id
  GROUP BY s.org_id HAVING sum(documents + extra_passages) > least_passages
$$;
GRANT EXECUTE ON FUNCTION large_organizations TO cairn_embedder;

-- The memories of the nearest chunks in these scopes, among `breadth` times the root of their number. Null where
-- the cells are not ready or would save nothing: then scan every sketch. Where a few long memories own the nearest
-- chunks, a second pass gives each memory one place.
CREATE FUNCTION nearest_in_cells(
  reach bigint[], model int, wanted halfvec, breadth int, chunks int, memories int, active_only boolean
) RETURNS bigint[] LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT
SET enable_bitmapscan = off  -- which would fetch the row of every sketch
AS $$
DECLARE
  most_unplaced constant int := 5000;
  size constant bigint := (SELECT sum(documents + extra_passages) FROM scope_counters WHERE scope_id = ANY (reach));
  budget constant bigint := breadth * sqrt(size);
  wanted_sketch constant bit varying := binary_quantize(wanted);
  nearest_first int[];
BEGIN
  IF (budget BETWEEN 1 AND size / 2) IS NOT TRUE THEN
    RETURN NULL;
  END IF;
  nearest_first := ARRAY(
    SELECT id FROM cells WHERE org_id = (SELECT org_id FROM scopes WHERE id = reach[1]) AND model_id = model
    ORDER BY centre <#> wanted
  );
  IF nearest_first = '{}' OR EXISTS (
    SELECT FROM vectors WHERE scope_id = ANY (reach) AND model_id = model AND cell IS NULL OFFSET most_unplaced
  ) THEN
    RETURN NULL;
  END IF;
  RETURN (
    WITH scanned AS NOT MATERIALIZED (
      SELECT * FROM (
        SELECT memory_key, sketch FROM vectors WHERE scope_id = ANY (reach) AND model_id = model AND cell IS NULL
        UNION ALL
        SELECT v.* FROM unnest(nearest_first) c (id), LATERAL (
          SELECT memory_key, sketch FROM vectors WHERE cell = c.id AND scope_id = ANY (reach) OFFSET 0
        ) v
      ) walked
      WHERE NOT active_only OR memory_key NOT IN (
        SELECT key FROM memories WHERE scope_id = ANY (reach) AND status <> 'active'
      ) LIMIT budget
    ), by_sketch AS MATERIALIZED (
      SELECT memory_key FROM scanned ORDER BY sketch <~> wanted_sketch, memory_key DESC LIMIT chunks
    )
    SELECT ARRAY(
      SELECT memory_key FROM by_sketch
      UNION ALL (
        SELECT memory_key FROM scanned
        WHERE (SELECT count(*) = chunks AND count(DISTINCT memory_key) < nearest_in_cells.memories FROM by_sketch)
        GROUP BY memory_key ORDER BY min(sketch <~> wanted_sketch) LIMIT nearest_in_cells.memories
      )
    )
  );
END $$;

-- The centres are means over scopes that the caller may not read, so search never sees them.
CREATE FUNCTION nearest_readable(model int, wanted halfvec, breadth int, chunks int, memories int, active_only boolean)
RETURNS bigint[] LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN nearest_in_cells(readable_scopes(), model, wanted, breadth, chunks, memories, active_only);
END $$;
GRANT EXECUTE ON FUNCTION nearest_readable TO cairn_search;

-- step: index
CREATE INDEX CONCURRENTLY vectors_by_cell ON vectors (cell, scope_id) INCLUDE (memory_key, sketch) WHERE cell IS NOT NULL;

-- step: index
CREATE INDEX CONCURRENTLY vectors_unplaced ON vectors (scope_id, model_id) WHERE cell IS NULL;

-- step: role comparer
GRANT EXECUTE ON FUNCTION nearest_in_cells TO cairn_comparer;
