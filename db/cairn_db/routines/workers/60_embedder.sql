-- Passages and vectors, which the embedder derives in the background, and the search among vectors.

CREATE FUNCTION embedding_consumer(model_id int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'embedder:' || model_id::text;
GRANT EXECUTE ON FUNCTION embedding_consumer TO cairn_embedder;

-- Passages. Until a text has them, it is found by its postings, and search cuts it when it is a hit.

-- True wherever cairn_core.text.passages.split finds several. Any other character may be a space to Python.
CREATE FUNCTION may_have_passages(body text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN octet_length(body) > 2000
  OR body COLLATE "C" ~ '#[^!-~]|[\r\n][!-/:-@[-`{-~]{2,}[^!-~]*([\r\n]|$)' AND body COLLATE "C" ~ '[\r\n]';

CREATE FUNCTION queue_uncut(queued bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO uncut (memory_key) VALUES (queued)
  ON CONFLICT (memory_key) DO UPDATE SET has_passages = false, attempts = 0, due = now();
END $$;

CREATE FUNCTION drop_passages(in_scope bigint, of_memory bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE dropped int;
BEGIN
  DELETE FROM passages WHERE memory_key = of_memory;
  GET DIAGNOSTICS dropped = ROW_COUNT;
  IF dropped > 0 THEN
    DELETE FROM passage_postings WHERE memory_key = of_memory;
    UPDATE scope_counters SET extra_passages = extra_passages - (dropped - 1) WHERE scope_id = in_scope;
  END IF;
END $$;

-- A new analyzer gives passages other terms too.
CREATE FUNCTION requeue_uncut() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM queue_uncut(key) FROM memories
  WHERE id = NEW.memory_id AND served_revision = NEW.number AND may_have_passages(NEW.body);
  RETURN NULL;
END $$;
CREATE TRIGGER recut AFTER UPDATE OF terms ON revisions FOR EACH ROW EXECUTE FUNCTION requeue_uncut();

-- The memory, locked against edits, if it still serves this revision.
CREATE FUNCTION lock_served(wanted uuid, revision int, OUT key bigint, OUT scope_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY(SELECT m.scope_id FROM memories m WHERE id = wanted));
  SELECT m.key, m.scope_id INTO key, scope_id FROM memories m WHERE id = wanted AND served_revision = revision;
END $$;

CREATE FUNCTION leave_uncut(done bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM uncut WHERE memory_key = done AND has_passages AND NOT (
    EXISTS (SELECT FROM passages WHERE memory_key = done)
    AND EXISTS (SELECT FROM vectors WHERE memory_key = done AND passage IS NULL)
  );
END $$;

-- Empty arrays say that the text is one passage.
CREATE FUNCTION store_passages(cut uuid, revision int, sections text[], texts text[], terms bigint[], places bytea[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m record := lock_served(cut, revision);
BEGIN
  UPDATE uncut SET has_passages = true WHERE memory_key = m.key AND NOT has_passages;
  IF FOUND THEN
    PERFORM drop_passages(m.scope_id, m.key);
    INSERT INTO passages (memory_key, scope_id, number, section, section_chars, text)
    SELECT m.key, m.scope_id, place - 1, section, sum(length(text)) OVER (PARTITION BY section), text
    FROM unnest(sections, texts) WITH ORDINALITY p (section, text, place);
    INSERT INTO passage_postings SELECT term, m.scope_id, m.key, packed FROM unnest(terms, places) t (term, packed);
    UPDATE scope_counters SET extra_passages = extra_passages + cardinality(texts) - 1
    WHERE scope_id = m.scope_id AND cardinality(texts) > 0;
  END IF;
  PERFORM leave_uncut(m.key);
END $$;
GRANT EXECUTE ON FUNCTION store_passages TO cairn_embedder;

-- Vectors

-- For a text of one passage.
CREATE FUNCTION store_vectors(model int, embedded uuid, revision int, embeddings halfvec[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m record := lock_served(embedded, revision);
BEGIN
  INSERT INTO vectors (memory_key, scope_id, model_id, chunk, sketch, embedding)
  SELECT m.key, m.scope_id, model, chunk, binary_quantize(embedding), embedding
  FROM unnest(embeddings) WITH ORDINALITY e (embedding, chunk)
  WHERE m.key IS NOT NULL AND NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model);
  DELETE FROM dead_letters WHERE memory_id = embedded AND consumer = embedding_consumer(model);
END $$;
GRANT EXECUTE ON FUNCTION store_vectors TO cairn_embedder;

-- Each vector with the number of its passage. They replace any that were cut from the whole text.
CREATE FUNCTION store_passage_vectors(model int, embedded uuid, revision int, embeddings halfvec[], numbers smallint[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m record := lock_served(embedded, revision);
BEGIN
  DELETE FROM vectors WHERE memory_key = m.key AND model_id = model AND passage IS NULL;
  INSERT INTO vectors (memory_key, scope_id, model_id, chunk, sketch, embedding, passage)
  SELECT m.key, m.scope_id, model, chunk, binary_quantize(embedding), embedding, number
  FROM unnest(embeddings, numbers) WITH ORDINALITY e (embedding, number, chunk) WHERE m.key IS NOT NULL
  ON CONFLICT DO NOTHING;
  DELETE FROM dead_letters WHERE memory_id = embedded AND consumer = embedding_consumer(model);
  PERFORM leave_uncut(m.key);
END $$;
GRANT EXECUTE ON FUNCTION store_passage_vectors TO cairn_embedder;

-- Whether some memory in the caller's reach has no vector yet (promise 8). Only events past a
-- cursor, and dead letters, can name one, so this costs nothing while the embedder keeps up.
CREATE FUNCTION has_unembedded(model int) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  reach bigint[] := readable_scopes();
  embedder text := embedding_consumer(model);
BEGIN
  RETURN EXISTS (SELECT FROM dead_letters WHERE scope_id = ANY (reach) AND consumer = embedder) OR EXISTS (
    SELECT FROM unnest(reach) s (id), LATERAL (
      SELECT memory_key FROM events
      WHERE scope_id = s.id AND state IS NOT NULL
        AND seq > coalesce((SELECT seq FROM cursors WHERE consumer = embedder AND scope_id = s.id), 0)
      ORDER BY seq DESC OFFSET 0
    ) e
    WHERE NOT EXISTS (SELECT FROM vectors WHERE memory_key = e.memory_key AND model_id = model OFFSET 0)
  );
END $$;
GRANT EXECUTE ON FUNCTION has_unembedded TO cairn_search;

-- The memories of these scopes, or of all, that wait for a model's vectors or for their passages.
CREATE FUNCTION embedding_backlog(model int, scope_ids bigint[]) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FROM memories m
  WHERE model IS NOT NULL AND (scope_ids IS NULL OR scope_id = ANY (scope_ids))
    AND (NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model) OR m.key IN (SELECT memory_key FROM uncut))
    AND NOT EXISTS (SELECT FROM dead_letters WHERE memory_id = m.id AND consumer = embedding_consumer(model))
$$;

-- Cells: a large organization's vectors, grouped around centres that are fitted to its own text alone. A search walks the
-- cells from the nearest, until it has seen enough sketches that its caller may read.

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
GRANT EXECUTE ON FUNCTION nearest_in_cells TO cairn_comparer;

-- The centres are means over scopes that the caller may not read, so search never sees them.
CREATE FUNCTION nearest_readable(model int, wanted halfvec, breadth int, chunks int, memories int, active_only boolean)
RETURNS bigint[] LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN nearest_in_cells(readable_scopes(), model, wanted, breadth, chunks, memories, active_only);
END $$;
GRANT EXECUTE ON FUNCTION nearest_readable TO cairn_search;

-- Access. The embedder is trusted to read every text, and can change none.

GRANT SELECT ON scope_counters, memories, revisions, events, vectors TO cairn_embedder;
GRANT SELECT, INSERT, UPDATE, DELETE ON models, cursors, dead_letters TO cairn_embedder;
CREATE POLICY embedder ON scope_counters FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY embedder ON memories FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY embedder ON revisions FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY embedder ON vectors FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY embedder ON models TO cairn_embedder USING (true);
CREATE POLICY embedder ON cursors TO cairn_embedder USING (consumer LIKE 'embedder:%');
CREATE POLICY embedder ON dead_letters TO cairn_embedder USING (consumer LIKE 'embedder:%');

-- A deleted scope has no counters, so its text goes to no model.
CREATE POLICY embedder ON events FOR SELECT TO cairn_embedder
  USING (EXISTS (SELECT FROM scope_counters c WHERE c.scope_id = events.scope_id OFFSET 0));
GRANT SELECT, UPDATE (attempts, due) ON uncut TO cairn_embedder;
CREATE POLICY embedder ON uncut TO cairn_embedder USING (EXISTS (
  SELECT FROM scope_counters WHERE scope_id = (SELECT scope_id FROM memories WHERE key = uncut.memory_key) OFFSET 0
));

CREATE POLICY embedder ON cells TO cairn_embedder USING (true);
GRANT SELECT, INSERT, UPDATE (retired_at), DELETE ON cells TO cairn_embedder;
CREATE POLICY embedder_places ON vectors FOR UPDATE TO cairn_embedder USING (true);
GRANT UPDATE (cell) ON vectors TO cairn_embedder;

GRANT SELECT, INSERT, UPDATE, DELETE ON leases TO cairn_embedder;
CREATE POLICY embedder ON leases TO cairn_embedder USING (name LIKE 'embedder:%');
