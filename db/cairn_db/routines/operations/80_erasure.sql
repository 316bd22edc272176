-- Deleting scopes and purging memories.
--
-- A scope's row goes at once, and with it every way to what it held, its name, its grants, its webhooks and its
-- counters. What can be large stays behind, in nobody's reach, until `erase_batch` has removed it.
-- No write can add to it: each one needs the scope's counters. Ids are never used again.

-- A row of the log bears a deleted scope's path, so that its own log ends with it, and the parent's id, so that it has
-- readers. Tokens outlive the scope as revoked ones, so that their holders see why they stopped.
-- A small scope is erased here and now.
CREATE FUNCTION delete_scope(deleted bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  subtree bigint[] := ARRAY(SELECT id FROM scopes WHERE deleted = ANY (lineage) OR org_id = deleted);
  me caller := caller();
  deadline timestamptz;
  erased bigint;
BEGIN
  PERFORM lock_any_scopes(subtree);
  UPDATE credentials SET revoked_at = now() WHERE revoked_at IS NULL AND connection_id IS NULL AND id IN (
    SELECT id FROM credentials WHERE held_to = ANY (subtree)
    UNION
    SELECT c.id FROM principals p JOIN credentials c ON c.principal_id = p.id WHERE kind = 'agent' AND home_id = ANY (subtree)
  );
  UPDATE credentials SET held_to = NULL WHERE held_to = ANY (subtree) AND revoked_at IS NOT NULL;
  UPDATE principals SET disabled_at = now() WHERE kind = 'agent' AND home_id = ANY (subtree) AND disabled_at IS NULL;
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, coalesce(parent_id, id), path, coalesce(me.name, '(operator)'), coalesce(me.channel, 'system'),
         coalesce(me.client, ''), 'scope.deleted', path, '{}'
  FROM scopes WHERE id = ANY (subtree) AND owner_id IS NULL ORDER BY cardinality(lineage) DESC, path;
  DELETE FROM reviews WHERE scope_id = deleted AND action = 'promote';  -- which the parent's maintainers read
  DELETE FROM scopes WHERE id = deleted;
  IF (SELECT sum(memories_left) FROM erasures WHERE scope_id = ANY (subtree)) <= 50 THEN
    deadline := clock_timestamp() + interval '0.5 s';
    FOR erased IN SELECT scope_id FROM erasures WHERE scope_id = ANY (subtree) LOOP
      EXIT WHEN NOT erase_until(erased, deadline) OR clock_timestamp() >= deadline;
    END LOOP;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION delete_scope TO cairn_identity;

-- Whether a scope that still exists names a deleted agent. Authors are stored by name, so whoever took that name would
-- count as the author of its notes, requests, flags and rows.
CREATE FUNCTION has_left_work(agent bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  p principals := (SELECT principals FROM principals WHERE id = agent AND kind = 'agent' AND home_id IS NULL);
  kept bigint[] := ARRAY(SELECT id FROM scopes WHERE org_id = p.org_id);
BEGIN
  RETURN kept <> '{}' AND EXISTS (
    SELECT FROM revisions WHERE scope_id = ANY (kept) AND author = p.name
    UNION ALL SELECT FROM reviews WHERE scope_id = ANY (kept) AND p.name = ANY (askers || (requested_by ->> 'name'))
    UNION ALL SELECT FROM flags WHERE scope_id = ANY (kept) AND flagged_by ->> 'name' = p.name
    UNION ALL SELECT FROM table_rows WHERE scope_id = ANY (kept) AND p.name IN (author, updated_by)
    UNION ALL SELECT FROM tasks WHERE scope_id = ANY (kept) AND assignee_id = agent
    UNION ALL SELECT FROM task_notes WHERE scope_id = ANY (kept) AND written_by ->> 'name' = p.name
  );
END $$;
GRANT EXECUTE ON FUNCTION has_left_work TO cairn_identity;

CREATE FUNCTION queue_erasure() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO erasures (scope_id, org_id, scope, memories_left)
  SELECT OLD.id, OLD.org_id, OLD.path, documents FROM (
    SELECT * FROM scope_counters WHERE scope_id = OLD.id FOR UPDATE
  ) c WHERE last_event > 0 OR documents > 0 OR EXISTS (SELECT FROM batches WHERE scope_id = OLD.id);
  PERFORM queue_scrub(OLD.id, 9223372036854775807);  -- a mirror must be through with the scope
  RETURN OLD;
END $$;
CREATE TRIGGER erase BEFORE DELETE ON scopes FOR EACH ROW EXECUTE FUNCTION queue_erasure();

-- Takes at least one step, and no more after the deadline. A step is a memory, or a part of a long history.
-- Returns whether the scope is done. Oldest first, since those lie together in the tables and indexes.
CREATE FUNCTION erase_until(erased bigint, deadline timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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
    SELECT id, kind, created_at, served_revision, latest_revision INTO m FROM memories
    WHERE scope_id = erased AND served_revision > 0 AND created_at >= e.memories_from ORDER BY created_at LIMIT 1;
    IF FOUND THEN
      e.memories_from := m.created_at;
      IF m.kind = 'table' AND erase_rows(m.id) THEN
        EXIT WHEN clock_timestamp() >= deadline;
        CONTINUE;
      END IF;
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
        DELETE FROM table_uploads WHERE scope_id = erased;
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
CREATE FUNCTION erase_batch(allowed interval) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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

-- The operator's alone. The event and the audit log keep the fact, unless the whole scope is on its way out.
CREATE FUNCTION purge_memory(purged uuid) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  m memories;
  has_scope boolean;
BEGIN
  PERFORM lock_any_scopes(ARRAY(SELECT scope_id FROM memories WHERE id = purged));
  SELECT * INTO m FROM memories WHERE id = purged;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  UPDATE erasures SET memories_left = greatest(memories_left - 1, 0) WHERE scope_id = m.scope_id;
  has_scope := NOT FOUND;
  IF has_scope THEN
    PERFORM void_reviews(m.scope_id, m.id);
  END IF;
  DELETE FROM memories WHERE id = purged;
  UPDATE events SET state = NULL WHERE scope_id = m.scope_id AND memory_id = purged;
  IF has_scope THEN
    PERFORM record_event(m, 'purged', NULL, clock_timestamp());
    IF m.superseded_by IS NOT NULL THEN
      PERFORM settle(m.superseded_by, 'unlinked', NULL);
    END IF;
    PERFORM queue_scrub(scope_id, last_event) FROM scope_counters WHERE scope_id = m.scope_id;
  END IF;
  RETURN true;
END $$;
