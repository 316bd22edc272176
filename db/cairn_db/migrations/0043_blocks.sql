-- The postings of a common term in a large scope, packed so that a search reads hundreds for the price of a few.
-- They are a copy, made by the embedder, and never stale: a change to a posting empties its block in the same
-- transaction, and search reads an empty block's range from the rows.

ALTER TABLE scope_counters ADD packed_to bigint NOT NULL DEFAULT 0;  -- no block of the scope goes past this key

CREATE TABLE posting_blocks (
  term bigint NOT NULL,
  scope_id bigint NOT NULL REFERENCES scopes ON DELETE CASCADE,
  last_key bigint NOT NULL,
  first_key bigint NOT NULL,
  packed bytea,
  PRIMARY KEY (scope_id, term, last_key)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX posting_blocks_emptied ON posting_blocks (scope_id) WHERE packed IS NULL;

-- How far the embedder has looked for common terms. One row.
CREATE TABLE packing (
  analyzer int NOT NULL,
  last_key bigint NOT NULL
);
INSERT INTO packing VALUES (0, 0);

CALL protect('posting_blocks', 'packing');
CREATE POLICY read ON posting_blocks FOR SELECT TO cairn_search USING (scope_id IN (SELECT unnest(readable_scopes())));
GRANT SELECT ON posting_blocks TO cairn_search;

-- As cairn_search/rules/words.py reads it.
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
