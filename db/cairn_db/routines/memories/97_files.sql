-- The bytes of memories' files. No service writes a blob: a revision names a hash, and a definer copies the bytes from
-- the caller's uploads, or from a scope that the caller reads. So a hash alone gives nothing.

-- Reading

-- What the promotions offer that the caller decides, whose scope they may not read.
CREATE FUNCTION offered_blobs() RETURNS TABLE (sha256 text, scope_id bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT file ->> 'sha256', r.scope_id
  FROM reviews v JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (v.scope_id, v.memory_id, v.revision),
       jsonb_array_elements(r.files) file
  WHERE v.deciding_scope_id = ANY ((SELECT deciding_scopes())::bigint[]) AND v.action = 'promote' AND v.state <> 'void'
$$;
GRANT EXECUTE ON FUNCTION offered_blobs TO cairn_memory;

CREATE VIEW whole_files WITH (security_invoker) AS
SELECT sha256, is_text, bytes FROM blobs UNION ALL SELECT sha256, is_text, bytes FROM uploads WHERE is_text IS NOT NULL;

GRANT SELECT ON blobs, uploads, whole_files TO cairn_memory, cairn_embedder;
GRANT SELECT ON blobs TO cairn_mirror, cairn_search;
CREATE POLICY read ON blobs FOR SELECT TO cairn_memory USING (  -- promise 4
  scope_id IN (SELECT unnest(readable_scopes())) OR (sha256, scope_id) IN (SELECT * FROM offered_blobs())
);
CREATE POLICY search ON blobs FOR SELECT TO cairn_search USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON uploads FOR SELECT TO cairn_memory USING (credential_id = (SELECT credential_id FROM caller()));
CREATE POLICY embedder ON blobs FOR SELECT TO cairn_embedder USING (true);  -- to rebuild search terms

-- The paths, and a mebibyte of the text files, the smallest first.
CREATE FUNCTION searched_bytes(files jsonb) RETURNS bytea[] LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT ARRAY(SELECT convert_to(file ->> 'path', 'UTF8') FROM jsonb_array_elements(files) file) || ARRAY(
    SELECT substr(bytes, 1, room::int) FROM (
      SELECT bytes, 1048576 + length(bytes) - sum(length(bytes)) OVER (ORDER BY length(bytes), file ->> 'path') AS room
      FROM jsonb_array_elements(files) file,
           LATERAL (SELECT * FROM whole_files WHERE sha256 = file ->> 'sha256' LIMIT 1) held
      WHERE is_text
    ) texts WHERE room > 0
  )
$$;
GRANT EXECUTE ON FUNCTION searched_bytes TO cairn_memory, cairn_embedder;

-- Uploads

-- A person's uploads take at most 100 MiB: the oldest make room, so that a failed import blocks no later one.
CREATE FUNCTION add_upload(hash text, at int, sent bytea, as_text boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  IF me.read_only IS NOT FALSE THEN
    RETURN false;
  END IF;
  PERFORM require_room_for(at + length(sent));
  INSERT INTO uploads AS u VALUES (me.credential_id, hash, at, me.principal_id, me.org_id, as_text, sent)
  ON CONFLICT (sha256, credential_id, start) DO UPDATE
  SET (is_text, bytes, sent_at) = (excluded.is_text, excluded.bytes, excluded.sent_at) WHERE u.is_text IS NULL;
  DELETE FROM uploads WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM (
      SELECT ctid, sum(length(bytes) + 4096) OVER (ORDER BY sent_at DESC) AS held FROM uploads
      WHERE principal_id = me.principal_id
    ) newest WHERE held > 100 * 1048576
  ));
  RETURN true;
END $$;

CREATE FUNCTION drop_parts(hash text) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  DELETE FROM uploads WHERE (sha256, credential_id) = (hash, (SELECT credential_id FROM caller())) AND is_text IS NULL
$$;
GRANT EXECUTE ON FUNCTION add_upload, drop_parts TO cairn_memory;

CREATE TRIGGER disk BEFORE INSERT ON uploads FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();

-- Keeping

-- For a promotion, before it inserts the revision.
CREATE FUNCTION copy_blobs(files jsonb, source bigint, target bigint) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
  INSERT INTO blobs SELECT sha256, target, is_text, bytes FROM blobs
  WHERE scope_id = source AND sha256 = ANY (ARRAY(SELECT file ->> 'sha256' FROM jsonb_array_elements(files) file))
  ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION attach_files() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  mine uuid := (caller()).credential_id;
  readable bigint[] := readable_scopes();
  file record;
  has_grown boolean := false;
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  FOR file IN SELECT * FROM jsonb_to_recordset(NEW.files) AS listed (sha256 text, size int) LOOP
    IF NOT EXISTS (SELECT FROM blobs WHERE (sha256, scope_id) = (file.sha256, NEW.scope_id)) THEN
      INSERT INTO blobs SELECT file.sha256, NEW.scope_id, is_text, bytes FROM (
        SELECT is_text, bytes FROM uploads WHERE (sha256, credential_id) = (file.sha256, mine) AND is_text IS NOT NULL
        UNION ALL
        SELECT is_text, bytes FROM blobs WHERE sha256 = file.sha256 AND scope_id = ANY (readable)
      ) held LIMIT 1;
      has_grown := true;
    END IF;
    PERFORM require(
      (SELECT length(bytes) FROM blobs WHERE (sha256, scope_id) = (file.sha256, NEW.scope_id)) = file.size,
      'a revision names files that its writer holds'
    );
    DELETE FROM uploads WHERE (sha256, credential_id) = (file.sha256, mine);
    INSERT INTO blob_uses VALUES (NEW.scope_id, NEW.memory_id, file.sha256) ON CONFLICT DO NOTHING;
  END LOOP;
  IF has_grown THEN
    PERFORM require_room_for(revision_bytes(NEW));
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER attach AFTER INSERT ON revisions
  FOR EACH ROW WHEN (NEW.files IS NOT NULL) EXECUTE FUNCTION attach_files();

-- Whatever deletes a memory holds its scope's lock. A purge also takes the copies that wait among the uploads.
CREATE FUNCTION release_blob() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM blob_uses WHERE (sha256, scope_id) = (OLD.sha256, OLD.scope_id)) THEN
    DELETE FROM blobs WHERE (sha256, scope_id) = (OLD.sha256, OLD.scope_id);
    DELETE FROM uploads WHERE sha256 = OLD.sha256 AND org_id IN (
      SELECT org_id FROM scopes WHERE id = OLD.scope_id UNION ALL SELECT org_id FROM erasures WHERE scope_id = OLD.scope_id
    );
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER release AFTER DELETE ON blob_uses FOR EACH ROW EXECUTE FUNCTION release_blob();

CREATE FUNCTION count_blob() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    UPDATE scope_sizes SET bytes = bytes - length(OLD.bytes) WHERE scope_id = OLD.scope_id;
  ELSE
    INSERT INTO scope_sizes AS s SELECT id, org_id, length(NEW.bytes) FROM scopes WHERE id = NEW.scope_id
    ON CONFLICT (scope_id) DO UPDATE SET bytes = s.bytes + excluded.bytes;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT OR DELETE ON blobs FOR EACH ROW EXECUTE FUNCTION count_blob();

CREATE POLICY mirror ON blobs FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
