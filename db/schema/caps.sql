-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- The bytes of a scope's revisions. Beside scope_counters, so that an organization's sum reads no other table.
CREATE TABLE scope_sizes (
  scope_id bigint NOT NULL,
  org_id bigint NOT NULL,
  bytes bigint NOT NULL,
  PRIMARY KEY (scope_id),
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
) WITH (fillfactor=50);
CREATE INDEX scope_sizes_org_id_idx ON scope_sizes USING btree (org_id);
ALTER TABLE scope_sizes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON scope_sizes TO cairn_owner USING (true);

CREATE TABLE storage_cap (
  org_bytes bigint NOT NULL,  -- the memory service's setting, as of its last start; 0 is off
  counted_since timestamp with time zone NOT NULL  -- earlier revisions are counted by the backfill
);
ALTER TABLE storage_cap ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY announce ON storage_cap TO cairn_memory USING (true);
CREATE POLICY owner ON storage_cap TO cairn_owner USING (true);
GRANT SELECT (org_bytes), UPDATE (org_bytes) ON TABLE storage_cap TO cairn_memory;

CREATE FUNCTION revision_bytes(r revisions)
 RETURNS bigint
 LANGUAGE sql
 STABLE
RETURN ((((octet_length((r).body))::bigint + octet_length((r).title)) + octet_length((r).source)) +
    octet_length(array_to_string(((r).tags || (r).anchors), ''::text)));

CREATE FUNCTION count_revision()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    UPDATE scope_sizes SET bytes = bytes - revision_bytes(OLD) WHERE scope_id = OLD.scope_id;
  ELSE
    INSERT INTO scope_sizes AS s SELECT id, org_id, revision_bytes(NEW) FROM scopes WHERE id = NEW.scope_id
    ON CONFLICT (scope_id) DO UPDATE SET bytes = s.bytes + excluded.bytes;
  END IF;
  RETURN NULL;
END $$;

-- A retry inserts nothing, so it still gets its first result. Writes to different scopes at one moment may each take
-- the last room. A promotion's copy has its author already, and passes: a full organization can still decide reviews.
CREATE FUNCTION require_room()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
