-- Webhooks and the mail digest. The notifier reads no table of content: definers hand it titles, and only of
-- shared scopes that the webhook's owner or the mail's recipient reads at that moment (promise 4).

CREATE FUNCTION webhook_consumer(webhook_id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'notifier:' || webhook_id::text;

-- Managing

-- Returns the secret. The same form sent again within a minute gets the same one; null where it was added earlier.
CREATE FUNCTION add_any_webhook(
  in_scope bigint, with_descendants boolean, address text, shown text, new_secret text, its_format text, its_events text[]
) RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  w webhooks;
BEGIN
  PERFORM lock_any_scopes(ARRAY[in_scope]);
  SELECT * INTO w FROM webhooks WHERE (scope_id, url) = (in_scope, address) AND owner_id IS NOT DISTINCT FROM me.principal_id
    AND (descendants, format, events) = (with_descendants, its_format, its_events);
  IF FOUND THEN
    RETURN CASE WHEN w.created_at > now() - interval '1 minute' THEN w.secret END;
  END IF;
  INSERT INTO webhooks (scope_id, descendants, owner_id, owner, url, shown_url, secret, format, events)
  VALUES (in_scope, with_descendants, me.principal_id, stamp(me) ->> 'name', address, shown, new_secret, its_format, its_events)
  RETURNING * INTO w;
  INSERT INTO cursors SELECT webhook_consumer(w.id), s.id, c.last_event  -- the past is not announced
  FROM covered_scopes(in_scope, with_descendants) s JOIN scope_counters c ON c.scope_id = s.id;
  PERFORM record_audit(me, in_scope, 'webhook.added', shown, jsonb_build_object('descendants', with_descendants));
  RETURN new_secret;
END $$;

CREATE FUNCTION add_webhook(
  in_scope bigint, with_descendants boolean, address text, shown text, new_secret text, its_format text, its_events text[]
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require(decides_in(in_scope), 'a webhook is added by a maintainer''s browser');
  RETURN add_any_webhook(in_scope, with_descendants, address, shown, new_secret, its_format, its_events);
END $$;
GRANT EXECUTE ON FUNCTION add_webhook TO cairn_memory;

CREATE FUNCTION forget_webhook() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  DELETE FROM cursors WHERE consumer = webhook_consumer(OLD.id);
  DELETE FROM dead_letters WHERE consumer = webhook_consumer(OLD.id);
  PERFORM record_audit(caller(), OLD.scope_id, 'webhook.removed', OLD.shown_url);
  RETURN NULL;
END $$;
CREATE TRIGGER forget AFTER DELETE ON webhooks FOR EACH ROW EXECUTE FUNCTION forget_webhook();

-- A test also revives a webhook whose endpoint was gone.
CREATE FUNCTION test_webhook(tested uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  WITH marked AS (
    UPDATE webhooks SET test_id = coalesce(test_id, gen_random_uuid()), is_gone = false
    WHERE public_id = tested AND decides_in(scope_id) RETURNING scope_id
  ) INSERT INTO outbox (scope_id, seq) SELECT scope_id, last_event FROM marked JOIN scope_counters USING (scope_id);
  RETURN FOUND;
END $$;
GRANT EXECUTE ON FUNCTION test_webhook TO cairn_memory;

CREATE FUNCTION sees_webhook(top bigint, with_descendants boolean) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE deciding bigint[] := deciding_scopes();
BEGIN
  RETURN EXISTS (SELECT FROM covered_scopes(top, with_descendants) WHERE id = ANY (deciding));
END $$;
GRANT EXECUTE ON FUNCTION sees_webhook TO cairn_memory;

-- The caller's own digest. Null changes nothing.
CREATE FUNCTION set_digest(wanted boolean) RETURNS TABLE (is_on boolean, email text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  IF me.channel = 'browser' AND wanted IS NOT NULL THEN
    INSERT INTO digests (principal_id, is_off) VALUES (me.principal_id, NOT wanted)
    ON CONFLICT (principal_id) DO UPDATE SET is_off = excluded.is_off;
  END IF;
  RETURN QUERY SELECT d.is_off IS NOT TRUE, p.email FROM principals p LEFT JOIN digests d ON d.principal_id = p.id
  WHERE p.id = me.principal_id AND me.channel = 'browser';
END $$;
GRANT EXECUTE ON FUNCTION set_digest TO cairn_memory;

CREATE FUNCTION stop_digest(key uuid) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE digests SET is_off = true WHERE stop_key = key;
  RETURN FOUND;
END $$;
GRANT EXECUTE ON FUNCTION stop_digest TO cairn_memory;

-- Delivering

CREATE FUNCTION webhook_lags(among bigint[]) RETURNS TABLE (webhook_id bigint, scope_id bigint, done bigint, last_event bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT w.id, s.id, coalesce(k.seq, 0), c.last_event
  FROM webhooks w CROSS JOIN covered_scopes(w.scope_id, w.descendants) s JOIN scope_counters c ON c.scope_id = s.id
  LEFT JOIN cursors k ON (k.consumer, k.scope_id) = (webhook_consumer(w.id), s.id)
  WHERE NOT w.is_gone AND (among IS NULL OR s.id = ANY (among)) AND (
    c.last_event > coalesce(k.seq, 0) OR (w.test_id IS NOT NULL AND s.id = w.scope_id)
    OR EXISTS (SELECT FROM dead_letters d WHERE (d.consumer, d.scope_id) = (webhook_consumer(w.id), s.id) AND d.is_replayed)
  )
$$;
GRANT EXECUTE ON FUNCTION webhook_lags TO cairn_notifier;

-- What one event announces. A review's opening or decision goes with the first event of its memory after it.
CREATE FUNCTION announcements(e events, wanted text[]) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
  since timestamptz := coalesce((
    SELECT at FROM events WHERE (scope_id, memory_id) = (e.scope_id, e.memory_id) AND seq < e.seq ORDER BY seq DESC LIMIT 1
  ), '-infinity');
BEGIN
  RETURN (
    SELECT coalesce(jsonb_agg(jsonb_build_object(
      'type', a.type, 'memory_id', r.memory_id, 'revision', r.number, 'title', r.title, 'actor', a.actor,
      'review_id', a.review_id, 'action', a.action, 'state', a.state,
      'batch_id', (SELECT batch_id FROM batch_items WHERE review_id = a.review_id)
    )), '[]')
    FROM (
      SELECT CASE WHEN e.type = 'review_requested' THEN 'review.opened' ELSE 'review.decided' END, memory_id, revision,
             CASE WHEN e.type = 'review_requested' THEN requested_by ->> 'name' ELSE decided_by END, id, action, state
      FROM reviews WHERE (scope_id, memory_id) = (e.scope_id, e.memory_id) AND CASE e.type
        WHEN 'review_requested' THEN created_at > since AND created_at <= e.at
        ELSE state IN ('approved', 'rejected') AND decided_at > since AND decided_at <= e.at END
      UNION ALL
      SELECT 'memory.' || e.type, e.memory_id, e.revision, e.actor ->> 'name', NULL, NULL, NULL
      WHERE e.type IN ('approved', 'flagged')
    ) a (type, memory_id, revision, actor, review_id, action, state)
    JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (e.scope_id, a.memory_id, a.revision)
    WHERE a.type = ANY (wanted)
  );
END $$;

-- The events after a webhook's cursors, and those that the operator has replayed. One that its owner may not read
-- comes with nothing, so that the cursor can pass it.
CREATE FUNCTION next_announcements(webhook bigint, most int)
RETURNS TABLE (scope_id bigint, scope text, seq bigint, at timestamptz, is_replayed boolean, items jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT s.id, CASE WHEN may_read THEN s.path ELSE '' END, (due.e).seq, (due.e).at, due.is_replayed,
         CASE WHEN may_read AND (due.e).type <> 'created' THEN announcements(due.e, w.events) ELSE '[]' END
  FROM webhooks w, covered_scopes(w.scope_id, w.descendants) s, LATERAL (
    (SELECT e, true FROM dead_letters d JOIN events e USING (scope_id, seq)
     WHERE (d.consumer, d.scope_id) = (webhook_consumer(w.id), s.id) AND d.is_replayed ORDER BY e.seq)
    UNION ALL
    (SELECT e, false FROM events e WHERE e.scope_id = s.id AND e.seq > coalesce(
       (SELECT k.seq FROM cursors k WHERE (k.consumer, k.scope_id) = (webhook_consumer(w.id), s.id)), 0)
     ORDER BY e.seq LIMIT most)
  ) due (e, is_replayed), LATERAL (
    SELECT w.owner_id IS NULL OR standing_role(w.owner_id, s) IS NOT NULL OFFSET 0
  ) access (may_read)
  WHERE w.id = webhook LIMIT most
$$;
GRANT EXECUTE ON FUNCTION next_announcements TO cairn_notifier;

-- Events that webhooks have yet to look at, in these scopes or in all, and tests that wait.
CREATE FUNCTION delivery_backlog(scope_ids bigint[] DEFAULT NULL) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT coalesce(sum(greatest(last_event - done, 1)), 0)::bigint FROM webhook_lags(scope_ids)
$$;

-- Users with an address and something new, whose last digest is at least that long ago.
CREATE FUNCTION due_digests(spacing interval, after_id bigint)
RETURNS TABLE (principal_id bigint, email text, org text, stop_key uuid, told_until timestamptz, until timestamptz,
               waiting jsonb, waiting_total bigint, decided jsonb, decided_total bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
#variable_conflict use_column
DECLARE moment timestamptz := now() - interval '2 seconds';  -- what was stamped before this has committed
BEGIN
  INSERT INTO digests (principal_id) SELECT id FROM principals p
  WHERE kind = 'user' AND email <> '' AND NOT EXISTS (SELECT FROM digests WHERE principal_id = p.id) ON CONFLICT DO NOTHING;
  RETURN QUERY
  WITH queues AS MATERIALIZED (
    SELECT s AS scope, s.id, s.org_id, newest FROM (
      SELECT deciding_scope_id, max(created_at) FROM reviews WHERE state = 'open' AND created_at <= moment GROUP BY 1
    ) open (id, newest) JOIN scopes s USING (id)
  )
  SELECT p.id, p.email, (SELECT path::text FROM scopes WHERE id = p.org_id), d.stop_key, d.told_until, moment,
         asked.items, asked.total, answered.items, answered.total
  FROM digests d JOIN principals p ON p.id = d.principal_id, LATERAL (
    SELECT array_agg(q.id), max(newest) FROM queues q
    WHERE q.org_id = p.org_id AND standing_role(p.id, q.scope) = 'maintainer'
  ) kept (ids, newest), LATERAL (
    SELECT coalesce(jsonb_agg(item ORDER BY place), '[]'), coalesce(max(total), 0) FROM (
      -- A promotion's decider may not read the scope that it comes from, and then gets no title.
      SELECT jsonb_build_object('review_id', v.id, 'action', action, 'scope', deciding_scope, 'title', (
               SELECT title FROM revisions r JOIN scopes s ON s.id = r.scope_id
               WHERE (r.scope_id, r.memory_id, r.number) = (v.scope_id, v.memory_id, v.revision)
                 AND standing_role(p.id, s) IS NOT NULL
             )) AS item, place, total
      FROM (SELECT *, row_number() OVER (ORDER BY created_at DESC) AS place, count(*) OVER () AS total
            FROM reviews WHERE state = 'open' AND deciding_scope_id = ANY (kept.ids) ORDER BY place LIMIT 20) v
    ) listed
  ) asked (items, total), LATERAL (
    SELECT coalesce(jsonb_agg(item ORDER BY place), '[]'), coalesce(max(total), 0) FROM (
      SELECT jsonb_build_object('review_id', v.id, 'action', action, 'scope', scope, 'state', state, 'title', (
               SELECT title FROM revisions WHERE (scope_id, memory_id, number) = (v.scope_id, v.memory_id, v.revision)
             )) AS item, place, total
      FROM (
        SELECT v.*, row_number() OVER (ORDER BY state = 'approved', decided_at DESC) AS place, count(*) OVER () AS total
        FROM covered_scopes(p.org_id, true) s JOIN reviews v ON v.scope_id = s.id
        WHERE state <> 'open' AND decided_at > d.told_until AND decided_at <= moment AND (state <> 'void' OR reason <> '')
          AND decided_by IS DISTINCT FROM p.name AND p.name = ANY (askers || (requested_by ->> 'name'))
          AND standing_role(p.id, (SELECT own FROM scopes own WHERE own.id = v.scope_id)) IS NOT NULL
        ORDER BY place LIMIT 20
      ) v
    ) listed
  ) answered (items, total)
  WHERE NOT d.is_off AND d.told_until <= moment - spacing AND p.id > after_id AND p.email <> '' AND p.disabled_at IS NULL
    AND (kept.newest > d.told_until OR answered.total > 0)
  ORDER BY p.id LIMIT 1;  -- one at a time, so that access is checked just before each mail
END $$;
GRANT EXECUTE ON FUNCTION due_digests TO cairn_notifier;

-- Access

GRANT SELECT (id, public_id, scope_id, descendants, owner_id, owner, shown_url, format, events, is_gone, test_id, created_at),
  DELETE ON webhooks TO cairn_memory;
GRANT SELECT ON deliveries, notifying TO cairn_memory;
CREATE POLICY read ON webhooks FOR SELECT TO cairn_memory USING (sees_webhook(scope_id, descendants));
CREATE POLICY remove ON webhooks FOR DELETE TO cairn_memory USING (owner_id IS NOT NULL AND decides_in(scope_id));
CREATE POLICY read ON deliveries FOR SELECT TO cairn_memory
  USING (webhook_id IN (SELECT id FROM webhooks) AND scope_ids <@ (SELECT readable_scopes()));
CREATE POLICY read ON notifying FOR SELECT TO cairn_memory USING (true);

GRANT SELECT, UPDATE (is_gone, test_id) ON webhooks TO cairn_notifier;
GRANT SELECT (principal_id, told_until), UPDATE (told_until) ON digests TO cairn_notifier;
GRANT SELECT, UPDATE ON notifying TO cairn_notifier;
GRANT SELECT, INSERT, UPDATE, DELETE ON deliveries, cursors, dead_letters, leases TO cairn_notifier;
GRANT SELECT (id, path, owner_id) ON scopes TO cairn_notifier;
GRANT SELECT (scope_id) ON scope_counters TO cairn_notifier;
GRANT SELECT (scope_id, seq, type, memory_id) ON events TO cairn_notifier;
CREATE POLICY notifier ON webhooks TO cairn_notifier USING (true);
CREATE POLICY notifier ON deliveries TO cairn_notifier USING (true);
CREATE POLICY notifier ON digests TO cairn_notifier USING (true);
CREATE POLICY notifier ON notifying TO cairn_notifier USING (true);
CREATE POLICY notifier ON scopes FOR SELECT TO cairn_notifier USING (owner_id IS NULL);
CREATE POLICY notifier ON scope_counters FOR SELECT TO cairn_notifier USING (EXISTS (SELECT FROM scopes WHERE id = scope_id));
CREATE POLICY notifier ON events FOR SELECT TO cairn_notifier USING (EXISTS (SELECT FROM scopes WHERE id = scope_id));
CREATE POLICY notifier ON cursors TO cairn_notifier USING (consumer LIKE 'notifier:%');
CREATE POLICY notifier ON dead_letters TO cairn_notifier USING (consumer LIKE 'notifier:%');
CREATE POLICY notifier ON leases TO cairn_notifier USING (name LIKE 'notifier:%');
