-- The comparer, which suspects notes of repeating or contradicting each other.

CREATE FUNCTION comparing_consumer(model_id int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'comparer:' || model_id::text;

-- What was written while it was away has not met it.
CREATE FUNCTION compare_again() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM compared WHERE memory_key = NEW.key;
  RETURN NULL;
END $$;
CREATE TRIGGER compare_again AFTER UPDATE OF status ON memories
  FOR EACH ROW WHEN (NEW.status = 'active' AND OLD.status <> 'active') EXECUTE FUNCTION compare_again();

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

-- Another model's suspicions go, unless a person has taken them up, and every memory is compared again.
CREATE FUNCTION forget_suspicions() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM links WHERE state = 'suspected';
  DELETE FROM compared;
  DELETE FROM cursors WHERE consumer LIKE 'comparer:%';
  DELETE FROM dead_letters WHERE consumer LIKE 'comparer:%';
  RETURN NULL;
END $$;
CREATE TRIGGER forget_suspicions AFTER UPDATE OF model ON comparing
  FOR EACH ROW WHEN (NEW.model <> OLD.model) EXECUTE FUNCTION forget_suspicions();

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

-- Access. It is trusted to read every text, and not who wrote it. All that it can add or remove is a suspicion.

GRANT SELECT (id, lineage) ON scopes TO cairn_comparer;
GRANT SELECT (scope_id, last_event) ON scope_counters TO cairn_comparer;
GRANT SELECT (scope_id, seq, type, memory_id, revision, at) ON events TO cairn_comparer;
GRANT SELECT (id, key, scope_id, kind, status, served_revision, head_revision, supersedes) ON memories TO cairn_comparer;
GRANT SELECT (scope_id, memory_id, number, kind, title, body) ON revisions TO cairn_comparer;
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
