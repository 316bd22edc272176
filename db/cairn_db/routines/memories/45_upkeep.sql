-- What keeps the store true: links between memories, signals of use, and questions that found nothing.
-- Definers alone write these tables, and none of it changes a memory's trust.

-- Links

-- One revision's links that stand, seen from its side. The far end is active, and a conflict is about its served text.
-- To a token, approved text shows only a contradiction that a maintainer confirmed. People see the rest, to settle them.
CREATE FUNCTION links_from(near uuid, near_revision int, reach bigint[])
RETURNS TABLE (type text, state text, id uuid, title text, scope text, trust trust, created_at timestamptz)
LANGUAGE sql STABLE AS $$
  SELECT l.type, l.state, far.id, far.title, far.scope, far.trust, l.created_at FROM (
    SELECT type, state, other_id, CASE WHEN type <> 'refers_to' THEN other_revision END, created_at FROM links
    WHERE memory_id = near AND other_scope_id = ANY (reach) AND revision = near_revision
    UNION ALL
    SELECT replace(type, 'refers_to', 'referred_by'), state, memory_id, revision, created_at FROM links
    WHERE other_id = near AND scope_id = ANY (reach) AND (other_revision = near_revision OR type = 'refers_to')
  ) l (type, state, far_id, far_revision, created_at), LATERAL (SELECT * FROM memories WHERE id = l.far_id OFFSET 0) far
  WHERE l.state NOT IN ('dismissed', 'settled') AND far.status = 'active'
    AND far.served_revision = coalesce(l.far_revision, far.served_revision)
    AND (l.type <> 'contradicts' OR l.state = 'confirmed'
         OR (SELECT approved_revision FROM memories WHERE id = near) IS DISTINCT FROM near_revision
         OR (SELECT channel FROM caller()) = 'browser')
$$;
GRANT EXECUTE ON FUNCTION links_from TO cairn_memory;

-- A pair's later row never replaces its first, so a dismissed suspicion does not return for the same revisions.
CREATE FUNCTION record_suspicion(
  relation text, one uuid, one_revision int, another uuid, another_revision int, certainty real, one_span int[], another_span int[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF one > another THEN
    PERFORM record_suspicion(relation, another, another_revision, one, one_revision, certainty, another_span, one_span);
    RETURN;
  END IF;
  INSERT INTO links AS l (type, state, scope_id, memory_id, revision, other_scope_id, other_id, other_revision,
                          score, span, other_span)
  SELECT relation, 'suspected', a.scope_id, a.id, one_revision, b.scope_id, b.id, another_revision,
         certainty, one_span, another_span
  FROM memories a, memories b WHERE a.id = one AND b.id = another
  ON CONFLICT (memory_id, other_scope_id, scope_id, revision, other_id, other_revision, (type = 'refers_to'))
  DO UPDATE SET span = excluded.span, other_span = excluded.other_span WHERE l.span IS NULL;
END $$;
GRANT EXECUTE ON FUNCTION record_suspicion TO cairn_comparer;

-- Goes with the caller's own open flag on the first memory. False where they cannot read the second.
CREATE FUNCTION report_conflict(relation text, flagged uuid, flagged_revision int, another uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  other memories := (SELECT m FROM memories m WHERE id = another AND role_in(scope_id) IS NOT NULL);
  flag flags;
BEGIN
  SELECT f.* INTO flag FROM memories m JOIN flags f ON (f.scope_id, f.memory_id) = (m.scope_id, m.id)
  WHERE m.id = flagged AND role_in(m.scope_id) IS NOT NULL AND NOT (caller()).read_only
    AND f.revision = flagged_revision AND NOT f.is_resolved AND f.flagged_by ->> 'name' = (caller()).name
  ORDER BY f.created_at DESC LIMIT 1;
  IF other.id IS NULL OR flag.id IS NULL THEN
    RETURN false;
  END IF;
  INSERT INTO links AS l (type, state, flag_id, scope_id, memory_id, revision, other_scope_id, other_id, other_revision)
  SELECT relation, 'reported', flag.id, * FROM (VALUES
    (flag.scope_id, flagged, flagged_revision, other.scope_id, another, other.served_revision),
    (other.scope_id, another, other.served_revision, flag.scope_id, flagged, flagged_revision)
  ) ends (a_scope, a, a_revision, b_scope, b, b_revision) WHERE a < b
  ON CONFLICT (memory_id, other_scope_id, scope_id, revision, other_id, other_revision, (type = 'refers_to'))
  -- A token may not turn a contradiction into a duplicate, which would take its warning off the hits.
  DO UPDATE SET state = 'reported', flag_id = excluded.flag_id,
                type = CASE WHEN l.type = 'contradicts' THEN l.type ELSE excluded.type END
  WHERE l.state = 'suspected' OR (l.state = 'reported' AND l.type <> excluded.type);
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION report_conflict TO cairn_memory;

-- An id that the writer cannot read is passed over like one that names nothing.
CREATE FUNCTION record_references(referring uuid, in_revision int, targets uuid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO links (type, state, scope_id, memory_id, revision, other_scope_id, other_id, other_revision)
  SELECT 'refers_to', 'written', m.scope_id, m.id, in_revision, target.scope_id, target.id, 1
  FROM memories m, unnest(targets) wanted (id), LATERAL (SELECT * FROM memories WHERE id = wanted.id OFFSET 0) target
  WHERE m.id = referring AND in_revision BETWEEN 1 AND m.latest_revision AND role_in(m.scope_id) >= 'writer'
    AND target.id <> m.id AND role_in(target.scope_id) IS NOT NULL
    AND NOT EXISTS (SELECT FROM links WHERE memory_id = m.id AND other_id = target.id AND revision = in_revision
                    AND type = 'refers_to')
  LIMIT greatest(100 - (SELECT count(*) FROM links WHERE memory_id = referring AND revision = in_revision
                        AND type = 'refers_to' AND other_scope_id = ANY ((SELECT readable_scopes())::bigint[])), 0)
  ON CONFLICT DO NOTHING;
END $$;
GRANT EXECUTE ON FUNCTION record_references TO cairn_memory;

-- For a maintainer of either end who reads both (promise 1). The audit row goes to the deeper scope,
-- whose maintainers read the other end too.
CREATE FUNCTION decide_link(link uuid, outcome text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE l links;
BEGIN
  UPDATE links SET state = outcome, decided_by = (caller()).name
  WHERE id = link AND state IN ('suspected', 'reported', 'confirmed') AND outcome IN ('confirmed', 'dismissed', 'settled')
    AND role_in(scope_id) IS NOT NULL AND role_in(other_scope_id) IS NOT NULL
    AND (decides_in(scope_id) OR decides_in(other_scope_id))
  RETURNING * INTO l;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  UPDATE flags SET is_resolved = true
  WHERE id = l.flag_id AND outcome <> 'confirmed' AND NOT is_resolved AND decides_in(scope_id) AND NOT EXISTS (
    SELECT FROM links k  -- one flag may report several conflicts
    WHERE (k.memory_id = flags.memory_id OR k.other_id = flags.memory_id) AND k.flag_id = flags.id AND k.state = 'reported'
      AND role_in(k.scope_id) IS NOT NULL AND role_in(k.other_scope_id) IS NOT NULL
  );
  PERFORM record_audit(caller(), s.id, 'conflict.' || outcome, ends.id::text, jsonb_build_object('type', l.type))
  FROM (VALUES (l.scope_id, l.memory_id), (l.other_scope_id, l.other_id)) ends (scope_id, id)
  JOIN scopes s ON s.id = ends.scope_id ORDER BY s.owner_id IS NULL, cardinality(s.lineage) DESC LIMIT 1;
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION decide_link TO cairn_memory;

-- Signals

-- `conflicts_with` and `confirmed` for the served revisions that have any, by id.
-- Approved text shows only a conflict that a maintainer confirmed, in a browser too.
CREATE FUNCTION signals(ids uuid[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE reach bigint[] := readable_scopes();
BEGIN
  RETURN (
    SELECT coalesce(jsonb_object_agg(m.id, jsonb_strip_nulls(jsonb_build_object(
      'revision', m.served_revision, 'conflicts_with', nullif(conflicts, '{}'), 'confirmed', nullif(confirmed, 0)
    ))), '{}')
    FROM unnest(ids) wanted (id), LATERAL (SELECT * FROM memories WHERE id = wanted.id OFFSET 0) m, LATERAL (
      SELECT ARRAY(
        SELECT l.id FROM links_from(m.id, m.served_revision, reach) l
        WHERE l.type = 'contradicts' AND m.status = 'active'
          AND (m.trust <> 'approved' OR l.state = 'confirmed')
        ORDER BY l.trust DESC, l.created_at LIMIT 3
      ), (SELECT count(*) FROM confirmations
          WHERE (scope_id, memory_id, revision) = (m.scope_id, m.id, m.served_revision)) OFFSET 0
    ) found (conflicts, confirmed)
    WHERE m.scope_id = ANY (reach) AND (conflicts <> '{}' OR confirmed > 0)
  );
END $$;
GRANT EXECUTE ON FUNCTION signals TO cairn_memory, cairn_search;

-- Days since a memory was changed, served or confirmed. Nothing counted use before the migration that is named here.
CREATE FUNCTION idle_days(in_scope bigint, memory uuid, changed_at timestamptz) RETURNS int
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  IF changed_at > now() - interval '1 day' THEN
    RETURN 0;
  END IF;
  RETURN extract(day FROM now() - greatest(
    changed_at, (SELECT applied_at FROM migrations WHERE name = '0018_upkeep'),
    (SELECT last_used_at FROM uses WHERE (scope_id, memory_id) = (in_scope, memory))
  ));
END $$;
GRANT EXECUTE ON FUNCTION idle_days TO cairn_memory, cairn_search;

-- Counts once for a principal and revision, and never for its author. Returns whether the caller's counts.
CREATE FUNCTION confirm_memory(confirmed uuid, of_revision int) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  in_scope bigint;
BEGIN
  SELECT m.scope_id INTO in_scope FROM memories m
  JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, of_revision)
  WHERE m.id = confirmed AND role_in(m.scope_id) IS NOT NULL AND NOT me.read_only AND r.author_id <> me.principal_id;
  IF in_scope IS NOT NULL THEN
    INSERT INTO confirmations VALUES (in_scope, confirmed, of_revision, me.principal_id) ON CONFLICT DO NOTHING;
    IF FOUND THEN
      PERFORM record_audit(me, in_scope, 'signal.confirmed', confirmed::text, jsonb_build_object('revision', of_revision));
    END IF;
    PERFORM record_use(ARRAY[confirmed], ARRAY[0]);
  END IF;
  RETURN in_scope IS NOT NULL;
END $$;
GRANT EXECUTE ON FUNCTION confirm_memory TO cairn_memory;

-- It takes no scope's lock, so it delays no write. A row in order, so that two batches cannot deadlock.
CREATE FUNCTION record_use(ids uuid[], times int[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO uses AS u
  SELECT m.scope_id, m.id, greatest(used.times, 0), now()
  FROM unnest(ids, times) used (id, times),
       LATERAL (SELECT scope_id, id FROM memories WHERE id = used.id FOR KEY SHARE SKIP LOCKED) m
  WHERE m.scope_id IN (SELECT unnest(readable_scopes())) ORDER BY m.id
  ON CONFLICT (scope_id, memory_id) DO UPDATE SET served = u.served + excluded.served, last_used_at = now();
END $$;
GRANT EXECUTE ON FUNCTION record_use TO cairn_memory;

-- Questions

CREATE FUNCTION oldest_question_day() RETURNS date LANGUAGE sql STABLE RETURN (now() AT TIME ZONE 'UTC')::date - 29;
GRANT EXECUTE ON FUNCTION oldest_question_day TO cairn_memory;

CREATE FUNCTION listen_to_questions(in_scope bigint, wanted boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF NOT decides_in(in_scope) THEN
    RETURN false;
  ELSIF wanted THEN
    INSERT INTO listening_scopes VALUES (in_scope) ON CONFLICT DO NOTHING;
  ELSE
    DELETE FROM listening_scopes WHERE scope_id = in_scope;
  END IF;
  IF FOUND THEN
    PERFORM record_audit(caller(), id, CASE WHEN wanted THEN 'questions.kept' ELSE 'questions.dropped' END, path)
    FROM scopes WHERE id = in_scope;
  END IF;
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION listen_to_questions TO cairn_memory;

-- A scope keeps 500, and the least asked of the oldest makes room.
CREATE FUNCTION record_question(in_scope bigint, terms_key bytea, question text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM FROM listening_scopes WHERE scope_id = in_scope AND role_in(scope_id) IS NOT NULL FOR NO KEY UPDATE;
  IF FOUND THEN
    DELETE FROM questions WHERE scope_id = in_scope AND key IN (
      SELECT key FROM questions WHERE scope_id = in_scope ORDER BY times DESC, asked_on DESC OFFSET 499
    ) AND key <> terms_key;
    INSERT INTO questions AS q (scope_id, key, text) VALUES (in_scope, terms_key, question)
    ON CONFLICT (scope_id, key) DO UPDATE SET times = q.times + 1, asked_on = excluded.asked_on, text = excluded.text;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION record_question TO cairn_memory;

CREATE FUNCTION expire_questions() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  DELETE FROM questions WHERE asked_on < oldest_question_day()
$$;
GRANT EXECUTE ON FUNCTION expire_questions TO cairn_memory;

-- Access

GRANT SELECT ON links, uses, listening_scopes, questions TO cairn_memory;
GRANT SELECT (scope_id, memory_id, revision) ON confirmations TO cairn_memory;
GRANT SELECT ON uses TO cairn_search;
CREATE POLICY read ON links FOR SELECT TO cairn_memory USING (  -- promise 4
  scope_id IN (SELECT unnest(readable_scopes())) AND other_scope_id IN (SELECT unnest(readable_scopes()))
);
CREATE POLICY read ON confirmations FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON uses FOR SELECT TO cairn_memory, cairn_search USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON listening_scopes FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON questions FOR SELECT TO cairn_memory
  USING (scope_id IN (SELECT unnest(deciding_scopes())) AND asked_on >= oldest_question_day());
