-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- A pooling other than the mean is stored after the name, which keeps version 1 from loading the model.
CREATE FUNCTION model_name(spec jsonb)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN regexp_replace((spec ->> 'name'::text), ' \(pooling: \S+\)$'::text, ''::text);

-- The operator's. Work on a memory finds what is missing by itself, so its cursor goes back. Any other event is
-- marked and tried alone, since going back would repeat all that followed it.
CREATE FUNCTION replay_dead_letters()
 RETURNS bigint
 LANGUAGE sql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

CREATE FUNCTION mirror_consumer(mirror_id bigint)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN ('mirror:'::text || (mirror_id)::text);
GRANT EXECUTE ON FUNCTION mirror_consumer TO cairn_mirror;

CREATE FUNCTION forget_mirror()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  DELETE FROM dead_letters WHERE consumer = mirror_consumer(OLD.id);
  RETURN NULL;
END $$;
