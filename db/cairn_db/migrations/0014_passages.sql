-- The passages of each served text that has several. They are derived in the background, by the embedder.
-- Until then the text is found by its postings, and search cuts it when it is a hit.

ALTER TABLE scope_counters ADD extra_passages bigint NOT NULL DEFAULT 0;  -- past each memory's first
ALTER TABLE vectors ADD passage smallint;  -- null where the chunks were cut from the whole text

-- A trail can be longer than an index entry.
CREATE FUNCTION section_key(section text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(section COLLATE "C", 0);

CREATE TABLE passages (
  memory_key bigint NOT NULL REFERENCES memories (key) ON DELETE CASCADE,
  scope_id bigint NOT NULL,
  number smallint NOT NULL,  -- from 0
  section text NOT NULL,
  section_key bigint GENERATED ALWAYS AS (section_key(section)) STORED,
  section_chars int NOT NULL,  -- of all its passages
  text text NOT NULL,
  PRIMARY KEY (memory_key, number)
);
CREATE INDEX ON passages (memory_key, section_key);

-- A row for a term and a memory, not for each passage, which would take three times as many.
CREATE TABLE passage_postings (
  term bigint NOT NULL,
  scope_id bigint NOT NULL,
  memory_key bigint NOT NULL,
  places bytea NOT NULL,  -- as cairn_common/passage_terms.py packs them
  PRIMARY KEY (term, scope_id, memory_key)
);
CREATE INDEX ON passage_postings (memory_key);

-- Texts that await their passages, or a vector for each. A queue and not a cursor, so that a short note
-- costs nothing, and an older release's embedder cannot pass a long one by.
CREATE TABLE uncut (
  memory_key bigint PRIMARY KEY REFERENCES memories (key) ON DELETE CASCADE,
  has_passages boolean NOT NULL DEFAULT false,
  attempts int NOT NULL DEFAULT 0,
  due timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX ON uncut (due);

-- True wherever cairn_common.passages.split finds several. Any other character may be a space to Python.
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

-- An acknowledged write is findable at once (promise 6), and no passage outlives its text (promise 2).
CREATE OR REPLACE FUNCTION index_memory() RETURNS trigger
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

-- For a text of one passage. The first release's embedder calls it for every text, and its vectors then
-- serve until each passage has its own.
CREATE OR REPLACE FUNCTION store_vectors(model int, embedded uuid, revision int, embeddings halfvec[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m record := lock_served(embedded, revision);
BEGIN
  INSERT INTO vectors (memory_key, scope_id, model_id, chunk, sketch, embedding)
  SELECT m.key, m.scope_id, model, chunk, binary_quantize(embedding), embedding
  FROM unnest(embeddings) WITH ORDINALITY e (embedding, chunk)
  WHERE m.key IS NOT NULL AND NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model);
  IF FOUND AND EXISTS (SELECT FROM passages WHERE memory_key = m.key) THEN
    INSERT INTO uncut (memory_key, has_passages) VALUES (m.key, true) ON CONFLICT DO NOTHING;
  END IF;
  DELETE FROM dead_letters WHERE memory_id = embedded AND consumer = embedding_consumer(model);
END $$;

CALL protect('passages', 'passage_postings', 'uncut');

GRANT SELECT ON passages, passage_postings TO cairn_search;
CREATE POLICY read ON passages FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON passage_postings FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));

GRANT EXECUTE ON FUNCTION store_passages, store_passage_vectors TO cairn_embedder;
GRANT SELECT, UPDATE (attempts, due) ON uncut TO cairn_embedder;
CREATE POLICY embedder ON uncut TO cairn_embedder USING (true);

-- step: backfill memories.key
INSERT INTO uncut (memory_key)
SELECT m.key FROM memories m JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.served_revision)
WHERE m.key BETWEEN $1 AND $2 AND may_have_passages(r.body) FOR KEY SHARE OF m
ON CONFLICT DO NOTHING;

-- step: index
CREATE INDEX CONCURRENTLY revisions_with_anchors ON revisions (scope_id) WHERE anchors <> '{}';

-- step: index
CREATE INDEX CONCURRENTLY memories_in_force ON memories (scope_id) WHERE trust = 'approved' AND status = 'active';
