-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- What waits, for metrics. These are totals over the whole installation, so they name no tenant (promise 4).
-- Last defined in 0050_erasure.
CREATE FUNCTION backlog_totals()
 RETURNS TABLE(queue text, items bigint, age_s double precision)
 LANGUAGE sql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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
GRANT EXECUTE ON FUNCTION backlog_totals TO cairn_memory;
