-- What waits and what is wrong, for the status page, the operator and metrics.

-- The optional workers that are not at work here, each with the first thing that it lacks.
CREATE FUNCTION workers_off() RETURNS TABLE (service text, reason text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT service, CASE WHEN logins = '{}' THEN 'no_login' ELSE 'not_running' END
  FROM unnest(ARRAY['comparer', 'notifier']) service, LATERAL (SELECT ARRAY(
    SELECT oid FROM pg_roles WHERE rolcanlogin AND NOT rolsuper AND pg_has_role(oid, 'cairn_' || service, 'USAGE')
  ) AS logins) held
  WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usesysid = ANY (logins))
$$;

-- By its script, by its accents, or by the commonest words of the languages that have few accents.
CREATE FUNCTION seems_foreign(text text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN regexp_count(text COLLATE pg_c_utf8, '\m(the|and|of|to|is|are|for|with|that|not|we|use|it|be|by|from)\M', 1, 'i') * 2
  < regexp_count(text COLLATE pg_c_utf8, '(?![a-zA-Z])[[:alpha:]]') / 3 + regexp_count(
    text COLLATE pg_c_utf8,
    '\m(der|die|das|und|ist|nicht|wird|mit|le|la|les|des|est|et|pour|el|los|las|que|por|para|una?|com|il|di|che|het|een|van|och|att|yang|dan)\M(?![./-]\w)'
  ) - 1;

-- Whether an English model serves scopes in which a quarter of a sample, and at least three notes, seem foreign.
CREATE FUNCTION wants_multilingual(scope_ids bigint[]) RETURNS boolean LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FILTER (WHERE seems_foreign(substr(r.body, 1, 500))) >= greatest(3, count(*) / 4.0)
  FROM (SELECT * FROM memories WHERE scope_id = ANY (scope_ids) AND status = 'active' LIMIT 300) m
  JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.served_revision)
  WHERE (SELECT spec ->> 'name' ~ '(all-MiniLM-L\d+-v2|-english|-en|-en-v[\d.]+)$' FROM models ORDER BY id DESC LIMIT 1)
$$;

-- The same for what the caller may read (promise 4).
CREATE FUNCTION caller_wants_multilingual() RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT
RETURN wants_multilingual(readable_scopes());
GRANT EXECUTE ON FUNCTION caller_wants_multilingual TO cairn_memory;

-- The 20 largest of the organization's scopes whose deleted text is still being erased, for an admin's browser.
CREATE FUNCTION org_erasures() RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH own AS (
    SELECT scope, memories_left, utc(deleted_at) AS deleted_at FROM being_erased
    WHERE org_id = (SELECT administered_org()) AND (SELECT channel FROM caller()) = 'browser' AND scope <> 'personal'
  )
  SELECT jsonb_build_object('erasures_total', (SELECT count(*) FROM own), 'erasures', coalesce(jsonb_agg(largest), '[]'))
  FROM (SELECT * FROM own ORDER BY memories_left DESC, scope LIMIT 20) largest
$$;

-- For an admin's browser: counts over their organization's shared scopes, and no text (promise 4).
CREATE FUNCTION org_status() RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  org bigint := administered_org();
  shared bigint[];
BEGIN
  IF org IS NULL OR (caller()).channel <> 'browser' THEN
    RETURN NULL;
  END IF;
  shared := ARRAY(SELECT id FROM scopes WHERE org_id = org AND owner_id IS NULL);
  RETURN org_erasures() || (SELECT to_jsonb(f) FROM delivery_faults(shared) f) || jsonb_build_object(
    'model', coalesce((SELECT spec ->> 'name' FROM models WHERE is_active), ''),
    'embedding_backlog', coalesce((SELECT embedding_backlog(id, shared) FROM models ORDER BY id DESC LIMIT 1), 0),
    'comparison_backlog', comparison_backlog(shared),
    'wants_multilingual', wants_multilingual(shared),
    'delivery_backlog', delivery_backlog(shared),
    'workers_off', (SELECT coalesce(jsonb_agg(w), '[]') FROM workers_off() w),
    'dead_letters', (SELECT count(*) FROM dead_letters WHERE scope_id = ANY (shared)),
    'mirrors', (
      SELECT coalesce(jsonb_agg(to_jsonb(m) - 'id' - 'org_id' ORDER BY scope, id), '[]')
      FROM mirror_states m WHERE org_id = org
    )
  );
END $$;
GRANT EXECUTE ON FUNCTION org_status TO cairn_memory;

-- What waits, for metrics. These are totals over the whole installation, so they name no tenant (promise 4).
CREATE FUNCTION backlog_totals() RETURNS TABLE (queue text, items bigint, age_s float8)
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
    SELECT 'notifier', messages, since FROM webhooks w, webhook_backlog(w, NULL) WHERE NOT is_stopped
    UNION ALL
    SELECT queue, items, NULL FROM delivery_faults(), LATERAL (VALUES
      ('failing_webhooks', webhooks_failing), ('stopped_webhooks', webhooks_stopped),
      ('failing_mail', (mail_error <> '')::int), ('refused_digests', digests_refused)
    ) faults (queue, items)
    UNION ALL
    SELECT 'reviews', count(*), min(created_at) FROM reviews
    WHERE state = 'open' AND scope_id NOT IN (SELECT scope_id FROM erasures)
    UNION ALL
    SELECT 'erasure', coalesce(sum(greatest(memories_left, 1)), 0)::bigint, min(deleted_at) FROM being_erased
    UNION ALL
    VALUES ('embedder', 0, NULL::timestamptz), ('mirror', 0, NULL), ('comparer', 0, NULL), ('notifier', 0, NULL)
  )
  SELECT queue, sum(items)::bigint, greatest(extract(epoch FROM now() - min(since)), 0)::float8
  FROM waiting GROUP BY queue
$$;
GRANT EXECUTE ON FUNCTION backlog_totals TO cairn_memory;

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
