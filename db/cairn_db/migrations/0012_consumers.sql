-- What the workers share.

-- A pooling other than the mean is stored after the name, which keeps version 1 from loading the model.
CREATE FUNCTION model_name(spec jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(spec ->> 'name', ' \(pooling: \S+\)$', '');

-- A dead letter is about one event. Where a consumer's work is about a memory, whichever event led to it, the
-- letter names that memory too, and a later one replaces it. Version 1's embedder writes those.
ALTER TABLE dead_letters ALTER memory_id DROP NOT NULL, ADD is_replayed boolean NOT NULL DEFAULT false;

-- The operator's. Work on a memory finds what is missing by itself, so its cursor goes back. Any other event is
-- marked and tried alone, since going back would repeat all that followed it.
CREATE FUNCTION replay_dead_letters() RETURNS bigint LANGUAGE sql SET search_path FROM CURRENT AS $$
  WITH dropped AS (DELETE FROM dead_letters WHERE memory_id IS NOT NULL RETURNING consumer, scope_id, seq),
  rewound AS (
    UPDATE cursors k SET seq = least(k.seq, first.seq - 1)
    FROM (SELECT consumer, scope_id, min(seq) AS seq FROM dropped GROUP BY consumer, scope_id) first
    WHERE (k.consumer, k.scope_id) = (first.consumer, first.scope_id)
  ), marked AS (UPDATE dead_letters SET is_replayed = true WHERE memory_id IS NULL RETURNING scope_id),
  replayed AS (SELECT scope_id FROM dropped UNION ALL SELECT scope_id FROM marked),
  announced AS (
    INSERT INTO outbox (scope_id, seq)
    SELECT scope_id, last_event FROM scope_counters WHERE scope_id IN (SELECT scope_id FROM replayed)
  )
  SELECT count(*) FROM replayed
$$;

CREATE FUNCTION mirror_consumer(mirror_id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'mirror:' || mirror_id::text;

CREATE FUNCTION forget_mirror() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM dead_letters WHERE consumer = mirror_consumer(OLD.id);
  RETURN NULL;
END $$;
CREATE TRIGGER forget AFTER UPDATE OF removed_at ON mirrors FOR EACH ROW EXECUTE FUNCTION forget_mirror();

ALTER TABLE mirrors
  ADD seen_at timestamptz NOT NULL DEFAULT '-infinity',  -- when the remote last answered
  ADD recent_pushes timestamptz[] NOT NULL DEFAULT '{}';  -- those of the last minute

GRANT EXECUTE ON FUNCTION mirror_consumer TO cairn_mirror;
GRANT UPDATE (seen_at, recent_pushes) ON mirrors TO cairn_mirror;
GRANT SELECT, INSERT, UPDATE, DELETE ON dead_letters TO cairn_mirror;
CREATE POLICY mirror ON dead_letters TO cairn_mirror USING (consumer LIKE 'mirror:%');

-- step: index
CREATE UNIQUE INDEX CONCURRENTLY dead_letters_by_event ON dead_letters (consumer, scope_id, seq);
