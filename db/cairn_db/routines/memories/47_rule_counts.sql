-- How often each rule was sent, fired, heeded and overridden: by memory and week, never by person.
-- Counting takes no scope's lock and makes no event, so it delays no write.

CREATE FUNCTION week_of(moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE
RETURN date_trunc('week', moment AT TIME ZONE 'UTC')::date;
GRANT EXECUTE ON FUNCTION week_of TO cairn_memory;

-- A memory that is hidden or gone is passed over. Rows go in order, so that two requests cannot deadlock.
-- A stop counts as heeded until it is overridden, perhaps in the next week, so `heeded` can be below 0.
CREATE FUNCTION add_rule_counts(counts jsonb, request_id text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  ids uuid[];
  times int[];
BEGIN
  IF request_id <> '' THEN
    INSERT INTO rule_count_requests
    SELECT sha256(convert_to(principal_id || ' ' || request_id, 'UTF8')), (now() AT TIME ZONE 'UTC')::date
    FROM caller() WHERE principal_id IS NOT NULL ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
      RETURN;
    END IF;
  END IF;
  WITH given AS (
    SELECT id, sum(sent) AS sent, sum(fired) AS fired, sum(heeded) AS heeded, sum(overridden) AS overridden
    FROM jsonb_to_recordset(counts) AS (id uuid, sent int, fired int, heeded int, overridden int)
    WHERE least(sent, fired, overridden, heeded + overridden) >= 0 GROUP BY id
  ), added AS (
    INSERT INTO rule_counts AS c
    SELECT m.scope_id, m.id, week_of(now()), sent, fired, heeded, overridden
    FROM given, LATERAL (SELECT scope_id, id FROM memories WHERE id = given.id FOR KEY SHARE SKIP LOCKED) m
    WHERE m.scope_id IN (SELECT unnest(readable_scopes())) ORDER BY m.id
    ON CONFLICT (scope_id, memory_id, week) DO UPDATE SET
      sent = c.sent + excluded.sent, fired = c.fired + excluded.fired,
      heeded = c.heeded + excluded.heeded, overridden = c.overridden + excluded.overridden
    RETURNING memory_id
  )
  SELECT array_agg(memory_id), array_agg(0) INTO ids, times FROM added;
  PERFORM record_use(ids, times);  -- a hook sends from its own copy, so nothing else shows that the rule is in use
END $$;
GRANT EXECUTE ON FUNCTION add_rule_counts TO cairn_memory;

-- Counts stay for a year. A request's key stays for 30 days, and only among the newest million.
CREATE FUNCTION expire_rule_counts() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF pg_try_advisory_xact_lock(hashtext('cairn rule counts')) THEN
    DELETE FROM rule_counts WHERE week < week_of(now() - interval '52 weeks');
    DELETE FROM rule_repeats WHERE reported_on < week_of(now() - interval '52 weeks');
    DELETE FROM rule_count_requests WHERE received_on < (now() AT TIME ZONE 'UTC')::date - 30;
    DELETE FROM rule_count_requests
    WHERE key IN (SELECT key FROM rule_count_requests ORDER BY received_on DESC OFFSET 1000000);
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION expire_rule_counts TO cairn_memory;

-- Nothing was counted before this moment, so no rule is blamed for the time before it.
CREATE FUNCTION rules_counted_since() RETURNS timestamptz LANGUAGE sql STABLE SECURITY DEFINER
SET search_path FROM CURRENT AS $$ SELECT applied_at FROM migrations WHERE name = '0110_rules' $$;
GRANT EXECUTE ON FUNCTION rules_counted_since TO cairn_memory;

GRANT SELECT ON rule_counts TO cairn_memory;
CREATE POLICY read ON rule_counts FOR SELECT TO cairn_memory  -- promise 4
  USING (scope_id IN (SELECT unnest(readable_scopes())));
