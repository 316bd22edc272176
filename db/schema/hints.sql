-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE hints (
  memory_key bigint NOT NULL,
  scope_id bigint NOT NULL,
  section_key bigint NOT NULL,
  path text COLLATE "C" NOT NULL,
  weight real NOT NULL,
  PRIMARY KEY (memory_key, section_key, path),
  FOREIGN KEY (memory_key) REFERENCES memories(key) ON DELETE CASCADE,
  CHECK (octet_length(path) <= 1000),
  CHECK (weight > 0::double precision AND weight <= 10000::double precision)
);
CREATE INDEX hints_path_scope_id_idx ON hints USING btree (path, scope_id);
ALTER TABLE hints ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON hints TO cairn_owner USING (true);
CREATE POLICY read ON hints FOR SELECT TO cairn_search USING (scope_id = ANY ((( SELECT readable_scopes() AS
    readable_scopes))::bigint[]));
GRANT SELECT ON TABLE hints TO cairn_search;

-- Replaces a memory's hints, and says whether that changed any. Null where the caller may not write to it.
CREATE FUNCTION set_hints(hinted uuid, sections text[], paths text[], weights real[])
 RETURNS boolean
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
