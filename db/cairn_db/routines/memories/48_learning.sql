-- A proposal's evidence from code review, and how often reviewers raise a rule.

-- Only whoever wrote the newest revision says what it rests on. Returns whether the caller did.
CREATE FUNCTION set_evidence(proposal uuid, links text[], quotes jsonb, pulls int) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  kept_in bigint;
BEGIN
  PERFORM lock_scopes(proposal);
  SELECT m.scope_id INTO kept_in FROM memories m
  JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.latest_revision)
  WHERE m.id = proposal AND role_in(m.scope_id) >= 'writer' AND r.author_id = me.principal_id;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  INSERT INTO evidence AS e VALUES (
    kept_in, proposal, links, quotes, pulls,
    jsonb_build_object('name', me.name, 'via', me.channel, 'client', me.client), clock_timestamp()
  ) ON CONFLICT (scope_id, memory_id) DO UPDATE SET
    links = excluded.links, quotes = excluded.quotes, pulls = excluded.pulls, sender = excluded.sender,
    sent_at = excluded.sent_at
  WHERE (e.links, e.quotes, e.pulls) <> (excluded.links, excluded.quotes, excluded.pulls);
  IF FOUND THEN
    PERFORM record_audit(me, kept_in, 'memory.evidence_given', proposal::text, jsonb_build_object('links', cardinality(links)));
  END IF;
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION set_evidence TO cairn_memory;

CREATE FUNCTION evidence_bytes(e evidence) RETURNS bigint LANGUAGE sql STABLE
RETURN octet_length(concat(e.links, e.quotes));

CREATE FUNCTION count_evidence() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE added bigint := evidence_bytes(NEW) - evidence_bytes(OLD);
BEGIN
  IF added > 0 THEN
    PERFORM require_room_for(added);
  END IF;
  UPDATE scope_sizes SET bytes = bytes + added WHERE scope_id = coalesce(NEW.scope_id, OLD.scope_id);
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT OR UPDATE OR DELETE ON evidence FOR EACH ROW EXECUTE FUNCTION count_evidence();

-- A quote is unreviewed text of somebody outside Cairn, so no token reads one. Null where there are none.
CREATE FUNCTION quotes_of(kept_in bigint, proposal uuid) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT quotes FROM evidence WHERE (scope_id, memory_id) = (kept_in, proposal)
    AND role_in(kept_in) IS NOT NULL AND (caller()).channel = 'browser'
$$;
GRANT EXECUTE ON FUNCTION quotes_of TO cairn_memory;

-- A day keeps its highest count, so a second run, or a colleague's, counts no comment twice.
-- A memory that is hidden or gone is passed over. Rows go in order, so that two requests cannot deadlock.
CREATE FUNCTION set_repeats(repeats jsonb) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  INSERT INTO rule_repeats AS kept
  SELECT m.scope_id, m.id, day, max(comments)
  FROM jsonb_to_recordset(repeats) AS given (id uuid, day date, comments int),
       LATERAL (SELECT scope_id, id FROM memories WHERE id = given.id AND trust = 'approved' FOR KEY SHARE SKIP LOCKED) m
  WHERE m.scope_id IN (SELECT unnest(readable_scopes())) AND day BETWEEN '2008-01-01' AND (now() AT TIME ZONE 'UTC')::date + 1
  GROUP BY m.scope_id, m.id, day ORDER BY m.id, day
  ON CONFLICT (scope_id, memory_id, day) DO UPDATE
  SET comments = greatest(kept.comments, excluded.comments), reported_on = excluded.reported_on
  WHERE excluded.comments > kept.comments OR excluded.reported_on > kept.reported_on
$$;
GRANT EXECUTE ON FUNCTION set_repeats TO cairn_memory;

GRANT SELECT (scope_id, memory_id, links, pulls, sender, sent_at) ON evidence TO cairn_memory;
CREATE POLICY read ON evidence FOR SELECT TO cairn_memory  -- promise 4
  USING (scope_id IN (SELECT unnest(readable_scopes())));
GRANT SELECT ON rule_repeats TO cairn_memory;
CREATE POLICY read ON rule_repeats FOR SELECT TO cairn_memory  -- promise 4
  USING (scope_id IN (SELECT unnest(readable_scopes())));
