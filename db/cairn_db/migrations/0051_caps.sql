-- The bytes of a scope's revisions. Beside scope_counters, so that an organization's sum reads no other table.
CREATE TABLE scope_sizes (
  scope_id bigint PRIMARY KEY REFERENCES scopes ON DELETE CASCADE,
  org_id bigint NOT NULL,
  bytes bigint NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX ON scope_sizes (org_id);

CREATE TABLE storage_cap (
  org_bytes bigint NOT NULL,  -- the memory service's setting, as of its last start; 0 is off
  counted_since timestamptz NOT NULL  -- earlier revisions are counted by the backfill
);
INSERT INTO storage_cap VALUES (0, clock_timestamp());
CALL protect('scope_sizes', 'storage_cap');
CREATE POLICY announce ON storage_cap TO cairn_memory USING (true);
GRANT SELECT (org_bytes), UPDATE (org_bytes) ON storage_cap TO cairn_memory;

CREATE FUNCTION revision_bytes(r revisions) RETURNS bigint LANGUAGE sql STABLE
RETURN octet_length(r.body)::bigint + octet_length(r.title) + octet_length(r.source)
       + octet_length(array_to_string(r.tags || r.anchors, ''));

CREATE FUNCTION count_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    UPDATE scope_sizes SET bytes = bytes - revision_bytes(OLD) WHERE scope_id = OLD.scope_id;
  ELSE
    INSERT INTO scope_sizes AS s SELECT id, org_id, revision_bytes(NEW) FROM scopes WHERE id = NEW.scope_id
    ON CONFLICT (scope_id) DO UPDATE SET bytes = s.bytes + excluded.bytes;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT OR DELETE ON revisions FOR EACH ROW EXECUTE FUNCTION count_revision();

-- A retry inserts nothing, so it still gets its first result. Writes to different scopes at one moment may each take
-- the last room. A promotion's copy has its author already, and passes: a full organization can still decide reviews.
CREATE FUNCTION require_room() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE cap bigint := (SELECT org_bytes FROM storage_cap);
BEGIN
  -- Format 1 names no analyzer, and could not explain the refusal.
  IF cap > 0 AND current_setting('cairn.analyzer', true) <> '' THEN
    IF revision_bytes(NEW) + (SELECT coalesce(sum(bytes), 0) FROM scope_sizes WHERE org_id = (SELECT org_id FROM caller())) > cap THEN
      RAISE SQLSTATE 'CA002' USING MESSAGE = 'the organization is full';
    END IF;
  END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER cap BEFORE INSERT ON revisions FOR EACH ROW WHEN (NEW.author_id IS NULL) EXECUTE FUNCTION require_room();

-- step: backfill memories.key
INSERT INTO scope_sizes AS s
SELECT o.id, o.org_id, sum(revision_bytes(r))
FROM memories m JOIN scopes o ON o.id = m.scope_id JOIN revisions r ON (r.scope_id, r.memory_id) = (m.scope_id, m.id)
WHERE m.key BETWEEN $1 AND $2 AND r.created_at < (SELECT counted_since FROM storage_cap)
GROUP BY o.id ORDER BY o.id
ON CONFLICT (scope_id) DO UPDATE SET bytes = s.bytes + excluded.bytes;
