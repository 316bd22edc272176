-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE analyzer (
  version integer NOT NULL
);
ALTER TABLE analyzer ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON analyzer TO cairn_owner USING (true);

-- A B-tree, because under RLS PostgreSQL will not use a GIN index for @@, which is not leakproof.
-- Eager vacuuming keeps its scans index-only. A foreign key would double the cost of a write.
CREATE TABLE postings (
  term bigint NOT NULL,
  scope_id bigint NOT NULL,
  memory_key bigint NOT NULL,
  length integer NOT NULL,
  count smallint NOT NULL,
  PRIMARY KEY (term, scope_id, memory_key) INCLUDE (length, count)
) WITH (autovacuum_vacuum_insert_scale_factor=0.01);
CREATE TRIGGER added AFTER INSERT ON postings REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION
    empty_blocks();
CREATE TRIGGER altered AFTER UPDATE ON postings REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION
    empty_blocks();
CREATE TRIGGER removed AFTER DELETE ON postings REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION
    empty_blocks();
ALTER TABLE postings ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON postings TO cairn_owner USING (true);
CREATE POLICY read ON postings FOR SELECT TO cairn_search USING (scope_id = ANY ((( SELECT readable_scopes() AS
    readable_scopes))::bigint[]));
GRANT SELECT ON TABLE postings TO cairn_search;

CREATE TABLE models (
  id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
  spec jsonb NOT NULL,  -- all that decides a text's vector, and no secret
  is_active boolean NOT NULL DEFAULT false,
  background real,
  PRIMARY KEY (id),
  UNIQUE (spec)
);
CREATE UNIQUE INDEX models_one_active ON models USING btree (is_active) WHERE is_active;
ALTER TABLE models ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON models FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY embedder ON models TO cairn_embedder USING (true);
CREATE POLICY owner ON models TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE models TO cairn_embedder;
GRANT SELECT ON TABLE models TO cairn_comparer;

CREATE TABLE vectors (
  memory_key bigint NOT NULL,
  scope_id bigint NOT NULL,
  model_id integer NOT NULL,
  chunk integer NOT NULL,
  sketch bit varying NOT NULL,  -- one bit a dimension, for the first pass
  embedding halfvec NOT NULL,
  passage smallint,
  cell integer,
  PRIMARY KEY (memory_key, model_id, chunk),
  FOREIGN KEY (memory_key) REFERENCES memories(key) ON DELETE CASCADE,
  FOREIGN KEY (model_id) REFERENCES models(id) ON DELETE CASCADE
) WITH (autovacuum_vacuum_insert_scale_factor=0.01, autovacuum_vacuum_scale_factor=0.02);
CREATE INDEX vectors_by_cell ON vectors USING btree (cell, scope_id) INCLUDE (memory_key, sketch) WHERE cell IS NOT
    NULL;
CREATE INDEX vectors_sketches ON vectors USING btree (scope_id, model_id) INCLUDE (memory_key, sketch);
CREATE INDEX vectors_unplaced ON vectors USING btree (scope_id, model_id) WHERE cell IS NULL;
CREATE TRIGGER place BEFORE INSERT ON vectors FOR EACH ROW EXECUTE FUNCTION place_vector();
ALTER TABLE vectors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON vectors FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY embedder ON vectors FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY embedder_places ON vectors FOR UPDATE TO cairn_embedder USING (true);
CREATE POLICY owner ON vectors TO cairn_owner USING (true);
CREATE POLICY read ON vectors FOR SELECT TO cairn_search USING (scope_id = ANY ((( SELECT readable_scopes() AS
    readable_scopes))::bigint[]));
GRANT SELECT ON TABLE vectors TO cairn_comparer, cairn_search;
GRANT SELECT, UPDATE (cell) ON TABLE vectors TO cairn_embedder;

CREATE TABLE cursors (
  consumer text NOT NULL,
  scope_id bigint NOT NULL,
  seq bigint NOT NULL,  -- the last event that is done
  PRIMARY KEY (consumer, scope_id),
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
) WITH (fillfactor=50);
CREATE INDEX cursors_by_scope ON cursors USING btree (scope_id);
CREATE TRIGGER forget AFTER DELETE ON cursors FOR EACH ROW WHEN (old.consumer ~~ 'embedder:%'::text) EXECUTE FUNCTION
    follow_embedder();
CREATE TRIGGER rewind AFTER UPDATE ON cursors FOR EACH ROW WHEN (new.seq < old.seq AND old.consumer ~~
    'embedder:%'::text) EXECUTE FUNCTION follow_embedder();
ALTER TABLE cursors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON cursors TO cairn_comparer USING (consumer ~~ 'comparer:%'::text);
CREATE POLICY comparer_follows ON cursors FOR SELECT TO cairn_comparer USING (consumer ~~ 'embedder:%'::text);
CREATE POLICY embedder ON cursors TO cairn_embedder USING (consumer ~~ 'embedder:%'::text);
CREATE POLICY notifier ON cursors TO cairn_notifier USING (consumer ~~ 'notifier:%'::text);
CREATE POLICY owner ON cursors TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE cursors TO cairn_comparer, cairn_embedder, cairn_notifier;

CREATE TABLE dead_letters (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  consumer text NOT NULL,
  scope_id bigint NOT NULL,
  seq bigint NOT NULL,
  memory_id uuid,
  error text NOT NULL,
  at timestamp with time zone NOT NULL DEFAULT now(),
  is_replayed boolean NOT NULL DEFAULT false,
  PRIMARY KEY (id),
  UNIQUE (memory_id, consumer),
  FOREIGN KEY (memory_id) REFERENCES memories(id) ON DELETE CASCADE,
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
);
CREATE INDEX dead_letters_scope_id_idx ON dead_letters USING btree (scope_id);
CREATE UNIQUE INDEX dead_letters_by_event ON dead_letters USING btree (consumer, scope_id, seq);
ALTER TABLE dead_letters ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON dead_letters TO cairn_comparer USING (consumer ~~ 'comparer:%'::text);
CREATE POLICY embedder ON dead_letters TO cairn_embedder USING (consumer ~~ 'embedder:%'::text);
CREATE POLICY mirror ON dead_letters TO cairn_mirror USING (consumer ~~ 'mirror:%'::text);
CREATE POLICY notifier ON dead_letters TO cairn_notifier USING (consumer ~~ 'notifier:%'::text);
CREATE POLICY owner ON dead_letters TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE dead_letters TO cairn_comparer, cairn_embedder, cairn_mirror,
    cairn_notifier;

-- An acknowledged write is findable at once (promise 6), and no passage outlives its text (promise 2).
-- Last defined in 0014_passages.
CREATE FUNCTION index_memory()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

CREATE FUNCTION embedding_consumer(model_id integer)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN ('embedder:'::text || (model_id)::text);
GRANT EXECUTE ON FUNCTION embedding_consumer TO cairn_embedder;

-- For a text of one passage. The first release's embedder calls it for every text, and its vectors then
-- serve until each passage has its own.
-- Last defined in 0014_passages.
CREATE FUNCTION store_vectors(model integer, embedded uuid, revision integer, embeddings halfvec[])
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
GRANT EXECUTE ON FUNCTION store_vectors TO cairn_embedder;

-- Whether some memory in the caller's reach has no vector yet (promise 8). Only events past a
-- cursor, and dead letters, can name one, so this costs nothing while the embedder keeps up.
CREATE FUNCTION has_unembedded(model integer)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
