-- Which sections changed together with which paths. Hints reorder what a recall matches, and nothing else:
-- they lie outside the revision, open no review, and are never shown.

CREATE TABLE hints (
  memory_key bigint NOT NULL REFERENCES memories (key) ON DELETE CASCADE,
  scope_id bigint NOT NULL,
  section_key bigint NOT NULL,
  path text COLLATE "C" NOT NULL CHECK (octet_length(path) <= 1000),
  weight real NOT NULL CHECK (weight > 0 AND weight <= 10000),
  PRIMARY KEY (memory_key, section_key, path)
);
CREATE INDEX ON hints (path, scope_id);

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

CALL protect('hints');
GRANT EXECUTE ON FUNCTION set_hints TO cairn_memory;
GRANT SELECT ON hints TO cairn_search;
CREATE POLICY read ON hints FOR SELECT TO cairn_search  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
