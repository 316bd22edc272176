-- Reviews and their decisions. Nothing waits unseen: a request outlives the review that a change voids, and ends
-- only with word to its author.

-- Opening and closing

CREATE FUNCTION lock_review(review_id uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[scope_id, deciding_scope_id])
  FROM reviews WHERE id = review_id AND decides_in(deciding_scope_id);
END $$;
GRANT EXECUTE ON FUNCTION lock_review TO cairn_memory;

CREATE FUNCTION stamp_review() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    NEW.decided_by := stamp(caller()) ->> 'name';
    NEW.decided_at := clock_timestamp();
    NEW.is_owed := NEW.state = 'void';
  ELSE
    NEW.requested_by := coalesce(NEW.requested_by, stamp(caller()));  -- only a definer can name another
    SELECT own.path, deciding.id, deciding.path INTO NEW.scope, NEW.deciding_scope_id, NEW.deciding_scope
    FROM scopes own
    JOIN scopes deciding ON deciding.id = CASE NEW.action WHEN 'promote' THEN own.parent_id ELSE own.id END
    WHERE own.id = NEW.scope_id;
  END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON reviews FOR EACH ROW EXECUTE FUNCTION stamp_review();
CREATE TRIGGER stamp_closing BEFORE UPDATE ON reviews
  FOR EACH ROW WHEN (OLD.state = 'open' AND NEW.state <> 'open') EXECUTE FUNCTION stamp_review();

CREATE FUNCTION open_review() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m memories;
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  SELECT * INTO m FROM memories WHERE id = NEW.memory_id;
  PERFORM require(m.scope <> 'personal' AND CASE NEW.action
    WHEN 'restore' THEN m.status IN ('retired', 'superseded') ELSE m.status = 'active'
  END, 'only an active shared memory is reviewed, or an ended one restored');
  PERFORM require(CASE NEW.action
    WHEN 'approve' THEN NEW.revision = m.head_revision AND NEW.revision IS DISTINCT FROM m.approved_revision
    WHEN 'promote' THEN NEW.revision = m.head_revision AND NEW.revision = m.approved_revision
    ELSE NEW.revision = m.served_revision
  END, 'a review names the revision that its action is about');
  PERFORM settle(m.id, 'review_requested', NEW.revision);
  IF NEW.successor_id IS NOT NULL THEN
    PERFORM require(status = 'active' AND served_revision = NEW.successor_revision, 'a successor is in force')
    FROM memories WHERE id = NEW.successor_id;
    PERFORM settle(NEW.successor_id, 'proposed', NEW.successor_revision);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER settle AFTER INSERT ON reviews
  FOR EACH ROW WHEN (NEW.state = 'open') EXECUTE FUNCTION open_review();

-- A change to either side of a review voids it. `carry_requests` then sees to its request.
CREATE FUNCTION void_reviews(in_scope bigint, changed uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE successors uuid[];
BEGIN
  UPDATE reviews SET state = 'void' WHERE scope_id = in_scope AND successor_id = changed AND state = 'open';
  WITH voided AS (
    UPDATE reviews SET state = 'void' WHERE scope_id = in_scope AND memory_id = changed AND state = 'open'
    RETURNING successor_id
  ) SELECT array_agg(successor_id) INTO successors FROM voided WHERE successor_id IS NOT NULL;
  PERFORM settle(successor, 'unlinked', NULL) FROM unnest(successors) successor;
END $$;

-- Someone asks for what is open already. A maintainer who is about to decide it asks for nothing.
CREATE FUNCTION join_request(review_id uuid, their_note text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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
CREATE FUNCTION withdraw_request(review_id uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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

-- Carrying requests on

-- Returns the open review that now holds the request, or null while another review is in its way.
CREATE FUNCTION reopen(owed reviews, subject uuid, wanted text, of_revision int, successor memories) RETURNS uuid
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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
CREATE FUNCTION carry_request(owed reviews) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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
END $$;

CREATE FUNCTION carry_any_requests(changed uuid) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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
CREATE FUNCTION carry_requests(changed uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_scopes(changed);
  PERFORM carry_any_requests(id) FROM memories WHERE id = changed AND role_in(scope_id) >= 'writer';
END $$;
GRANT EXECUTE ON FUNCTION carry_requests TO cairn_memory;

-- It runs at the commit, when the change is whole.
CREATE FUNCTION carry_after_event() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM carry_any_requests(NEW.memory_id);
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER carry AFTER INSERT ON events DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
  WHEN (NEW.type IN ('revised', 'approved', 'approval_withdrawn', 'edit_rejected', 'review_rejected', 'rejected',
                     'retired', 'superseded', 'promoted', 'restored', 'edit_withdrawn', 'request_withdrawn'))
  EXECUTE FUNCTION carry_after_event();

-- Decisions

CREATE FUNCTION approval_of(revision int) RETURNS jsonb LANGUAGE sql
RETURN (SELECT jsonb_build_object(revision, jsonb_build_object(
  'approved_by', name, 'approved_at', utc(clock_timestamp()), 'approved_via', CASE
    WHEN requires_passkeys(org_id) THEN 'passkey' WHEN signed_in_by = 'passkey' THEN 'passkey_sign_in' ELSE signed_in_by
  END
)) FROM caller());

-- An approval among many vouches for less than one alone, so it says so.
CREATE FUNCTION approve_revision(approved uuid, revision int) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE approval jsonb := approval_of(revision);
BEGIN
  IF current_setting('cairn.batch', true) <> '' THEN
    approval := jsonb_set(approval, ARRAY[revision::text, 'approved_via'],
                          to_jsonb((approval -> revision::text ->> 'approved_via') || ', in a batch'));
  END IF;
  UPDATE memories SET approved_revision = revision, approvals = approvals || approval
  WHERE id = approved AND head_revision = revision AND approved_revision IS DISTINCT FROM revision;
  IF FOUND THEN
    -- Whatever else was waiting on an older text of this memory no longer describes it.
    UPDATE reviews SET state = 'void'
    WHERE scope_id = (SELECT scope_id FROM memories WHERE id = approved) AND state = 'open'
      AND ((successor_id = approved AND successor_revision <> approve_revision.revision)
           OR (memory_id = approved AND action = 'approve'));
    PERFORM settle(approved, 'approved', revision);
  END IF;
END $$;

CREATE FUNCTION serve_unapproved(m memories, revision int) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE memories SET approved_revision = NULL, approvals = approvals - m.approved_revision::text, head_revision = revision
  WHERE id = m.id;
  PERFORM void_reviews(m.scope_id, m.id);
  PERFORM settle(m.id, 'approval_withdrawn', m.approved_revision);
END $$;

-- A pending edit comes into force. One that cannot is ended, or any writer could hold up a withdrawal.
CREATE FUNCTION end_approval(m memories) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM serve_unapproved(m, m.head_revision);
EXCEPTION WHEN unique_violation OR SQLSTATE 'CATB1' THEN
  PERFORM serve_unapproved(m, m.approved_revision);
  UPDATE reviews SET is_owed = false,
    reason = 'The approval was withdrawn, and this edit could not take effect: its name is taken, or the rows do not fit it.'
  WHERE (scope_id, memory_id, revision, action) = (m.scope_id, m.id, m.head_revision, 'approve') AND is_owed;
END $$;

CREATE FUNCTION withdraw_approval(withdrawn uuid, revision int) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE m memories;
BEGIN
  PERFORM lock_scopes(withdrawn);
  SELECT * INTO m FROM memories WHERE id = withdrawn AND approved_revision = revision AND decides_in(scope_id);
  IF FOUND THEN
    -- The author and those who asked were told of the approval. Their request now lapses, which is news again.
    INSERT INTO reviews (scope_id, memory_id, revision, action, state, reason, requested_by, askers, decided_by, decided_at)
    SELECT m.scope_id, withdrawn, number, 'approve', 'void', 'The approval was withdrawn.',
           jsonb_build_object('name', author, 'via', via, 'client', client), ARRAY(
             SELECT DISTINCT unnest(askers || (requested_by ->> 'name')) FROM reviews v
             WHERE v.scope_id = m.scope_id AND state = 'approved' AND (
               (v.memory_id, v.revision, action) = (withdrawn, number, 'approve')
               OR (successor_id, successor_revision) = (withdrawn, number)
             ) EXCEPT SELECT (caller()).name
           ), (caller()).name, clock_timestamp()
    FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, withdrawn, withdraw_approval.revision);
    PERFORM end_approval(m);
  END IF;
  RETURN m.id IS NOT NULL;
END $$;
GRANT EXECUTE ON FUNCTION withdraw_approval TO cairn_memory;

-- Copies the one revision, with its author and its open flags. The history stays behind.
-- Where the parent holds that very text already, that memory is approved and stands for the copy.
CREATE FUNCTION promote(review reviews) RETURNS uuid LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  copy revisions;
  twin memories;
BEGIN
  SELECT * INTO copy FROM revisions
  WHERE (scope_id, memory_id, number) = (review.scope_id, review.memory_id, review.revision);
  SELECT * INTO twin FROM memories
  WHERE scope_id = review.deciding_scope_id AND fingerprint = copy.fingerprint AND status = 'active'
    AND kind NOT IN ('task', 'table')  -- which have a state or rows of their own
  ORDER BY trust DESC LIMIT 1;
  IF FOUND THEN
    PERFORM approve_revision(twin.id, twin.served_revision);
    SELECT twin.scope_id, twin.id, twin.served_revision INTO copy.scope_id, copy.memory_id, copy.number;
  ELSE
    INSERT INTO memories (scope_id, approved_revision, approvals) VALUES (review.deciding_scope_id, 1, approval_of(1))
    RETURNING scope_id, id, 1, created_at INTO copy.scope_id, copy.memory_id, copy.number, copy.created_at;
    copy.request_key := copy.fingerprint;  -- a request's id names a retry only where it was sent
    PERFORM copy_blobs(copy.files, review.scope_id, copy.scope_id);
    INSERT INTO revisions SELECT copy.*;
    PERFORM settle(copy.memory_id, 'approved', 1);
  END IF;
  INSERT INTO flags (scope_id, memory_id, revision, kind, reason, flagged_by, created_at)
  SELECT copy.scope_id, copy.memory_id, copy.number, kind, reason, flagged_by, created_at FROM flags
  WHERE (scope_id, memory_id, revision) = (review.scope_id, review.memory_id, review.revision) AND NOT is_resolved;
  RETURN copy.memory_id;
END $$;

-- Notes that it replaced without a review come back, and the record is that of a rejected replacement.
CREATE FUNCTION reject_memory(rejected uuid, reason text) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  m memories;
  replaced memories;
BEGIN
  UPDATE memories SET status = 'rejected', status_reason = reason
  WHERE id = rejected AND approved_revision IS NULL RETURNING * INTO m;
  IF m.id IS NULL THEN
    RETURN false;
  END IF;
  PERFORM void_reviews(m.scope_id, m.id);
  PERFORM settle(m.id, 'rejected', m.head_revision);
  FOR replaced IN
    SELECT * FROM memories
    WHERE scope_id = m.scope_id AND superseded_by = m.id AND approved_revision IS NULL AND ended_by <> 'import'
  LOOP
    CONTINUE WHEN is_name_taken(replaced, replaced.kind, replaced.title);
    INSERT INTO reviews (scope_id, memory_id, revision, action, state, successor_id, successor_revision, reason,
                         requested_by, created_at, decided_by, decided_at)
    SELECT m.scope_id, replaced.id, replaced.served_revision, 'supersede', 'rejected', m.id, number, reason,
           jsonb_build_object('name', author, 'via', via, 'client', client), m.created_at, (caller()).name,
           clock_timestamp()
    FROM revisions WHERE (scope_id, memory_id, number) = (m.scope_id, m.id, m.head_revision);
    PERFORM restore_memory(replaced);
  END LOOP;
  RETURN true;
END $$;

CREATE FUNCTION decide_review() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  outcome text := CASE NEW.action WHEN 'retire' THEN 'retired' WHEN 'supersede' THEN 'superseded' ELSE 'promoted' END;
  copy_id uuid;
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id, NEW.deciding_scope_id]);
  IF NEW.state = 'approved' AND NEW.action = 'approve' THEN
    PERFORM approve_revision(NEW.memory_id, NEW.revision);
  ELSIF NEW.state = 'approved' AND NEW.action = 'restore' THEN
    PERFORM restore_memory(memories) FROM memories WHERE id = NEW.memory_id;
  ELSIF NEW.state = 'approved' THEN
    IF NEW.action = 'promote' THEN
      copy_id := promote(NEW);
    END IF;
    UPDATE memories SET status = outcome, status_reason = NEW.note, superseded_by = NEW.successor_id,
                        promoted_to = copy_id, ended_by = CASE WHEN NEW.by_import THEN 'import' ELSE '' END
    WHERE id = NEW.memory_id;
    PERFORM void_reviews(NEW.scope_id, NEW.memory_id);
    PERFORM settle(NEW.memory_id, outcome, NEW.revision);
    IF NEW.successor_id IS NOT NULL THEN
      PERFORM approve_revision(NEW.successor_id, NEW.successor_revision);
      PERFORM settle(NEW.successor_id, 'linked', NULL);
    END IF;
  ELSIF NEW.action = 'approve' THEN
    IF NOT reject_memory(NEW.memory_id, NEW.reason) THEN
      UPDATE memories SET head_revision = approved_revision WHERE id = NEW.memory_id;
      PERFORM settle(NEW.memory_id, 'edit_rejected', NEW.revision);
    END IF;
  ELSE
    PERFORM settle(NEW.memory_id, 'review_rejected', NEW.revision);
    IF NEW.successor_id IS NOT NULL AND NOT reject_memory(NEW.successor_id, NEW.reason) THEN
      PERFORM settle(NEW.successor_id, 'unlinked', NULL);
    END IF;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER decide AFTER UPDATE ON reviews
  FOR EACH ROW WHEN (OLD.state = 'open' AND NEW.state IN ('approved', 'rejected')) EXECUTE FUNCTION decide_review();

-- What a decider sees

-- The one revision that a promotion offers, for the target's maintainer, who may not read its scope.
CREATE FUNCTION promotion_snapshot(review_id uuid) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT shown_whole(m, r, now()) - '{pending_revision,supersedes,supersedes_all,supersedes_omitted}'::text[]
           - '{superseded_by,status,ended_by,pinned}'::text[]
           || jsonb_build_object('latest_revision', r.number, 'updated_at', utc(r.created_at))
    FROM reviews v JOIN memories m ON m.id = v.memory_id
    JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (v.scope_id, v.memory_id, v.revision)
    WHERE v.id = review_id AND v.action = 'promote' AND v.state <> 'void' AND decides_in(v.deciding_scope_id)
  );
END $$;
GRANT EXECUTE ON FUNCTION promotion_snapshot TO cairn_memory;

-- The open flags on the texts that a review is about, for whoever decides it.
CREATE FUNCTION reviewed_flags(review_id uuid) RETURNS SETOF flags
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN QUERY
  SELECT f.* FROM reviews v JOIN flags f ON f.scope_id = v.scope_id AND f.memory_id IN (v.memory_id, v.successor_id)
  WHERE v.id = review_id AND v.state = 'open' AND decides_in(v.deciding_scope_id) AND NOT f.is_resolved
    AND (v.action <> 'promote' OR f.revision = v.revision)
  ORDER BY f.created_at LIMIT 100;
END $$;
GRANT EXECUTE ON FUNCTION reviewed_flags TO cairn_memory;

-- Access

GRANT SELECT ON reviews TO cairn_memory;
CREATE POLICY read ON reviews FOR SELECT TO cairn_memory USING (  -- promise 4
  scope_id IN (SELECT unnest(readable_scopes())) OR deciding_scope_id IN (SELECT unnest(deciding_scopes()))
);

GRANT INSERT (scope_id, memory_id, revision, action, note, successor_id, successor_revision, by_import)
  ON reviews TO cairn_memory;
CREATE POLICY propose ON reviews FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');

-- Only a maintainer's browser decides (promise 1).
GRANT UPDATE (state, reason, retires_heir) ON reviews TO cairn_memory;
CREATE POLICY decide ON reviews FOR UPDATE TO cairn_memory
  USING (state = 'open' AND decides_in(deciding_scope_id)) WITH CHECK (state IN ('approved', 'rejected'));
