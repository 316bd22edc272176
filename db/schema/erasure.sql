-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- A deleted scope whose memories, events or batches are still stored.
CREATE TABLE erasures (
  scope_id bigint NOT NULL,
  org_id bigint NOT NULL,
  scope text NOT NULL,
  memories_left bigint NOT NULL,
  memories_from timestamp with time zone NOT NULL DEFAULT '-infinity'::timestamp with time zone,  -- this and the next spare a batch the dead rows of the last
  events_from bigint NOT NULL DEFAULT 0,
  deleted_at timestamp with time zone NOT NULL DEFAULT now(),
  PRIMARY KEY (scope_id)
) WITH (fillfactor=50);
CREATE INDEX erasures_org_id_idx ON erasures USING btree (org_id);
ALTER TABLE erasures ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON erasures TO cairn_owner USING (true);

CREATE FUNCTION queue_erasure()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  INSERT INTO erasures (scope_id, org_id, scope, memories_left)
  SELECT OLD.id, OLD.org_id, OLD.path, documents FROM (
    SELECT * FROM scope_counters WHERE scope_id = OLD.id FOR UPDATE
  ) c WHERE last_event > 0 OR documents > 0 OR EXISTS (SELECT FROM batches WHERE scope_id = OLD.id);
  RETURN OLD;
END $$;

-- Takes at least one step, and no more after the deadline. A step is a memory, or a part of a long history.
-- Returns whether the scope is done. Oldest first, since those lie together in the tables and indexes.
CREATE FUNCTION erase_until(erased bigint, deadline timestamp with time zone)
 RETURNS boolean
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  e erasures;
  m record;
BEGIN
  SELECT * INTO e FROM erasures WHERE scope_id = erased FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    RETURN true;
  END IF;
  LOOP  -- blocks go first, since nothing keeps them in step any more
    DELETE FROM posting_blocks WHERE ctid = ANY (ARRAY(SELECT ctid FROM posting_blocks WHERE scope_id = erased LIMIT 2000));
    EXIT WHEN NOT FOUND;
    IF clock_timestamp() >= deadline THEN
      RETURN false;
    END IF;
  END LOOP;
  LOOP
    SELECT id, created_at, served_revision, latest_revision INTO m FROM memories
    WHERE scope_id = erased AND served_revision > 0 AND created_at >= e.memories_from ORDER BY created_at LIMIT 1;
    IF FOUND THEN
      e.memories_from := m.created_at;
      IF m.latest_revision > 20 THEN
        DELETE FROM revisions WHERE (scope_id, memory_id) = (erased, m.id) AND number = ANY (ARRAY(
          SELECT number FROM revisions WHERE (scope_id, memory_id) = (erased, m.id) AND number <> m.served_revision LIMIT 20
        ));
      END IF;
      IF m.latest_revision <= 20 OR NOT FOUND THEN
        DELETE FROM memories WHERE id = m.id;
        e.memories_left := greatest(e.memories_left - 1, 0);
      END IF;
    ELSE
      e.memories_from := 'infinity';
      e.events_from := (SELECT min(seq) FROM events WHERE scope_id = erased AND seq >= e.events_from);
      IF e.events_from IS NULL THEN
        DELETE FROM batches WHERE scope_id = erased;
        DELETE FROM erasures WHERE scope_id = erased;
        RETURN true;
      END IF;
      DELETE FROM events WHERE scope_id = erased AND seq >= e.events_from AND seq < e.events_from + 500;
    END IF;
    EXIT WHEN clock_timestamp() >= deadline;
  END LOOP;
  UPDATE erasures SET (memories_left, memories_from, events_from) = (e.memories_left, e.memories_from, e.events_from)
  WHERE scope_id = erased;
  RETURN false;
END $$;

-- Erases for about that long, and returns the memories still to go: null when nothing at all is left.
-- One caller works at a time, on the smallest scope. A crash may lose the batch, which is then done again.
CREATE FUNCTION erase_batch(allowed interval)
 RETURNS bigint
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + allowed;
  erased bigint;
BEGIN
  IF EXISTS (SELECT FROM erasures) AND pg_try_advisory_xact_lock(hashtext('cairn erasure')) THEN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR erased IN SELECT scope_id FROM erasures ORDER BY memories_left, scope_id LIMIT 100 LOOP
      EXIT WHEN NOT erase_until(erased, deadline) OR clock_timestamp() >= deadline;
    END LOOP;
  END IF;
  RETURN (SELECT sum(memories_left) FROM erasures);
END $$;
GRANT EXECUTE ON FUNCTION erase_batch TO cairn_identity;

-- The 20 largest of the organization's deleted scopes that are still being erased, for an admin's browser.
CREATE FUNCTION org_erasures()
 RETURNS jsonb
 LANGUAGE sql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
  WITH own AS (
    SELECT scope, memories_left, utc(deleted_at) AS deleted_at FROM erasures
    WHERE org_id = (SELECT administered_org()) AND (SELECT channel FROM caller()) = 'browser' AND scope <> 'personal'
  )
  SELECT jsonb_build_object('erasures_total', (SELECT count(*) FROM own), 'erasures', coalesce(jsonb_agg(largest), '[]'))
  FROM (SELECT * FROM own ORDER BY memories_left DESC, scope LIMIT 20) largest
$$;
GRANT EXECUTE ON FUNCTION org_erasures TO cairn_memory;
