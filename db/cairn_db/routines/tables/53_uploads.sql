-- An upload stages a table's rows in parts, which one transaction then writes. Only its maker sees it.

CREATE FUNCTION count_staged_rows() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE table_uploads SET bytes = bytes + octet_length(NEW.rows::text), touched_at = now()
  WHERE id = NEW.upload_id AND outcome IS NULL;
  IF NOT FOUND THEN
    PERFORM refuse_for_rows('This upload has ended. Begin another.');
  END IF;
  PERFORM require_room_for(sum(bytes)::bigint) FROM table_uploads WHERE org_id = (SELECT org_id FROM caller()) AND outcome IS NULL;
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT ON table_upload_parts FOR EACH ROW EXECUTE FUNCTION count_staged_rows();

CREATE FUNCTION drop_staged_rows() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM table_upload_parts WHERE upload_id = NEW.id;
  RETURN NULL;
END $$;
CREATE TRIGGER ended AFTER UPDATE OF outcome ON table_uploads FOR EACH ROW EXECUTE FUNCTION drop_staged_rows();

-- Does nothing while another call commits it.
CREATE FUNCTION commit_table_upload(committed uuid, of_table uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  u table_uploads;
  t table_states;
  fields text[];
  part record;
  keys text[];
  given bigint := 0;
BEGIN
  SELECT * INTO u FROM table_uploads WHERE id = committed AND principal_id = (caller()).principal_id AND outcome IS NULL
  FOR NO KEY UPDATE SKIP LOCKED;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  t := lock_table(of_table, u.spec);
  fields := key_fields(t.spec);
  IF u.replaces THEN
    FOR keys IN  -- by grouping, which spills to disk and is never quadratic
      SELECT array_agg(key) FROM (
        SELECT key, row_number() OVER () AS n FROM (
          SELECT key, true FROM table_rows WHERE memory_id = of_table
          UNION ALL
          SELECT row_key(cells, fields), false FROM table_upload_parts, jsonb_array_elements(rows) cells WHERE upload_id = u.id
        ) either (key, is_old) GROUP BY key HAVING bool_and(is_old)
      ) dropped GROUP BY n / 5000
    LOOP
      PERFORM delete_rows(of_table, keys);
    END LOOP;
  END IF;
  FOR part IN SELECT rows_before, row_count FROM table_upload_parts WHERE upload_id = u.id ORDER BY rows_before LOOP
    PERFORM put_rows(of_table, rows, u.replaces, rows_before) FROM table_upload_parts
    WHERE upload_id = u.id AND rows_before = part.rows_before;
    given := given + part.row_count;
  END LOOP;
  UPDATE table_uploads SET outcome = settle_rows(t, given, 'table.imported'), memory_id = of_table, touched_at = clock_timestamp()
  WHERE id = u.id;
END $$;

-- One that was left for an hour, or whose scope is gone. Returns whether there was one.
CREATE FUNCTION expire_table_upload() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM table_uploads WHERE id = (
    SELECT id FROM table_uploads u
    WHERE touched_at < now() - interval '1 hour' OR NOT EXISTS (SELECT FROM scopes WHERE id = u.scope_id)
    LIMIT 1 FOR UPDATE SKIP LOCKED
  );
  RETURN FOUND;
END $$;
GRANT EXECUTE ON FUNCTION commit_table_upload, expire_table_upload TO cairn_memory;

GRANT SELECT, DELETE, INSERT (scope_id, memory_id, title, description, spec, replaces), UPDATE (outcome)
  ON table_uploads TO cairn_memory;
GRANT SELECT, INSERT ON table_upload_parts TO cairn_memory;
CREATE POLICY own ON table_uploads TO cairn_memory  -- promise 4
  USING (principal_id = (SELECT principal_id FROM caller()) AND role_in(scope_id) >= 'writer');
CREATE POLICY own ON table_upload_parts TO cairn_memory USING (EXISTS (SELECT FROM table_uploads WHERE id = upload_id));
