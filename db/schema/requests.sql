-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- What services show of a revision. Format 1's fail on a key that they do not know, so their `card` never gains one.
-- Last defined in 0015_pins.
CREATE FUNCTION shown(m memories, r revisions, moment timestamp with time zone)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN (card(m, r, moment) || jsonb_strip_nulls(jsonb_build_object('supersedes_all', CASE WHEN
    (cardinality((m).supersedes) > 20) THEN (m).supersedes[:20] ELSE NULL::uuid[] END, 'supersedes_omitted',
    NULLIF((GREATEST((m).supersedes_count, cardinality((m).supersedes), 20) - 20), 0), 'ended_by', NULLIF((m).ended_by,
    ''::text), 'pinned', NULLIF((m).is_pinned, false))));
GRANT EXECUTE ON FUNCTION shown TO cairn_memory, cairn_mirror, cairn_search;

-- Tags are kept as written, and compared without their case, their compatibility forms or a leading #.
CREATE FUNCTION tag_key(tag text)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN (lower((regexp_replace(NORMALIZE(tag, NFKC), '^#+(?=.)'::text, ''::text) COLLATE pg_c_utf8)) COLLATE "C");
GRANT EXECUTE ON FUNCTION tag_key TO cairn_memory, cairn_search;

CREATE FUNCTION has_tags(held text[], wanted text[])
 RETURNS boolean
 LANGUAGE plpgsql
 IMMUTABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN held @> wanted OR cardinality(held) > 0 AND
    ARRAY(SELECT tag_key(tag) FROM unnest(held) tag) @> ARRAY(SELECT tag_key(tag) FROM unnest(wanted) tag);
END $$;
GRANT EXECUTE ON FUNCTION has_tags TO cairn_memory, cairn_search;

-- Returns the open review that now holds the request, or null while another review is in its way.
CREATE FUNCTION reopen(owed reviews, subject uuid, wanted text, of_revision integer, successor memories)
 RETURNS uuid
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE holder reviews;
BEGIN
  SELECT * INTO holder FROM reviews
  WHERE scope_id = owed.scope_id AND memory_id = subject AND state = 'open'
    AND (successor_id IS NULL) = (successor.id IS NULL);
  IF NOT FOUND THEN
    INSERT INTO reviews (scope_id, memory_id, revision, action, note, successor_id, successor_revision,
                         requested_by, askers, by_import)
    VALUES (owed.scope_id, subject, of_revision, wanted, owed.note, successor.id, successor.served_revision,
            owed.requested_by, owed.askers, owed.by_import) RETURNING * INTO holder;
  ELSIF holder.action = wanted AND holder.successor_id IS NOT DISTINCT FROM successor.id THEN
    UPDATE reviews SET
      askers = ARRAY(SELECT DISTINCT unnest(askers || owed.askers || (owed.requested_by ->> 'name'))),
      note = CASE WHEN note = '' AND requested_by -> 'name' = owed.requested_by -> 'name' THEN owed.note ELSE note END
    WHERE id = holder.id;
  ELSE
    RETURN NULL;
  END IF;
  RETURN holder.id;
END $$;

-- The request moves to a new review, waits for its turn, or ends with a reason that its author is told.
CREATE FUNCTION carry_request(owed reviews)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  m memories := (SELECT memories FROM memories WHERE id = owed.memory_id);
  successor memories := (SELECT memories FROM memories WHERE id = owed.successor_id);
  ending text;
  moved uuid;
BEGIN
  ending := CASE
    WHEN owed.action = 'restore' THEN CASE WHEN m.status = 'active' THEN 'The memory was restored.' END
    WHEN m.status <> 'active' THEN format('The memory was %s.', m.status)
    WHEN successor.status <> 'active' THEN format('The successor was %s.', successor.status)
    WHEN owed.action = 'approve' AND m.head_revision = m.approved_revision THEN 'Another decision approved the text.'
    WHEN owed.action = 'promote' AND m.approved_revision IS NULL THEN 'The approval was withdrawn.'
  END;
  IF ending IS NULL THEN
    moved := reopen(owed, m.id, owed.action,
                    CASE owed.action WHEN 'approve' THEN m.head_revision ELSE m.served_revision END, successor);
  ELSIF successor.status = 'active' AND successor.approved_revision IS NULL AND NOT successor.is_proposed THEN
    moved := reopen(owed, successor.id, 'approve', successor.head_revision, NULL);
    ending := ending || ' Its successor is reviewed alone.';
  END IF;
  UPDATE reviews SET moved_to = moved, is_owed = ending IS NULL AND moved IS NULL, reason = CASE
    WHEN state <> 'void' THEN reason WHEN ending IS NOT NULL THEN ending WHEN moved IS NOT NULL THEN ''
    ELSE 'It waits for another review of this memory, and then opens again by itself.' END,
    -- One that waited ends later than it was voided, and that is news again.
    decided_at = CASE WHEN state = 'void' AND reason <> '' AND ending IS NOT NULL THEN clock_timestamp() ELSE decided_at END,
    decided_by = CASE WHEN state = 'void' AND ending IS NOT NULL THEN stamp(caller()) ->> 'name' ELSE decided_by END
  WHERE id = owed.id;
EXCEPTION WHEN unique_violation THEN
  NULL;  -- only until this migration has replaced `reviews_one_open`; the request is still owed
END $$;

CREATE FUNCTION carry_any_requests(changed uuid)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  m memories := (SELECT memories FROM memories WHERE id = changed);
  owed reviews;
BEGIN
  IF m.status = 'active' AND m.head_revision > m.approved_revision THEN  -- an edit asks for its review by itself
    INSERT INTO reviews (scope_id, memory_id, revision, action, requested_by)
    SELECT scope_id, memory_id, number, 'approve', jsonb_build_object('name', author, 'via', via, 'client', client)
    FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.head_revision) AND NOT EXISTS (
      SELECT FROM reviews WHERE scope_id = m.scope_id AND memory_id = m.id AND state = 'open' AND successor_id IS NULL
    );
  END IF;
  FOR owed IN
    SELECT * FROM reviews WHERE scope_id = m.scope_id AND is_owed AND (memory_id = m.id OR successor_id = m.id)
    ORDER BY action <> 'approve', created_at
  LOOP
    PERFORM carry_request(owed);
  END LOOP;
END $$;

-- For a service that wants the new reviews in its reply.
CREATE FUNCTION carry_requests(changed uuid)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_scopes(changed);
  PERFORM carry_any_requests(id) FROM memories WHERE id = changed AND role_in(scope_id) >= 'writer';
END $$;
GRANT EXECUTE ON FUNCTION carry_requests TO cairn_memory;

-- It runs at the commit, when the change is whole, so the rule holds for format 1's services too.
CREATE FUNCTION carry_after_event()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM carry_any_requests(NEW.memory_id);
  RETURN NULL;
END $$;

-- Someone asks for what is open already. A maintainer who is about to decide it asks for nothing.
CREATE FUNCTION join_request(review_id uuid, their_note text)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE me text := (caller()).name;
BEGIN
  UPDATE reviews SET
    askers = CASE WHEN me = ANY (askers || (requested_by ->> 'name')) THEN askers ELSE askers || me END,
    note = CASE WHEN strpos(note, their_note) > 0 OR length(note) > 10000 THEN note
                WHEN note = '' AND me = requested_by ->> 'name' THEN their_note
                ELSE ltrim(format(E'%s\n\n%s adds: %s', note, me, their_note), E'\n') END
  WHERE id = review_id AND state = 'open' AND role_in(scope_id) >= 'writer'
    AND (their_note <> '' OR NOT decides_in(deciding_scope_id));
END $$;
GRANT EXECUTE ON FUNCTION join_request TO cairn_memory;

-- Only a request that is the caller's alone. Taking back an edit's request takes back the edit.
CREATE FUNCTION withdraw_request(review_id uuid)
 RETURNS boolean
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  me text := (caller()).name;
  v reviews;
BEGIN
  PERFORM lock_scopes(memory_id) FROM reviews WHERE id = review_id;
  SELECT * INTO v FROM reviews
  WHERE id = review_id AND (state = 'open' OR is_owed) AND role_in(scope_id) >= 'writer'
    AND requested_by ->> 'name' = me AND askers <@ ARRAY[me];
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  UPDATE reviews SET state = 'void' WHERE id = v.id AND state = 'open';
  UPDATE reviews SET is_owed = false, reason = 'Its author took it back.' WHERE id = v.id;
  UPDATE memories SET head_revision = approved_revision
  WHERE id = v.memory_id AND v.action = 'approve' AND head_revision > approved_revision;
  PERFORM settle(v.memory_id, CASE WHEN FOUND THEN 'edit_withdrawn' ELSE 'request_withdrawn' END, v.revision);
  IF v.successor_id IS NOT NULL THEN
    PERFORM settle(v.successor_id, 'unlinked', NULL);
  END IF;
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION withdraw_request TO cairn_memory;

-- For a definer, as `change_status` is for a service.
CREATE FUNCTION restore_memory(m memories)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  UPDATE memories SET status = 'active', status_reason = '', superseded_by = NULL WHERE id = m.id;
  PERFORM void_reviews(m.scope_id, m.id);
  PERFORM settle(m.id, 'restored', m.served_revision);
  IF m.superseded_by IS NOT NULL THEN
    PERFORM settle(m.superseded_by, 'unlinked', NULL);
  END IF;
END $$;

-- Content fields that came after format 1 are in here, and not in the snapshot, which format 1 decodes.
CREATE FUNCTION reviewed_content(review_id uuid)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN (
    SELECT to_jsonb(r) FROM reviews v
    JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (v.scope_id, v.memory_id, v.revision)
    WHERE v.id = review_id AND v.state <> 'void' AND decides_in(v.deciding_scope_id)
  );
END $$;
GRANT EXECUTE ON FUNCTION reviewed_content TO cairn_memory;

-- The open flags on the texts that a review is about, for whoever decides it.
CREATE FUNCTION reviewed_flags(review_id uuid)
 RETURNS SETOF flags
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN QUERY
  SELECT f.* FROM reviews v JOIN flags f ON f.scope_id = v.scope_id AND f.memory_id IN (v.memory_id, v.successor_id)
  WHERE v.id = review_id AND v.state = 'open' AND decides_in(v.deciding_scope_id) AND NOT f.is_resolved
    AND (v.action <> 'promote' OR f.revision = v.revision)
  ORDER BY f.created_at LIMIT 100;
END $$;
GRANT EXECUTE ON FUNCTION reviewed_flags TO cairn_memory;

-- An anchor's flag is a machine's claim, so its raiser or any writer may take it back once the anchor holds.
CREATE FUNCTION clear_anchor_flags(checked uuid, of_revision integer)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_scopes(checked);
  UPDATE flags f SET is_resolved = true FROM memories m
  WHERE m.id = checked AND role_in(m.scope_id) IS NOT NULL AND NOT (caller()).read_only
    AND (role_in(m.scope_id) >= 'writer' OR f.flagged_by ->> 'name' = (caller()).name)
    AND (f.scope_id, f.memory_id, f.revision, f.kind) = (m.scope_id, m.id, of_revision, 'anchor') AND NOT f.is_resolved;
END $$;
GRANT EXECUTE ON FUNCTION clear_anchor_flags TO cairn_memory;
