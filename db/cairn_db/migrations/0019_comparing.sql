-- The memories of these scopes, or of all, that wait for a model's vectors or for their passages.
CREATE FUNCTION embedding_backlog(model int, scope_ids bigint[]) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FROM memories m
  WHERE model IS NOT NULL AND (scope_ids IS NULL OR scope_id = ANY (scope_ids))
    AND (NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model) OR m.key IN (SELECT memory_key FROM uncut))
    AND NOT EXISTS (SELECT FROM dead_letters WHERE memory_id = m.id AND consumer = embedding_consumer(model))
$$;

-- By its script, by its accents, or by the commonest words of the languages that have few accents.
CREATE FUNCTION seems_foreign(text text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN regexp_count(text COLLATE pg_c_utf8, '\m(the|and|of|to|is|are|for|with|that|not|we|use|it|be|by|from)\M', 1, 'i') * 2
  < regexp_count(text COLLATE pg_c_utf8, '(?![a-zA-Z])[[:alpha:]]') / 3 + regexp_count(
    text COLLATE pg_c_utf8,
    '\m(der|die|das|und|ist|nicht|wird|mit|le|la|les|des|est|et|pour|el|los|las|que|por|para|una?|com|il|di|che|het|een|van|och|att|yang|dan)\M(?![./-]\w)'
  ) - 1;

-- Whether an English model serves scopes in which a quarter of a sample, and at least three notes, seem foreign.
CREATE FUNCTION wants_multilingual(scope_ids bigint[]) RETURNS boolean LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FILTER (WHERE seems_foreign(substr(r.body, 1, 500))) >= greatest(3, count(*) / 4.0)
  FROM (SELECT * FROM memories WHERE scope_id = ANY (scope_ids) AND status = 'active' LIMIT 300) m
  JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.served_revision)
  WHERE (SELECT model_name(spec) ~ '(all-MiniLM-L\d+-v2|-english|-en|-en-v[\d.]+)$' FROM models ORDER BY id DESC LIMIT 1)
$$;

-- The same for what the caller may read (promise 4).
CREATE FUNCTION caller_wants_multilingual() RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT
RETURN wants_multilingual(readable_scopes());
GRANT EXECUTE ON FUNCTION caller_wants_multilingual TO cairn_memory;

-- The comparer, which suspects notes of repeating or contradicting each other.

-- A model's usual cosine for unrelated texts, as the embedder measured it.
ALTER TABLE models ADD background real;

CREATE TABLE comparing (is_on boolean NOT NULL);  -- as the comparer that started last was set
INSERT INTO comparing VALUES (false);

CREATE TABLE compared (
  memory_key bigint PRIMARY KEY REFERENCES memories (key) ON DELETE CASCADE,
  served_revision int NOT NULL,
  head_revision int NOT NULL
);

-- What was written while it was away has not met it.
CREATE FUNCTION compare_again() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM compared WHERE memory_key = NEW.key;
  RETURN NULL;
END $$;
CREATE TRIGGER compare_again AFTER UPDATE OF status ON memories
  FOR EACH ROW WHEN (NEW.status = 'active' AND OLD.status <> 'active') EXECUTE FUNCTION compare_again();

CREATE FUNCTION comparing_consumer(model_id int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'comparer:' || model_id::text;

-- The comparer passed over what had no vectors, so it goes back when the embedder does. It goes with the model too.
CREATE FUNCTION follow_embedder() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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
CREATE TRIGGER rewind AFTER UPDATE ON cursors
  FOR EACH ROW WHEN (NEW.seq < OLD.seq AND OLD.consumer LIKE 'embedder:%') EXECUTE FUNCTION follow_embedder();
CREATE TRIGGER forget AFTER DELETE ON cursors
  FOR EACH ROW WHEN (OLD.consumer LIKE 'embedder:%') EXECUTE FUNCTION follow_embedder();

-- The active memories of these scopes, or of all, that wait to be compared. None do while it is off.
CREATE FUNCTION comparison_backlog(scope_ids bigint[]) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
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

-- What waits, for metrics. These are totals over the whole installation, so they name no tenant (promise 4).
CREATE OR REPLACE FUNCTION backlog_totals() RETURNS TABLE (queue text, items bigint, age_s float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH behind AS (
    -- The model that search uses. A successor's backfill delays nobody.
    SELECT 'embedder' AS queue, c.scope_id, c.last_event, coalesce(k.seq, 0) AS done
    FROM (SELECT id FROM models ORDER BY is_active DESC, id DESC LIMIT 1) model CROSS JOIN scope_counters c
    LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = embedding_consumer(model.id)
    UNION ALL
    SELECT 'comparer', c.scope_id, c.last_event, coalesce(k.seq, 0)
    FROM models model CROSS JOIN scope_counters c
    LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = comparing_consumer(model.id)
    WHERE model.is_active AND (SELECT is_on FROM comparing)
    UNION ALL
    SELECT 'mirror', scope_id, done + backlog, done FROM mirror_lags
  ), waiting (queue, items, since) AS (
    SELECT queue, last_event - done, (SELECT at FROM events WHERE scope_id = b.scope_id AND seq = done + 1)
    FROM behind b WHERE last_event > done
    UNION ALL
    SELECT 'outbox', count(*), (
      SELECT e.at FROM outbox o JOIN events e USING (scope_id, seq) ORDER BY o.id LIMIT 1
    ) FROM outbox
    UNION ALL
    SELECT 'dead_letters', count(*), min(at) FROM dead_letters
    UNION ALL
    SELECT 'stopped_mirrors', count(*), NULL FROM mirrors WHERE is_stopped AND removed_at IS NULL
    UNION ALL
    SELECT 'reviews', count(*), min(created_at) FROM reviews WHERE state = 'open'
    UNION ALL
    VALUES ('embedder', 0, NULL::timestamptz), ('mirror', 0, NULL), ('comparer', 0, NULL)
  )
  SELECT queue, sum(items)::bigint, greatest(extract(epoch FROM now() - min(since)), 0)::float8
  FROM waiting GROUP BY queue
$$;

CALL protect('comparing', 'compared');

-- step: role comparer
-- It is trusted to read every text, and not who wrote it. All that it can add is a suspicion.
GRANT EXECUTE ON FUNCTION record_suspicion TO cairn_comparer;
GRANT SELECT (id, lineage) ON scopes TO cairn_comparer;
GRANT SELECT (scope_id, last_event) ON scope_counters TO cairn_comparer;
GRANT SELECT (scope_id, seq, type, memory_id, revision, at) ON events TO cairn_comparer;
GRANT SELECT (id, key, scope_id, status, served_revision, head_revision, supersedes) ON memories TO cairn_comparer;
GRANT SELECT (scope_id, memory_id, number, title, body) ON revisions TO cairn_comparer;
GRANT SELECT ON models, vectors TO cairn_comparer;
GRANT SELECT, UPDATE ON comparing TO cairn_comparer;
GRANT SELECT, INSERT, UPDATE, DELETE ON compared, cursors, dead_letters, leases TO cairn_comparer;
CREATE POLICY comparer ON scopes FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON scope_counters FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON events FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON memories FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON revisions FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON models FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON vectors FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY comparer ON comparing TO cairn_comparer USING (true);
CREATE POLICY comparer ON compared TO cairn_comparer USING (true);
CREATE POLICY comparer ON cursors TO cairn_comparer USING (consumer LIKE 'comparer:%');
CREATE POLICY comparer_follows ON cursors FOR SELECT TO cairn_comparer USING (consumer LIKE 'embedder:%');
CREATE POLICY comparer ON dead_letters TO cairn_comparer USING (consumer LIKE 'comparer:%');
CREATE POLICY comparer ON leases TO cairn_comparer USING (name LIKE 'comparer:%');
