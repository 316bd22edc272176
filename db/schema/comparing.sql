-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE comparing (
  is_on boolean NOT NULL
);
ALTER TABLE comparing ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON comparing TO cairn_comparer USING (true);
CREATE POLICY owner ON comparing TO cairn_owner USING (true);
GRANT SELECT, UPDATE ON TABLE comparing TO cairn_comparer;

CREATE TABLE compared (
  memory_key bigint NOT NULL,
  served_revision integer NOT NULL,
  head_revision integer NOT NULL,
  PRIMARY KEY (memory_key),
  FOREIGN KEY (memory_key) REFERENCES memories(key) ON DELETE CASCADE
);
ALTER TABLE compared ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON compared TO cairn_comparer USING (true);
CREATE POLICY owner ON compared TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE compared TO cairn_comparer;

-- The memories of these scopes, or of all, that wait for a model's vectors or for their passages.
CREATE FUNCTION embedding_backlog(model integer, scope_ids bigint[])
 RETURNS bigint
 LANGUAGE sql
 STABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
  SELECT count(*) FROM memories m
  WHERE model IS NOT NULL AND (scope_ids IS NULL OR scope_id = ANY (scope_ids))
    AND (NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model) OR m.key IN (SELECT memory_key FROM uncut))
    AND NOT EXISTS (SELECT FROM dead_letters WHERE memory_id = m.id AND consumer = embedding_consumer(model))
$$;

-- By its script, by its accents, or by the commonest words of the languages that have few accents.
CREATE FUNCTION seems_foreign(text text)
 RETURNS boolean
 LANGUAGE sql
 IMMUTABLE
RETURN ((regexp_count((text COLLATE pg_c_utf8),
    '\m(the|and|of|to|is|are|for|with|that|not|we|use|it|be|by|from)\M'::text, 1, 'i'::text) * 2) <
    (((regexp_count((text COLLATE pg_c_utf8), '(?![a-zA-Z])[[:alpha:]]'::text) / 3) + regexp_count((text COLLATE
    pg_c_utf8),
    '\m(der|die|das|und|ist|nicht|wird|mit|le|la|les|des|est|et|pour|el|los|las|que|por|para|una?|com|il|di|che|het|een|van|och|att|yang|dan)\M(?![./-]\w)'::text))
    - 1));

-- Whether an English model serves scopes in which a quarter of a sample, and at least three notes, seem foreign.
CREATE FUNCTION wants_multilingual(scope_ids bigint[])
 RETURNS boolean
 LANGUAGE sql
 STABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
  SELECT count(*) FILTER (WHERE seems_foreign(substr(r.body, 1, 500))) >= greatest(3, count(*) / 4.0)
  FROM (SELECT * FROM memories WHERE scope_id = ANY (scope_ids) AND status = 'active' LIMIT 300) m
  JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.served_revision)
  WHERE (SELECT model_name(spec) ~ '(all-MiniLM-L\d+-v2|-english|-en|-en-v[\d.]+)$' FROM models ORDER BY id DESC LIMIT 1)
$$;

-- The same for what the caller may read (promise 4).
CREATE FUNCTION caller_wants_multilingual()
 RETURNS boolean
 LANGUAGE sql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
RETURN wants_multilingual(readable_scopes());
GRANT EXECUTE ON FUNCTION caller_wants_multilingual TO cairn_memory;

-- What was written while it was away has not met it.
CREATE FUNCTION compare_again()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  DELETE FROM compared WHERE memory_key = NEW.key;
  RETURN NULL;
END $$;

CREATE FUNCTION comparing_consumer(model_id integer)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN ('comparer:'::text || (model_id)::text);

-- The comparer passed over what had no vectors, so it goes back when the embedder does. It goes with the model too.
CREATE FUNCTION follow_embedder()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE comparer text := replace(OLD.consumer, 'embedder:', 'comparer:');
BEGIN
  IF TG_OP = 'UPDATE' THEN
    UPDATE cursors SET seq = NEW.seq WHERE (consumer, scope_id) = (comparer, OLD.scope_id) AND seq > NEW.seq;
  ELSE
    DELETE FROM cursors WHERE (consumer, scope_id) = (comparer, OLD.scope_id);
    DELETE FROM dead_letters WHERE (consumer, scope_id) = (comparer, OLD.scope_id);
  END IF;
  RETURN NULL;
END $$;

-- The active memories of these scopes, or of all, that wait to be compared. None do while it is off.
CREATE FUNCTION comparison_backlog(scope_ids bigint[])
 RETURNS bigint
 LANGUAGE sql
 STABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
  SELECT count(*) FROM memories m, (SELECT id FROM models WHERE is_active) model
  WHERE (SELECT is_on FROM comparing) AND (scope_ids IS NULL OR scope_id = ANY (scope_ids)) AND status = 'active'
    AND NOT EXISTS (
      SELECT FROM compared WHERE (memory_key, served_revision, head_revision) = (m.key, m.served_revision, m.head_revision)
    )
    AND NOT EXISTS (
      SELECT FROM dead_letters
      WHERE memory_id = m.id AND consumer IN (embedding_consumer(model.id), comparing_consumer(model.id))
    )
$$;
