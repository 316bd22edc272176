-- A scope's row goes at once, and with it every way to what it held, its name, its grants, its webhooks and its
-- counters. What can be large stays behind, in nobody's reach, until `erase_batch` has removed it.
-- No write can add to it: each one needs the scope's counters. Ids are never used again.
ALTER TABLE memories DROP CONSTRAINT memories_scope_id_fkey;
ALTER TABLE events DROP CONSTRAINT events_scope_id_fkey;
ALTER TABLE batches DROP CONSTRAINT batches_scope_id_fkey;
ALTER TABLE posting_blocks DROP CONSTRAINT posting_blocks_scope_id_fkey;

-- A deleted scope whose memories, events or batches are still stored.
CREATE TABLE erasures (
  scope_id bigint PRIMARY KEY,
  org_id bigint NOT NULL,
  scope text NOT NULL,
  memories_left bigint NOT NULL,
  memories_from timestamptz NOT NULL DEFAULT '-infinity',  -- this and the next spare a batch the dead rows of the last
  events_from bigint NOT NULL DEFAULT 0,
  deleted_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);
CREATE INDEX ON erasures (org_id);
CALL protect('erasures');

CREATE FUNCTION queue_erasure() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO erasures (scope_id, org_id, scope, memories_left)
  SELECT OLD.id, OLD.org_id, OLD.path, documents FROM (
    SELECT * FROM scope_counters WHERE scope_id = OLD.id FOR UPDATE
  ) c WHERE last_event > 0 OR documents > 0 OR EXISTS (SELECT FROM batches WHERE scope_id = OLD.id);
  RETURN OLD;
END $$;
CREATE TRIGGER erase BEFORE DELETE ON scopes FOR EACH ROW EXECUTE FUNCTION queue_erasure();

-- A worker may still be busy with a deleted scope's memory, and then takes turns with its erasure.
CREATE OR REPLACE FUNCTION lock_any_scopes(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM FROM scope_counters WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    PERFORM FROM erasures WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  END IF;
END $$;

-- Deleted text goes to no model. Format 1's embedder would also read the same events for ever, having no cursor to move.
ALTER POLICY embedder ON events USING (EXISTS (SELECT FROM scope_counters c WHERE c.scope_id = events.scope_id OFFSET 0));
ALTER POLICY embedder ON uncut USING (EXISTS (
  SELECT FROM scope_counters WHERE scope_id = (SELECT scope_id FROM memories WHERE key = uncut.memory_key) OFFSET 0
));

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

-- The row bears the deleted scope's path, so that its own log ends with it, and the parent's id, so that it has readers.
-- A small scope is erased here and now, whichever release asks.
CREATE OR REPLACE FUNCTION delete_scope(deleted bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  subtree bigint[] := ARRAY(SELECT id FROM scopes WHERE deleted = ANY (lineage) OR org_id = deleted);
  me caller := caller();
  deadline timestamptz;
  erased bigint;
BEGIN
  PERFORM lock_any_scopes(subtree);
  UPDATE principals SET disabled_at = now() WHERE kind = 'agent' AND home_id = ANY (subtree) AND disabled_at IS NULL;
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, coalesce(parent_id, id), path, coalesce(me.name, '(operator)'), coalesce(me.channel, 'system'),
         coalesce(me.client, ''), 'scope.deleted', path, '{}'
  FROM scopes WHERE id = deleted;
  DELETE FROM reviews WHERE scope_id = deleted AND action = 'promote';  -- which the parent's maintainers read
  DELETE FROM scopes WHERE id = deleted;
  IF (SELECT sum(memories_left) FROM erasures WHERE scope_id = ANY (subtree)) <= 50 THEN
    deadline := clock_timestamp() + interval '0.5 s';
    FOR erased IN SELECT scope_id FROM erasures WHERE scope_id = ANY (subtree) LOOP
      EXIT WHEN NOT erase_until(erased, deadline) OR clock_timestamp() >= deadline;
    END LOOP;
  END IF;
END $$;

-- The operator's alone. The event and the audit log keep the fact, unless the whole scope is on its way out.
CREATE OR REPLACE FUNCTION purge_memory(purged uuid) RETURNS boolean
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
  END IF;
  RETURN true;
END $$;

-- The 20 largest of the organization's deleted scopes that are still being erased, for an admin's browser.
CREATE FUNCTION org_erasures() RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH own AS (
    SELECT scope, memories_left, utc(deleted_at) AS deleted_at FROM erasures
    WHERE org_id = (SELECT administered_org()) AND (SELECT channel FROM caller()) = 'browser' AND scope <> 'personal'
  )
  SELECT jsonb_build_object('erasures_total', (SELECT count(*) FROM own), 'erasures', coalesce(jsonb_agg(largest), '[]'))
  FROM (SELECT * FROM own ORDER BY memories_left DESC, scope LIMIT 20) largest
$$;
GRANT EXECUTE ON FUNCTION org_erasures TO cairn_memory;

-- What waits, for metrics. These are totals over the whole installation, so they name no tenant (promise 4).
CREATE OR REPLACE FUNCTION backlog_totals() RETURNS TABLE (queue text, items bigint, age_s float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH behind AS (
    -- The model that search uses. A successor's backfill delays nobody.
    SELECT 'embedder' AS queue, c.scope_id, c.last_event, coalesce(k.seq, 0) AS done
    FROM (SELECT id FROM models ORDER BY is_active DESC, id DESC LIMIT 1) model CROSS JOIN scope_counters c
    LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = embedding_consumer(model.id)
    UNION ALL
    SELECT 'comparer', c.scope_id, c.last_event, coalesce(k.seq, 0)
    FROM models model CROSS JOIN scope_counters c
    LEFT JOIN cursors k ON k.scope_id = c.scope_id AND k.consumer = comparing_consumer(model.id)
    WHERE model.is_active AND (SELECT is_on FROM comparing)
    UNION ALL
    SELECT 'mirror', scope_id, done + backlog, done FROM mirror_lags
    UNION ALL
    SELECT 'notifier', scope_id, last_event, done FROM webhook_lags(NULL)
  ), waiting (queue, items, since) AS (
    SELECT queue, last_event - done, (SELECT at FROM events WHERE scope_id = b.scope_id AND seq = done + 1)
    FROM behind b WHERE last_event > done
    UNION ALL
    SELECT 'outbox', count(*), (
      SELECT e.at FROM outbox o JOIN events e USING (scope_id, seq) ORDER BY o.id LIMIT 1
    ) FROM outbox
    UNION ALL
    SELECT 'dead_letters', count(*), min(at) FROM dead_letters
    UNION ALL
    SELECT 'stopped_mirrors', count(*), NULL FROM mirrors WHERE is_stopped AND removed_at IS NULL
    UNION ALL
    SELECT 'reviews', count(*), min(created_at) FROM reviews
    WHERE state = 'open' AND scope_id NOT IN (SELECT scope_id FROM erasures)
    UNION ALL
    SELECT 'erasure', coalesce(sum(greatest(memories_left, 1)), 0)::bigint, min(deleted_at) FROM erasures
    UNION ALL
    VALUES ('embedder', 0, NULL::timestamptz), ('mirror', 0, NULL), ('comparer', 0, NULL), ('notifier', 0, NULL)
  )
  SELECT queue, sum(items)::bigint, greatest(extract(epoch FROM now() - min(since)), 0)::float8
  FROM waiting GROUP BY queue
$$;

-- step: index
CREATE INDEX CONCURRENTLY reviews_of_promotions ON reviews (scope_id) WHERE action = 'promote';

-- step: index
CREATE INDEX CONCURRENTLY cursors_by_scope ON cursors (scope_id);
