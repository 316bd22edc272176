-- Webhooks and the mail digest. The notifier reads no table of content: definers hand it titles, and only of
-- the shared scopes that a webhook covers, or that the mail's recipient reads at that moment (promise 4).

CREATE FUNCTION webhook_consumer(webhook_id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'notifier:' || webhook_id::text;

-- Managing

-- Returns the secret. The same form sent again within a minute gets the same one; null where it was added earlier.
CREATE FUNCTION add_any_webhook(
  in_scope bigint, with_descendants boolean, address text, shown text, new_secret text, its_format text, its_events text[],
  its_name text DEFAULT ''
) RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  w webhooks;
BEGIN
  PERFORM lock_any_scopes(ARRAY[in_scope]);
  SELECT * INTO w FROM webhooks WHERE (scope_id, url) = (in_scope, address)
    AND (descendants, format, events) = (with_descendants, its_format, its_events);
  IF FOUND THEN
    RETURN CASE WHEN w.created_at > now() - interval '1 minute' AND w.owner_id IS NOT DISTINCT FROM me.principal_id
                THEN w.secret END;
  END IF;
  INSERT INTO webhooks (scope_id, descendants, is_operators, owner_id, owner, url, shown_url, secret, format, events, name)
  VALUES (in_scope, with_descendants, me.principal_id IS NULL, me.principal_id, stamp(me) ->> 'name',
          address, shown, new_secret, its_format, its_events, its_name)
  RETURNING * INTO w;
  INSERT INTO cursors SELECT webhook_consumer(w.id), s.id, c.last_event  -- the past is not announced
  FROM covered_scopes(in_scope, with_descendants) s JOIN scope_counters c ON c.scope_id = s.id;
  PERFORM record_audit(me, in_scope, 'webhook.added', shown, jsonb_build_object('descendants', with_descendants));
  RETURN new_secret;
END $$;

-- Whether the caller may start titles flowing from these scopes. Nobody gives a webhook more than they maintain.
CREATE FUNCTION may_start_webhook(top bigint, with_descendants boolean) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT decides_in(top) AND (
    NOT with_descendants OR EXISTS (SELECT FROM scopes s WHERE id = top AND maintains_below((caller()).principal_id, s))
  )
$$;
GRANT EXECUTE ON FUNCTION may_start_webhook TO cairn_memory;

CREATE FUNCTION add_webhook(
  in_scope bigint, with_descendants boolean, address text, shown text, new_secret text, its_format text, its_events text[],
  its_name text DEFAULT ''
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require(may_start_webhook(in_scope, with_descendants), 'a webhook is added by a maintainer of all that it covers');
  RETURN add_any_webhook(in_scope, with_descendants, address, shown, new_secret, its_format, its_events, its_name);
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

-- A test that arrives also resumes a stopped webhook.
CREATE FUNCTION test_webhook(tested uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  WITH marked AS (
    UPDATE webhooks SET test_id = coalesce(test_id, gen_random_uuid())
    WHERE public_id = tested AND may_start_webhook(scope_id, descendants AND is_stopped) RETURNING scope_id
  ) INSERT INTO outbox (scope_id, seq) SELECT scope_id, last_event FROM marked JOIN scope_counters USING (scope_id);
  RETURN FOUND;
END $$;
GRANT EXECUTE ON FUNCTION test_webhook TO cairn_memory;

-- What waited is then sent at once.
CREATE FUNCTION resume_any_webhook(resumed bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE w webhooks;
BEGIN
  UPDATE webhooks SET is_stopped = false, error = '', failing_since = NULL, retry_at = NULL
  WHERE id = resumed AND is_stopped RETURNING * INTO w;
  IF FOUND THEN
    PERFORM record_audit(caller(), w.scope_id, 'webhook.resumed', w.shown_url);
  END IF;
END $$;

CREATE FUNCTION resume_webhook(resumed uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM resume_any_webhook(id) FROM webhooks WHERE public_id = resumed AND may_start_webhook(scope_id, descendants);
  RETURN FOUND;
END $$;
GRANT EXECUTE ON FUNCTION resume_webhook TO cairn_memory;

CREATE FUNCTION sees_webhook(top bigint, with_descendants boolean) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE deciding bigint[] := deciding_scopes();
BEGIN
  RETURN EXISTS (SELECT FROM covered_scopes(top, with_descendants) WHERE id = ANY (deciding));
END $$;
GRANT EXECUTE ON FUNCTION sees_webhook TO cairn_memory;

-- The caller's own digest. Null changes nothing.
CREATE FUNCTION set_digest(wanted boolean) RETURNS TABLE (is_on boolean, email text, error text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  IF me.channel = 'browser' AND wanted IS NOT NULL THEN
    INSERT INTO digests (principal_id, is_off) VALUES (me.principal_id, NOT wanted)
    ON CONFLICT (principal_id) DO UPDATE SET is_off = excluded.is_off;
  END IF;
  RETURN QUERY SELECT d.is_off IS NOT TRUE, coalesce(nullif(d.email, ''), p.email), coalesce(d.error, '')
  FROM principals p LEFT JOIN digests d ON d.principal_id = p.id
  WHERE p.id = me.principal_id AND me.channel = 'browser';
END $$;
GRANT EXECUTE ON FUNCTION set_digest TO cairn_memory;

CREATE FUNCTION address_digest(address text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  PERFORM require(me.channel = 'browser', 'only a person in the portal has a digest');
  INSERT INTO digests AS d (principal_id, email) VALUES (me.principal_id, address)
  ON CONFLICT (principal_id) DO UPDATE SET email = address, error = '', retry_at = '-infinity' WHERE d.email <> address;
  IF FOUND THEN
    PERFORM record_audit(me, me.org_id, 'digest.addressed', me.name, jsonb_build_object('to', address));
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION address_digest TO cairn_memory;

-- The operator's correction wins. So does the end of an invitation, whose holder could have chosen the address.
CREATE FUNCTION forget_digest_address() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE digests SET email = '', error = '', retry_at = '-infinity' WHERE principal_id = NEW.id;
  IF NEW.email <> OLD.email THEN
    PERFORM record_audit(actor(), NEW.org_id, 'user.addressed', NEW.name, jsonb_build_object('to', NEW.email));
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER forget_digest_address AFTER UPDATE OF email, has_own_way_in ON principals
  FOR EACH ROW EXECUTE FUNCTION forget_digest_address();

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
  WHERE (among IS NULL OR s.id = ANY (among)) AND ((w.test_id IS NOT NULL AND s.id = w.scope_id) OR NOT w.is_stopped AND (
    c.last_event > coalesce(k.seq, 0)
    OR EXISTS (SELECT FROM dead_letters d WHERE (d.consumer, d.scope_id) = (webhook_consumer(w.id), s.id) AND d.is_replayed)
  ))
$$;
GRANT EXECUTE ON FUNCTION webhook_lags TO cairn_notifier;

-- What one event announces. A review's opening or decision goes with the first event of its memory after it.
CREATE FUNCTION announcements(e events, wanted text[])
RETURNS TABLE (type text, revision int, actor text, review_id uuid, action text, state text, assignee text)
LANGUAGE sql STABLE AS $$
  SELECT * FROM (
    SELECT CASE WHEN e.type = 'review_requested' THEN 'review.opened' ELSE 'review.decided' END, v.revision,
           CASE WHEN e.type = 'review_requested' THEN requested_by ->> 'name' ELSE decided_by END, v.id, v.action::text, v.state::text,
           NULL
    FROM reviews v, LATERAL (
      SELECT CASE WHEN e.type = 'review_requested' THEN created_at WHEN v.state IN ('approved', 'rejected') THEN decided_at END
    ) happened (at)
    WHERE e.type <> 'created' AND (v.scope_id, v.memory_id) = (e.scope_id, e.memory_id) AND happened.at <= e.at AND happened.at > coalesce((
      SELECT at FROM events WHERE (scope_id, memory_id) = (e.scope_id, e.memory_id) AND seq < e.seq ORDER BY seq DESC LIMIT 1
    ), '-infinity')
    UNION ALL
    SELECT 'memory.' || e.type, e.revision, e.actor ->> 'name', NULL, NULL, NULL, NULL WHERE e.type IN ('approved', 'flagged')
    UNION ALL
    SELECT 'task.assigned', (e.state ->> 'served_revision')::int, e.actor ->> 'name', NULL, NULL, NULL, assignee
    FROM assigned_by_event(e) assignee WHERE e.state ->> 'kind' = 'task' AND assignee IS NOT NULL
    OFFSET 0
  ) a (type) WHERE a.type = ANY (wanted)
$$;

-- One scope's events that the operator has replayed for a webhook, then those after its cursor. Null is no limit.
CREATE FUNCTION undelivered_events(webhook bigint, in_scope bigint, most int)
RETURNS TABLE (e events, is_replayed boolean) LANGUAGE sql STABLE AS $$
  (SELECT e, true FROM dead_letters d JOIN events e USING (scope_id, seq)
   WHERE (d.consumer, d.scope_id) = (webhook_consumer(webhook), in_scope) AND d.is_replayed ORDER BY e.seq)
  UNION ALL
  (SELECT e, false FROM events e WHERE e.scope_id = in_scope AND e.seq > coalesce(
     (SELECT k.seq FROM cursors k WHERE (k.consumer, k.scope_id) = (webhook_consumer(webhook), in_scope)), 0)
   ORDER BY e.seq LIMIT most)
$$;

-- An event that announces nothing comes too, so that the cursor can pass it.
CREATE FUNCTION next_announcements(webhook bigint, most int)
RETURNS TABLE (scope_id bigint, scope text, seq bigint, at timestamptz, is_replayed boolean, items jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT s.id, s.path, (due.e).seq, (due.e).at, due.is_replayed, (
    SELECT coalesce(jsonb_agg(to_jsonb(a) || jsonb_build_object(
      'memory_id', r.memory_id, 'title', r.title, 'batch_id', (SELECT batch_id FROM batch_items WHERE review_id = a.review_id)
    )), '[]')
    FROM announcements(due.e, w.events) a, LATERAL (
      SELECT memory_id, title FROM revisions
      WHERE (scope_id, memory_id, number) = (s.id, (due.e).memory_id, a.revision) OFFSET 0
    ) r
  )
  FROM webhooks w, covered_scopes(w.scope_id, w.descendants) s, undelivered_events(w.id, s.id, most) due
  WHERE w.id = webhook LIMIT most
$$;
GRANT EXECUTE ON FUNCTION next_announcements TO cairn_notifier;

-- The messages that wait for a webhook from these scopes, or from all, and since when.
CREATE FUNCTION webhook_backlog(w webhooks, scope_ids bigint[]) RETURNS TABLE (messages bigint, since timestamptz)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*), min((due.e).at)
  FROM covered_scopes(w.scope_id, w.descendants) s, undelivered_events(w.id, s.id, NULL) due, announcements(due.e, w.events)
  WHERE scope_ids IS NULL OR s.id = ANY (scope_ids)
$$;

-- With the tests that wait. A stopped webhook's backlog is not being worked on, and shows only beside that webhook.
CREATE FUNCTION delivery_backlog(scope_ids bigint[] DEFAULT NULL) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT (SELECT coalesce(sum(messages), 0)::bigint FROM webhooks w, webhook_backlog(w, scope_ids) WHERE NOT is_stopped)
       + (SELECT count(*) FROM webhooks WHERE test_id IS NOT NULL AND (scope_ids IS NULL OR scope_id = ANY (scope_ids)))
$$;

-- What is not being delivered, for an organization's shared scopes or for all.
CREATE FUNCTION delivery_faults(scope_ids bigint[] DEFAULT NULL)
RETURNS TABLE (webhooks_failing bigint, webhooks_stopped bigint, digests_refused bigint, mail_error text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FILTER (WHERE error <> '' AND NOT is_stopped), count(*) FILTER (WHERE is_stopped), (
    SELECT count(*) FROM digests d JOIN principals p ON p.id = d.principal_id
    WHERE d.error <> '' AND NOT d.is_off AND p.disabled_at IS NULL AND (SELECT has_mail FROM notifying)
      AND (scope_ids IS NULL OR p.org_id = ANY (scope_ids))
  ), (SELECT mail_error FROM notifying)
  FROM webhooks WHERE scope_ids IS NULL OR scope_id = ANY (scope_ids)
$$;

-- For a maintainer who sees the webhook. It counts only in scopes that they read (promise 4).
CREATE FUNCTION webhook_health(webhook bigint) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT jsonb_build_object(
    'backlog', (SELECT messages FROM webhook_backlog(w, reach)),
    'dead_letters', (
      SELECT count(*) FROM dead_letters WHERE consumer = webhook_consumer(w.id) AND scope_id = ANY (reach) AND NOT is_replayed
    ),
    'has_owner_left', NOT w.is_operators AND standing_role(w.owner_id, s) IS DISTINCT FROM 'maintainer'
  )
  FROM webhooks w JOIN scopes s ON s.id = w.scope_id, readable_scopes() reach
  WHERE w.id = webhook AND sees_webhook(w.scope_id, w.descendants)
$$;
GRANT EXECUTE ON FUNCTION webhook_health TO cairn_memory;

CREATE FUNCTION is_notifier_off() RETURNS boolean LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN EXISTS (SELECT FROM workers_off() WHERE service = 'notifier');
END $$;
GRANT EXECUTE ON FUNCTION is_notifier_off TO cairn_memory;

-- Users with an address and something new, whose last digest is at least that long ago.
CREATE FUNCTION due_digests(spacing interval, after_id bigint)
RETURNS TABLE (principal_id bigint, email text, org text, stop_key uuid, told_until timestamptz, until timestamptz,
               waiting jsonb, waiting_total bigint, decided jsonb, decided_total bigint, assigned jsonb, assigned_total bigint)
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
  SELECT p.id, coalesce(nullif(d.email, ''), p.email), (SELECT path::text FROM scopes WHERE id = p.org_id), d.stop_key, d.told_until, moment,
         asked.items, asked.total, answered.items, answered.total, given.items, given.total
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
  ) answered (items, total), new_assignments(p.id, d.told_until, moment) given
  WHERE NOT d.is_off AND d.told_until <= moment - spacing AND p.id > after_id AND d.email || p.email <> '' AND p.disabled_at IS NULL
    AND d.retry_at <= now() AND (kept.newest > d.told_until OR answered.total > 0 OR given.total > 0)
  ORDER BY p.id LIMIT 1;  -- one at a time, so that access is checked just before each mail
END $$;
GRANT EXECUTE ON FUNCTION due_digests TO cairn_notifier;

-- Access

GRANT SELECT (id, public_id, scope_id, descendants, is_operators, owner, name, shown_url, format, events, is_stopped, error,
              failing_since, retry_at, test_id, created_at),
  DELETE ON webhooks TO cairn_memory;
GRANT SELECT ON deliveries, notifying TO cairn_memory;
CREATE POLICY read ON webhooks FOR SELECT TO cairn_memory USING (sees_webhook(scope_id, descendants));
CREATE POLICY remove ON webhooks FOR DELETE TO cairn_memory USING (NOT is_operators AND decides_in(scope_id));
CREATE POLICY read ON deliveries FOR SELECT TO cairn_memory
  USING (webhook_id IN (SELECT id FROM webhooks) AND scope_ids <@ (SELECT readable_scopes()));
CREATE POLICY read ON notifying FOR SELECT TO cairn_memory USING (true);

GRANT SELECT, UPDATE (is_stopped, error, failing_since, retry_at, test_id) ON webhooks TO cairn_notifier;
GRANT SELECT (principal_id, told_until), UPDATE (told_until, error, retry_at) ON digests TO cairn_notifier;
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
