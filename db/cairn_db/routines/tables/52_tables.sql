-- The rows of tables. A service only reads them: the definers here write them, and stamp their authors.
-- They ask actor() for the name, since a long write that began before a revocation goes on.
-- Locks go in this order: the memory's key, the table's state, the scope's size.

CREATE FUNCTION refuse_for_rows(message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE SQLSTATE 'CATB1' USING MESSAGE = message;
END $$;

CREATE FUNCTION key_fields(spec jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT jsonb_array_elements_text(coalesce(spec -> 'primary_key', '["_id"]')));

CREATE FUNCTION compound_key(cells jsonb, fields text[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  parts text[] := '{}';
  field text;
BEGIN
  FOREACH field IN ARRAY fields LOOP
    parts := parts || (cells -> field)::text;
  END LOOP;
  RETURN array_to_string(parts, ',');
END $$;

-- Stored, so it never changes. The service spells each value in one way only.
CREATE FUNCTION row_key(cells jsonb, fields text[]) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE cardinality(fields) WHEN 1 THEN (cells -> fields[1])::text ELSE compound_key(cells, fields) END;

-- Text as a search of rows compares it: without case or accents.
CREATE FUNCTION folded(typed text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  typed := regexp_replace(normalize(typed, NFKD), '[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]', '', 'g');
  RETURN translate(lower(normalize(typed, NFC) COLLATE pg_c_utf8), '’øłđı', '''oldi');
END $$;
GRANT EXECUTE ON FUNCTION key_fields, compound_key, row_key, folded TO cairn_memory;

-- Changing the fields

-- A type of null stands for a field that is gone.
CREATE FUNCTION cell_fits(cell jsonb, type text) RETURNS boolean LANGUAGE sql STABLE
RETURN CASE
  WHEN type = 'integer' THEN jsonb_typeof(cell) = 'number' AND pg_input_is_valid(cell::text, 'bigint')
  WHEN type = 'date' THEN cell::text ~ '^"\d{4}-\d\d-\d\d"$' AND pg_input_is_valid(cell #>> '{}', 'date')
  WHEN type = 'datetime' THEN cell::text ~ '^"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"$'
                              AND pg_input_is_valid(cell #>> '{}', 'timestamptz')
  ELSE (jsonb_typeof(cell) = type) IS TRUE END;

CREATE FUNCTION field_types(spec jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN (SELECT jsonb_object_agg(field ->> 'name', field -> 'type') FROM jsonb_array_elements(spec -> 'fields') field)
       || CASE WHEN spec ? 'primary_key' THEN '{}' ELSE '{"_id": "string"}' END::jsonb;

CREATE FUNCTION require_fit(t table_states, spec jsonb) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  types jsonb := field_types(spec);
  field text;
  misfits bigint;
BEGIN
  IF t.row_count > 0 AND key_fields(spec) <> key_fields(t.spec) THEN
    PERFORM refuse_for_rows('A table with rows cannot change its `primary_key`. Import them into a new table that has the new key.');
  END IF;
  FOR field IN SELECT key FROM jsonb_each(field_types(t.spec)) WHERE value IS DISTINCT FROM types -> key LOOP
    SELECT count(*) INTO misfits FROM table_rows
    WHERE memory_id = t.memory_id AND cells ? field AND NOT cell_fits(cells -> field, types ->> field);
    IF misfits > 0 THEN
      PERFORM refuse_for_rows(format(
        'The field `%s` cannot %s, since %s would not fit. Empty the field there first, or add another field.', field,
        coalesce('become of the type ' || (types ->> field), 'be removed or renamed'),
        CASE misfits WHEN 1 THEN '1 row' ELSE misfits || ' rows' END
      ));
    END IF;
  END LOOP;
END $$;

-- An edit that awaits review is checked now for its author's sake, and again when it comes into force.
CREATE FUNCTION check_proposed_fields() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require_fit(t, NEW.spec) FROM table_states t JOIN memories m ON m.id = t.memory_id
  WHERE t.memory_id = NEW.memory_id AND m.approved_revision IS NOT NULL;
  RETURN NULL;
END $$;
CREATE TRIGGER fit AFTER INSERT ON revisions FOR EACH ROW WHEN (NEW.kind = 'table')
  EXECUTE FUNCTION check_proposed_fields();

CREATE FUNCTION serve_fields() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  served jsonb := (SELECT spec FROM revisions WHERE (scope_id, memory_id, number) = (NEW.scope_id, NEW.id, NEW.served_revision));
  t table_states;
BEGIN
  IF OLD.served_revision = 0 THEN
    INSERT INTO table_states (scope_id, memory_id, spec) VALUES (NEW.scope_id, NEW.id, served);
    RETURN NULL;
  END IF;
  SELECT * INTO t FROM table_states WHERE memory_id = NEW.id AND spec <> served FOR NO KEY UPDATE;
  IF FOUND THEN
    PERFORM require_fit(t, served);
    UPDATE table_states SET spec = served WHERE memory_id = NEW.id;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER fields AFTER UPDATE OF served_revision ON memories FOR EACH ROW
  WHEN (NEW.kind = 'table' AND NEW.served_revision <> OLD.served_revision) EXECUTE FUNCTION serve_fields();

-- A promotion copies one revision, so rows would be left behind, out of every query.
CREATE FUNCTION require_no_rows() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE held bigint;
BEGIN
  SELECT row_count INTO held FROM table_states WHERE memory_id = (to_jsonb(NEW) ->> TG_ARGV[0])::uuid FOR NO KEY UPDATE;
  IF held > 0 THEN
    PERFORM refuse_for_rows(
      'A table with rows cannot be promoted or shared. Create a table of that name in the other scope: the two are read as one.'
    );
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER no_rows AFTER UPDATE OF status ON memories FOR EACH ROW
  WHEN (NEW.kind = 'table' AND NEW.status = 'promoted') EXECUTE FUNCTION require_no_rows('id');
CREATE TRIGGER no_rows AFTER INSERT ON reviews FOR EACH ROW
  WHEN (NEW.action = 'promote' AND pg_trigger_depth() = 0) EXECUTE FUNCTION require_no_rows('memory_id');

-- Writing

-- `checked` is the spec that the service held the rows to.
CREATE FUNCTION lock_table(locked uuid, checked jsonb) RETURNS table_states
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '4s' AS $$
DECLARE t table_states;
BEGIN
  PERFORM FROM memories WHERE id = locked AND role_in(scope_id) >= 'writer' FOR KEY SHARE;  -- promise 4
  IF NOT FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = 'row-level security allows no write to that table';
  END IF;
  SELECT * INTO t FROM table_states WHERE memory_id = locked FOR NO KEY UPDATE;
  IF t.spec IS DISTINCT FROM checked OR (SELECT status FROM memories WHERE id = locked) <> 'active' THEN
    RAISE SQLSTATE 'CATB2' USING MESSAGE = 'the table has changed';
  END IF;
  RETURN t;
END $$;

-- Upserts a list of rows, whose keys differ. A row that is unchanged keeps its stamps, so a retry does nothing.
-- One that comes with an `_updated_at` gives way to a row that was changed later.
CREATE FUNCTION put_rows(of_table uuid, given jsonb, are_whole boolean, rows_before int DEFAULT 0) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  t table_states := (SELECT s FROM table_states s WHERE memory_id = of_table);
  fields text[] := key_fields(t.spec);
  path text := (SELECT scope FROM memories WHERE id = of_table);
  me text := (actor()).name;
  too_large bigint;
BEGIN
  WITH merged AS MATERIALIZED (
    SELECT g.n, g.key, old.whole AS old, jsonb_strip_nulls(
      CASE WHEN are_whole OR old.cells IS NULL THEN g.cells ELSE old.cells || g.cells END - '_updated_at'
    ) AS cells, old.cells IS NULL AS is_new
    FROM (SELECT *, row_key(cells, fields) AS key FROM jsonb_array_elements(given) WITH ORDINALITY _ (cells, n) OFFSET 0) g
    LEFT JOIN LATERAL (SELECT r AS whole, cells FROM table_rows r WHERE memory_id = of_table AND key = g.key OFFSET 0) old ON true
    WHERE ((old.whole).updated_at > (g.cells ->> '_updated_at')::timestamptz) IS NOT TRUE
  ), changed AS (
    SELECT *, row_number() OVER (PARTITION BY is_new ORDER BY n) AS nth, octet_length(cells::text) AS bytes
    FROM merged WHERE cells IS DISTINCT FROM (old).cells
  ), kept AS (
    INSERT INTO past_rows SELECT (old).*, t.last_version + nth, false, me, now() FROM changed WHERE NOT is_new
  ), written AS (
    INSERT INTO table_rows SELECT t.scope_id, of_table, t.last_place + nth, now(), cells, key, path, me, me FROM changed
    ON CONFLICT (memory_id, key) DO UPDATE SET cells = excluded.cells, updated_at = now(), updated_by = me
  )
  UPDATE table_states s SET row_count = row_count + added, last_place = last_place + added,
                            last_version = last_version + overwritten, bytes = s.bytes + c.bytes
  FROM (
    SELECT count(*) FILTER (WHERE is_new), count(*) FILTER (WHERE NOT is_new), coalesce(sum(bytes), 0),
           min(n) FILTER (WHERE bytes > 16000)
    FROM changed
  ) c (added, overwritten, bytes, first_too_large)
  WHERE memory_id = of_table RETURNING first_too_large INTO too_large;
  IF too_large IS NOT NULL THEN
    PERFORM refuse_for_rows(format(
      'Row %s, with the fields that it keeps, would pass the limit of 16,000 bytes. Nothing was written.', rows_before + too_large
    ));
  END IF;
END $$;

CREATE FUNCTION delete_rows(of_table uuid, keys text[]) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  before bigint := (SELECT last_version FROM table_states WHERE memory_id = of_table);
  me text := (actor()).name;
  deleted bigint;
BEGIN
  WITH gone AS (
    DELETE FROM table_rows WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM table_rows WHERE memory_id = of_table AND key = wanted) FROM unnest(keys) wanted
    )) RETURNING *
  )
  INSERT INTO past_rows SELECT *, before + row_number() OVER (ORDER BY place), true, me, now() FROM gone;
  GET DIAGNOSTICS deleted = ROW_COUNT;
  UPDATE table_states SET row_count = row_count - deleted, last_version = before + deleted WHERE memory_id = of_table;
END $$;

-- Ends every write: applies the limits, and records what changed since the lock. Returns the message RowChanges.
CREATE FUNCTION settle_rows(before table_states, given bigint, action text) RETURNS jsonb
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  t table_states := (SELECT s FROM table_states s WHERE memory_id = before.memory_id);
  inserted bigint := t.last_place - before.last_place;
  deleted bigint := before.row_count + inserted - t.row_count;
  updated bigint := t.last_version - before.last_version - deleted;
  counts jsonb := jsonb_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted);
BEGIN
  IF t.row_count > 1000000 THEN
    PERFORM refuse_for_rows('A table holds at most 1,000,000 rows in one scope. Nothing was written.');
  END IF;
  IF t.bytes > before.bytes THEN  -- a full organization can still delete
    PERFORM require_room_for(t.bytes - before.bytes);
  END IF;
  IF inserted + updated + deleted > 0 THEN
    UPDATE scope_sizes SET bytes = bytes + t.bytes - before.bytes WHERE scope_id = t.scope_id;
    PERFORM record_audit(actor(), t.scope_id, action, t.memory_id::text, counts);
  END IF;
  RETURN counts || jsonb_build_object(
    'id', t.memory_id, 'scope', (SELECT scope FROM memories WHERE id = t.memory_id),
    'unchanged', given - inserted - updated, 'total', t.row_count
  );
END $$;

CREATE FUNCTION write_rows(of_table uuid, checked jsonb, given jsonb, deleted jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  t table_states := lock_table(of_table, checked);
  fields text[] := key_fields(t.spec);
BEGIN
  IF deleted <> '[]' THEN
    PERFORM delete_rows(of_table, ARRAY(SELECT row_key(cells, fields) FROM jsonb_array_elements(deleted) cells));
  END IF;
  IF given <> '[]' THEN
    PERFORM put_rows(of_table, given, false);
  END IF;
  RETURN settle_rows(t, jsonb_array_length(given), 'table.written');
END $$;

-- A row that was deleted comes back with its author and its place.
CREATE FUNCTION restore_rows(of_table uuid, checked jsonb, versions bigint[]) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  t table_states := lock_table(of_table, checked);
  types jsonb := field_types(t.spec);
  fields text[] := key_fields(t.spec);
  past past_rows[] := ARRAY(
    SELECT p FROM past_rows p
    WHERE memory_id = of_table AND version = ANY (versions) AND changed_at > now() - interval '30 days'
  );
  one past_rows;
BEGIN
  IF cardinality(past) < cardinality(versions) THEN
    PERFORM refuse_for_rows('The table''s history has no such version. It keeps a row for 30 days.');
  ELSIF (SELECT count(DISTINCT key) FROM unnest(past)) < cardinality(past) THEN
    PERFORM refuse_for_rows('Two of these versions belong to the same row. Choose one of them.');
  END IF;
  FOREACH one IN ARRAY past LOOP
    IF one.key IS DISTINCT FROM row_key(one.cells, fields)
       OR EXISTS (SELECT FROM jsonb_each(one.cells) WHERE NOT cell_fits(value, types ->> key)) THEN
      PERFORM refuse_for_rows(format('Version %s does not fit the table''s present fields. Write the row again by hand.', one.version));
    END IF;
  END LOOP;
  PERFORM put_rows(of_table, (SELECT jsonb_agg(cells) FROM unnest(past)), true);
  FOREACH one IN ARRAY past LOOP
    UPDATE table_rows SET author = one.author, place = one.place
    WHERE memory_id = of_table AND key = one.key AND place > t.last_place;
  END LOOP;
  RETURN settle_rows(t, cardinality(past), 'table.restored');
END $$;
GRANT EXECUTE ON FUNCTION write_rows, restore_rows TO cairn_memory;

-- Erasing

-- One batch of a table that is being purged, or whose scope was deleted. Returns whether there was any.
CREATE FUNCTION erase_rows(of_table uuid) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM past_rows WHERE ctid = ANY (ARRAY(SELECT ctid FROM past_rows WHERE memory_id = of_table LIMIT 5000));
  IF NOT FOUND THEN
    DELETE FROM table_rows WHERE ctid = ANY (ARRAY(SELECT ctid FROM table_rows WHERE memory_id = of_table LIMIT 5000));
  END IF;
  RETURN FOUND;
END $$;

-- The operator's alone: a row and its past, known by their places. Returns whether there was any. The audit log has
-- the places and no key, so that a restore can do it again. A restored database gives places out anew, hence the time.
CREATE FUNCTION purge_rows(of_table uuid, places bigint[], written_before timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  t table_states;
  gone record;
BEGIN
  SELECT * INTO t FROM table_states WHERE memory_id = of_table FOR NO KEY UPDATE;
  WITH present AS (
    DELETE FROM table_rows WHERE memory_id = of_table AND place > 0 AND place = ANY (places) AND updated_at < written_before
    RETURNING cells
  ), past AS (
    DELETE FROM past_rows WHERE memory_id = of_table AND place = ANY (places) AND updated_at < written_before RETURNING cells
  )
  SELECT (SELECT count(*) FROM present) AS row_count, sum(octet_length(cells::text)) AS bytes INTO gone
  FROM (TABLE present UNION ALL TABLE past) either;
  IF gone.bytes IS NOT NULL THEN
    UPDATE table_states SET row_count = row_count - gone.row_count, bytes = bytes - gone.bytes WHERE memory_id = of_table;
    UPDATE scope_sizes SET bytes = bytes - gone.bytes WHERE scope_id = t.scope_id;
    PERFORM record_audit(caller(), t.scope_id, 'table.row_purged', of_table::text, jsonb_build_object('places', places));
    PERFORM queue_scrub(t.scope_id);
  END IF;
  RETURN gone.bytes IS NOT NULL;
END $$;

CREATE FUNCTION uncount_table() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE scope_sizes SET bytes = bytes - OLD.bytes WHERE scope_id = OLD.scope_id;
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER DELETE ON table_states FOR EACH ROW EXECUTE FUNCTION uncount_table();

-- One batch of the past rows that are over 30 days old. Returns whether there was any.
CREATE FUNCTION expire_past_rows() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  horizon timestamptz := now() - interval '30 days';
  t table_states;
  freed bigint;
BEGIN
  SELECT * INTO t FROM table_states s
  WHERE last_version > 0 AND (SELECT changed_at FROM past_rows WHERE memory_id = s.memory_id ORDER BY version LIMIT 1) < horizon
  LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  WITH gone AS (
    DELETE FROM past_rows WHERE changed_at < horizon AND ctid = ANY (ARRAY(
      SELECT ctid FROM past_rows WHERE memory_id = t.memory_id ORDER BY version LIMIT 5000
    )) RETURNING cells
  )
  SELECT coalesce(sum(octet_length(cells::text)), 0) INTO freed FROM gone;
  UPDATE table_states SET bytes = bytes - freed WHERE memory_id = t.memory_id;
  UPDATE scope_sizes SET bytes = bytes - freed WHERE scope_id = t.scope_id;
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION expire_past_rows TO cairn_memory;

-- Access (promises 3 and 4)

GRANT SELECT ON table_states, table_rows, past_rows TO cairn_memory;
CREATE POLICY read ON table_states FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON table_rows FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON past_rows FOR SELECT TO cairn_memory
  USING (scope_id IN (SELECT unnest(readable_scopes())) AND changed_at > now() - interval '30 days');
