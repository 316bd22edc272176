-- What keyword search reads: postings, their packed blocks, filters and hints.

-- Postings, which are written with the change itself

-- An acknowledged write is findable at once (promise 6), and no passage outlives its text (promise 2).
CREATE FUNCTION index_memory() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE r record;
BEGIN
  IF OLD.served_revision > 0 THEN
    SELECT terms, length INTO r FROM revisions
    WHERE (scope_id, memory_id, number) = (OLD.scope_id, OLD.id, OLD.served_revision);
    IF FOUND THEN
      DELETE FROM postings WHERE term = ANY (r.terms) AND scope_id = OLD.scope_id AND memory_key = OLD.key;
      UPDATE scope_counters SET documents = documents - 1, total_length = total_length - r.length
      WHERE scope_id = OLD.scope_id;
    END IF;
    DELETE FROM vectors WHERE memory_key = OLD.key;
    PERFORM drop_passages(OLD.scope_id, OLD.key);
    DELETE FROM uncut WHERE memory_key = OLD.key;
  END IF;
  IF TG_OP = 'UPDATE' THEN
    SELECT terms, term_counts, length, may_have_passages(body) AS is_long INTO r FROM revisions
    WHERE (scope_id, memory_id, number) = (NEW.scope_id, NEW.id, NEW.served_revision);
    INSERT INTO postings
    SELECT term, NEW.scope_id, NEW.key, r.length, count FROM unnest(r.terms, r.term_counts) t (term, count);
    UPDATE scope_counters SET documents = documents + 1, total_length = total_length + r.length
    WHERE scope_id = NEW.scope_id;
    IF r.is_long THEN
      PERFORM queue_uncut(NEW.key);
    END IF;
  END IF;
  RETURN OLD;
END $$;
CREATE TRIGGER index AFTER UPDATE OF served_revision ON memories
  FOR EACH ROW WHEN (NEW.served_revision <> OLD.served_revision) EXECUTE FUNCTION index_memory();
CREATE TRIGGER unindex BEFORE DELETE ON memories FOR EACH ROW EXECUTE FUNCTION index_memory();

-- Holds the scope for no longer than a write does. A crash may lose the change, which is then made again.
CREATE FUNCTION replace_terms(
  in_scope bigint, of_memory uuid, revision int, made_by int, new_terms bigint[], counts smallint[], new_length int
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  former record;
  served_key bigint;
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true), lock_any_scopes(ARRAY[in_scope]);
  SELECT terms, length INTO former FROM revisions
  WHERE (scope_id, memory_id, number) = (in_scope, of_memory, revision) AND analyzer < made_by;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  SELECT key INTO served_key FROM memories WHERE id = of_memory AND served_revision = revision;
  IF FOUND THEN
    DELETE FROM postings WHERE scope_id = in_scope AND memory_key = served_key
      AND term = ANY (ARRAY(SELECT unnest(former.terms) EXCEPT SELECT unnest(new_terms)));
    INSERT INTO postings AS p (term, scope_id, memory_key, length, count)
    SELECT term, in_scope, served_key, new_length, count FROM unnest(new_terms, counts) t (term, count)
    ON CONFLICT (term, scope_id, memory_key) DO UPDATE SET length = excluded.length, count = excluded.count
    WHERE (p.length, p.count) <> (excluded.length, excluded.count);
    UPDATE scope_counters SET total_length = total_length - former.length + new_length WHERE scope_id = in_scope;
  END IF;
  UPDATE revisions SET analyzer = made_by, terms = new_terms, term_counts = counts, length = new_length
  WHERE (scope_id, memory_id, number) = (in_scope, of_memory, revision);
END $$;

-- Blocks: a common term's postings in a large scope, packed by the embedder. They are never stale: a change to a posting
-- empties its block in the same transaction, and search reads an empty block's range from the rows.

-- The search service unpacks these bits.
CREATE FUNCTION packed_posting(memory_key bigint, length int, count smallint) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN int8send(memory_key << 26 | (least(length, 131071) << 9) | least(count, 511));
GRANT EXECUTE ON FUNCTION packed_posting TO cairn_search;

-- A key between two blocks belongs to the later one.
CREATE FUNCTION empty_blocks() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE hit record;
BEGIN
  FOR hit IN
    SELECT c.scope_id, c.term, b.last_key, min(c.memory_key) AS first_key
    FROM changed c, LATERAL (
      SELECT FROM scope_counters WHERE scope_id = c.scope_id AND packed_to >= c.memory_key OFFSET 0
    ) is_packed, LATERAL (
      SELECT last_key FROM posting_blocks
      WHERE (scope_id, term) = (c.scope_id, c.term) AND last_key >= c.memory_key ORDER BY last_key LIMIT 1
    ) b GROUP BY c.scope_id, c.term, b.last_key
  LOOP
    UPDATE posting_blocks SET packed = NULL, first_key = least(first_key, hit.first_key)
    WHERE (scope_id, term, last_key) = (hit.scope_id, hit.term, hit.last_key)
      AND (packed IS NOT NULL OR first_key > hit.first_key);
  END LOOP;
  RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON postings REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION empty_blocks();
CREATE TRIGGER altered AFTER UPDATE ON postings REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION empty_blocks();
CREATE TRIGGER removed AFTER DELETE ON postings REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION empty_blocks();

-- Whole blocks only, of a size that PostgreSQL keeps in the row. The caller holds the scope's lock.
CREATE FUNCTION pack_term(in_scope bigint, of_term bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  size constant int := 240;
  reached bigint := (SELECT coalesce(max(last_key), 0) FROM posting_blocks WHERE (scope_id, term) = (in_scope, of_term));
  block record;
BEGIN
  FOR _ IN 1..32 LOOP  -- a term with more is common, and comes up again
    SELECT count(*) AS held, min(memory_key) AS first_key, max(memory_key) AS last_key,
           string_agg(packed_posting(memory_key, length, count), '') AS packed INTO block
    FROM (
      SELECT * FROM postings WHERE (term, scope_id) = (of_term, in_scope) AND memory_key > reached
      ORDER BY memory_key LIMIT size
    ) unpacked;
    EXIT WHEN block.held < size;
    INSERT INTO posting_blocks VALUES (of_term, in_scope, block.last_key, block.first_key, block.packed);
    reached := block.last_key;
  END LOOP;
  RETURN reached;
END $$;

CREATE FUNCTION refill_blocks() RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  in_scope bigint := (SELECT scope_id FROM posting_blocks WHERE packed IS NULL LIMIT 1);
  b posting_blocks;
BEGIN
  PERFORM lock_any_scopes(ARRAY[in_scope]);
  FOR b IN SELECT * FROM posting_blocks WHERE scope_id = in_scope AND packed IS NULL LIMIT 100 LOOP
    SELECT string_agg(packed_posting(memory_key, length, count), '') INTO b.packed FROM postings
    WHERE (term, scope_id) = (b.term, b.scope_id) AND memory_key BETWEEN b.first_key AND b.last_key;
    IF b.packed IS NULL THEN
      DELETE FROM posting_blocks WHERE (scope_id, term, last_key) = (b.scope_id, b.term, b.last_key);
    ELSE
      UPDATE posting_blocks SET packed = b.packed WHERE (scope_id, term, last_key) = (b.scope_id, b.term, b.last_key);
    END IF;
  END LOOP;
  RETURN in_scope IS NOT NULL;
END $$;

-- One short step, in one scope. Returns whether there may be more. A common term is in many memories, so every
-- 61st memory's terms are enough to look at, and one that is missed is only slower to read.
CREATE FUNCTION pack_postings(least_documents int) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  stride constant int := 61;
  deadline constant timestamptz := clock_timestamp() + interval '25 ms';
  version constant int := (SELECT version FROM analyzer);
  newest constant bigint := (SELECT max(key) FROM memories);
  at bigint;
  in_scope bigint;
  reached bigint := 0;
  m record;
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true);
  SELECT CASE WHEN analyzer = version THEN last_key ELSE 0 END INTO at FROM packing FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN
    RETURN false;
  ELSIF refill_blocks() THEN
    RETURN true;
  END IF;
  WHILE at + stride <= newest AND clock_timestamp() < deadline LOOP
    SELECT id, scope_id, served_revision INTO m FROM memories JOIN scope_counters USING (scope_id)
    WHERE key = at + stride AND documents >= least_documents;
    IF FOUND THEN
      EXIT WHEN m.scope_id <> in_scope;
      in_scope := m.scope_id;
      PERFORM lock_any_scopes(ARRAY[in_scope]);
      reached := greatest(reached, (
        SELECT max(pack_term(in_scope, term)) FROM (
          SELECT term FROM revisions, unnest(terms, term_counts) t (term, count)
          WHERE (scope_id, memory_id, number) = (in_scope, m.id, m.served_revision) ORDER BY random() LIMIT 200
        ) sampled
      ));
    END IF;
    at := at + stride;
  END LOOP;
  UPDATE scope_counters SET packed_to = reached WHERE scope_id = in_scope AND packed_to < reached;
  UPDATE packing SET analyzer = version, last_key = at WHERE (analyzer, last_key) <> (version, at);
  RETURN coalesce(at + stride <= newest, false);
END $$;
GRANT EXECUTE ON FUNCTION pack_postings TO cairn_embedder;

-- Filters

-- The readable memories that pass, as `passes_filter` in search's queries judges them. Row-level security would
-- keep the caller's own statement from using the index.
CREATE FUNCTION readable_passing(min_trust trust, or_own boolean, kinds text[], tags text[], most int)
RETURNS SETOF bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE held constant text := 'facets(scope_id, kind, trust, author, tags)';
BEGIN
  RETURN QUERY EXECUTE format(
    'SELECT key FROM unnest(readable_scopes()) s (id), LATERAL (
       SELECT key, scope_id FROM memories WHERE %s OFFSET 0
     ) m WHERE scope_id = s.id LIMIT $5',
    concat_ws(' AND ', 'true',
      CASE WHEN min_trust > 'unverified'
           THEN held || ' && (facet_keys(s.id, ''trust'', $1) || facet_keys(s.id, ''author'', $2))' END,
      CASE WHEN or_own THEN '(trust::text = ANY ($1) OR NOT (has_coauthors OR is_suspended))' END,
      CASE WHEN kinds <> '{}' THEN held || ' && facet_keys(s.id, ''kind'', $3)' END,
      CASE WHEN tags <> '{}' THEN held || ' @> facet_keys(s.id, ''tag'', $4)' END)
  ) USING enum_range(min_trust, NULL)::text[], ARRAY(SELECT name FROM caller() WHERE or_own), kinds, tags, most;
END $$;
GRANT EXECUTE ON FUNCTION readable_passing TO cairn_search;

-- Hints: which sections changed together with which paths. They only reorder what a recall matches.

-- Replaces a memory's hints, and says whether that changed any. Null where the caller may not write to it.
CREATE FUNCTION set_hints(hinted uuid, sections text[], paths text[], weights real[]) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m record;
BEGIN
  PERFORM require(cardinality(paths) <= 2000, 'a memory has at most 2000 hints');
  PERFORM lock_scopes(hinted);
  SELECT key, scope_id INTO m FROM memories WHERE id = hinted AND role_in(scope_id) >= 'writer';
  IF NOT FOUND THEN
    RETURN NULL;
  END IF;
  IF (SELECT count(*) FROM hints WHERE memory_key = m.key) = cardinality(paths) AND NOT EXISTS (
    SELECT section_key(section), path, weight FROM unnest(sections, paths, weights) sent (section, path, weight)
    EXCEPT SELECT section_key, path, weight FROM hints WHERE memory_key = m.key
  ) THEN
    RETURN false;
  END IF;
  DELETE FROM hints WHERE memory_key = m.key;
  INSERT INTO hints (memory_key, scope_id, section_key, path, weight)
  SELECT m.key, m.scope_id, section_key(section), path, weight
  FROM unnest(sections, paths, weights) sent (section, path, weight);
  PERFORM record_audit(caller(), m.scope_id, 'memory.hinted', hinted::text, jsonb_build_object('hints', cardinality(paths)));
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION set_hints TO cairn_memory;

-- Access

GRANT SELECT ON postings, vectors TO cairn_search;
CREATE POLICY read ON postings FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
CREATE POLICY read ON vectors FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));

GRANT SELECT ON passages, passage_postings TO cairn_search;
CREATE POLICY read ON passages FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON passage_postings FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));

CREATE POLICY read ON posting_blocks FOR SELECT TO cairn_search USING (scope_id IN (SELECT unnest(readable_scopes())));
GRANT SELECT ON posting_blocks TO cairn_search;

GRANT SELECT ON hints TO cairn_search;
CREATE POLICY read ON hints FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
