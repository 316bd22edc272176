-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE passages (
  memory_key bigint NOT NULL,
  scope_id bigint NOT NULL,
  number smallint NOT NULL,  -- from 0
  section text NOT NULL,
  section_key bigint GENERATED ALWAYS AS (section_key(section)) STORED,
  section_chars integer NOT NULL,  -- of all its passages
  text text NOT NULL,
  PRIMARY KEY (memory_key, number),
  FOREIGN KEY (memory_key) REFERENCES memories(key) ON DELETE CASCADE
);
CREATE INDEX passages_memory_key_section_key_idx ON passages USING btree (memory_key, section_key);
ALTER TABLE passages ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON passages TO cairn_owner USING (true);
CREATE POLICY read ON passages FOR SELECT TO cairn_search USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)));
GRANT SELECT ON TABLE passages TO cairn_search;

-- A row for a term and a memory, not for each passage, which would take three times as many.
CREATE TABLE passage_postings (
  term bigint NOT NULL,
  scope_id bigint NOT NULL,
  memory_key bigint NOT NULL,
  places bytea NOT NULL,  -- as cairn_common/passage_terms.py packs them
  PRIMARY KEY (term, scope_id, memory_key)
);
CREATE INDEX passage_postings_memory_key_idx ON passage_postings USING btree (memory_key);
ALTER TABLE passage_postings ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON passage_postings TO cairn_owner USING (true);
CREATE POLICY read ON passage_postings FOR SELECT TO cairn_search USING (scope_id = ANY ((( SELECT readable_scopes() AS
    readable_scopes))::bigint[]));
GRANT SELECT ON TABLE passage_postings TO cairn_search;

-- Texts that await their passages, or a vector for each. A queue and not a cursor, so that a short note
-- costs nothing, and an older release's embedder cannot pass a long one by.
CREATE TABLE uncut (
  memory_key bigint NOT NULL,
  has_passages boolean NOT NULL DEFAULT false,
  attempts integer NOT NULL DEFAULT 0,
  due timestamp with time zone NOT NULL DEFAULT now(),
  PRIMARY KEY (memory_key),
  FOREIGN KEY (memory_key) REFERENCES memories(key) ON DELETE CASCADE
) WITH (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=1000);
CREATE INDEX uncut_due_idx ON uncut USING btree (due);
ALTER TABLE uncut ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY embedder ON uncut TO cairn_embedder USING ((EXISTS ( SELECT FROM scope_counters WHERE
    scope_counters.scope_id = (( SELECT memories.scope_id FROM memories WHERE memories.key = uncut.memory_key)) OFFSET
    0)));
CREATE POLICY owner ON uncut TO cairn_owner USING (true);
GRANT SELECT, UPDATE (attempts, due) ON TABLE uncut TO cairn_embedder;

-- A trail can be longer than an index entry.
CREATE FUNCTION section_key(section text)
 RETURNS bigint
 LANGUAGE sql
 IMMUTABLE
RETURN hashtextextended((section COLLATE "C"), (0)::bigint);

-- True wherever cairn_common.passages.split finds several. Any other character may be a space to Python.
CREATE FUNCTION may_have_passages(body text)
 RETURNS boolean
 LANGUAGE sql
 IMMUTABLE
RETURN ((octet_length(body) > 2000) OR (((body COLLATE "C") ~ '#[^!-~]|[\r\n][!-/:-@[-`{-~]{2,}[^!-~]*([\r\n]|$)'::text)
    AND ((body COLLATE "C") ~ '[\r\n]'::text)));

CREATE FUNCTION queue_uncut(queued bigint)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  INSERT INTO uncut (memory_key) VALUES (queued)
  ON CONFLICT (memory_key) DO UPDATE SET has_passages = false, attempts = 0, due = now();
END $$;

CREATE FUNCTION drop_passages(in_scope bigint, of_memory bigint)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
CREATE FUNCTION requeue_uncut()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM queue_uncut(key) FROM memories
  WHERE id = NEW.memory_id AND served_revision = NEW.number AND may_have_passages(NEW.body);
  RETURN NULL;
END $$;

-- The memory, locked against edits, if it still serves this revision.
CREATE FUNCTION lock_served(wanted uuid, revision integer, OUT key bigint, OUT scope_id bigint)
 RETURNS record
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY(SELECT m.scope_id FROM memories m WHERE id = wanted));
  SELECT m.key, m.scope_id INTO key, scope_id FROM memories m WHERE id = wanted AND served_revision = revision;
END $$;

CREATE FUNCTION leave_uncut(done bigint)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  DELETE FROM uncut WHERE memory_key = done AND has_passages AND NOT (
    EXISTS (SELECT FROM passages WHERE memory_key = done)
    AND EXISTS (SELECT FROM vectors WHERE memory_key = done AND passage IS NULL)
  );
END $$;

-- Empty arrays say that the text is one passage.
CREATE FUNCTION store_passages(cut uuid, revision integer, sections text[], texts text[], terms bigint[], places bytea[])
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Each vector with the number of its passage. They replace any that were cut from the whole text.
CREATE FUNCTION store_passage_vectors(model integer, embedded uuid, revision integer, embeddings halfvec[], numbers smallint[])
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
