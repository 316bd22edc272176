-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE FUNCTION stamp(me caller)
 RETURNS jsonb
 LANGUAGE sql
 IMMUTABLE
RETURN jsonb_build_object('name', COALESCE((me).name, '(operator)'::text), 'via', COALESCE((me).channel,
    'system'::text), 'client', COALESCE((me).client, ''::text));

CREATE FUNCTION require(holds boolean, rule text)
 RETURNS void
 LANGUAGE plpgsql
AS $$
BEGIN
  IF holds IS NOT TRUE THEN
    RAISE check_violation USING MESSAGE = rule;
  END IF;
END $$;

CREATE FUNCTION add_scope_counters()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  INSERT INTO scope_counters (scope_id) VALUES (NEW.id);
  RETURN NULL;
END $$;

-- A worker may still be busy with a deleted scope's memory, and then takes turns with its erasure.
-- Last defined in 0050_erasure.
CREATE FUNCTION lock_any_scopes(ids bigint[])
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM FROM scope_counters WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    PERFORM FROM erasures WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  END IF;
END $$;

-- Locks a memory's scope and a named one, where the caller can read them.
CREATE FUNCTION lock_scopes(of_memory uuid, also bigint DEFAULT NULL::bigint)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY(
    SELECT id FROM unnest(ARRAY[(SELECT scope_id FROM memories WHERE id = of_memory), also]) id
    WHERE id IS NOT NULL AND role_in(id) IS NOT NULL
  ));
END $$;
GRANT EXECUTE ON FUNCTION lock_scopes TO cairn_memory;

CREATE FUNCTION lock_review(review_id uuid)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[scope_id, deciding_scope_id])
  FROM reviews WHERE id = review_id AND decides_in(deciding_scope_id);
END $$;
GRANT EXECUTE ON FUNCTION lock_review TO cairn_memory;

-- Last defined in 0011_requests.
CREATE FUNCTION record_event(m memories, type text, revision integer, at timestamp with time zone)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  me caller := caller();
  next_seq bigint;
BEGIN
  UPDATE scope_counters SET last_event = last_event + 1 WHERE scope_id = m.scope_id
  RETURNING last_event INTO next_seq;
  INSERT INTO events VALUES (
    m.scope_id, next_seq, m.id, m.key, type, revision, stamp(me), at,
    CASE WHEN type <> 'purged' THEN to_jsonb(m) END
  );
  INSERT INTO outbox (scope_id, seq) VALUES (m.scope_id, next_seq);
  PERFORM record_audit(me, m.scope_id, 'memory.' || type, m.id::text, jsonb_build_object(
    'revision', revision,
    'approved_via', CASE WHEN type = 'approved' THEN m.approvals -> revision::text ->> 'approved_via' END,
    'batch', CASE WHEN type = 'approved' THEN nullif(current_setting('cairn.batch', true), '') END
  ));
END $$;

-- Ends every change: derives all that follows from a memory's pointers, and records the event.
-- Last defined in 0011_requests.
CREATE FUNCTION settle(settled uuid, type text, changed_revision integer)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  m memories;
  moment timestamptz := clock_timestamp();
BEGIN
  SELECT * INTO m FROM memories WHERE id = settled;
  IF type <> 'created' THEN
    -- Any writer can add to this list, so it is bounded, and what a maintainer had approved leads.
    SELECT coalesce((array_agg(id ORDER BY place, key))[:20], '{}'), count(*), coalesce(bool_or(place = 2), false)
    INTO m.supersedes, m.supersedes_count, m.is_proposed FROM (
      SELECT id, CASE trust WHEN 'approved' THEN 1 ELSE 3 END, key FROM memories
      WHERE scope_id = m.scope_id AND superseded_by = m.id
      UNION ALL
      SELECT memory_id, 2, NULL FROM reviews WHERE scope_id = m.scope_id AND successor_id = m.id AND state = 'open'
    ) earlier (id, place, key);
    SELECT coalesce(jsonb_object_agg(revision, kinds), '{}') INTO m.flags FROM (
      SELECT revision, jsonb_agg(jsonb_build_object('kind', kind, 'count', count) ORDER BY kind) kinds FROM (
        SELECT revision, kind, count(*) FROM flags
        WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT is_resolved GROUP BY revision, kind
      ) by_kind GROUP BY revision
    ) by_revision;
    IF m.status = 'active' THEN
      m.ended_by := '';
    ELSIF type = m.status AND m.ended_by <> 'import' THEN
      m.ended_by := CASE WHEN type = 'promoted' AND m.scope <> 'personal' OR decides_in(m.scope_id)
                         THEN 'maintainer' ELSE 'writer' END;
    END IF;
  END IF;
  UPDATE memories SET
    served_revision = r.number, kind = r.kind, title = r.title, tags = r.tags, author = r.author,
    review_by = r.review_by, fingerprint = r.fingerprint,
    trust = CASE WHEN m.approved_revision IS NOT NULL THEN 'approved'
                 WHEN r.source <> '' THEN 'cited' ELSE 'unverified' END::trust,
    supersedes = m.supersedes, supersedes_count = m.supersedes_count, is_proposed = m.is_proposed, flags = m.flags,
    ended_by = m.ended_by,
    created_at = CASE WHEN type = 'created' THEN moment ELSE m.created_at END,
    updated_at = CASE WHEN type IN ('review_requested', 'review_rejected', 'request_withdrawn', 'flagged', 'flag_resolved')
                      THEN m.updated_at ELSE moment END
  FROM revisions r
  WHERE id = m.id
    AND (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, coalesce(m.approved_revision, m.head_revision))
  RETURNING memories.* INTO m;
  PERFORM record_event(m, type, changed_revision, moment);
END $$;

-- A change to either side of a review voids it. `carry_requests` then sees to its request.
-- Last defined in 0011_requests.
CREATE FUNCTION void_reviews(in_scope bigint, changed uuid)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE successors uuid[];
BEGIN
  UPDATE reviews SET state = 'void' WHERE scope_id = in_scope AND successor_id = changed AND state = 'open';
  WITH voided AS (
    UPDATE reviews SET state = 'void' WHERE scope_id = in_scope AND memory_id = changed AND state = 'open'
    RETURNING successor_id
  ) SELECT array_agg(successor_id) INTO successors FROM voided WHERE successor_id IS NOT NULL;
  PERFORM settle(successor, 'unlinked', NULL) FROM unnest(successors) successor;
END $$;

CREATE FUNCTION stamp_memory()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  NEW.scope := (SELECT path FROM scopes WHERE id = NEW.scope_id);
  RETURN NEW;
END $$;

CREATE FUNCTION stamp_revision()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE me caller := caller();
BEGIN
  NEW.author_id := me.principal_id;
  NEW.author := me.name;
  NEW.via := me.channel;
  NEW.client := me.client;
  RETURN NEW;
END $$;

-- Last defined in 0011_requests.
CREATE FUNCTION add_revision()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  IF NEW.number > 1 THEN  -- fixing a rejected successor proposes the replacement again
    UPDATE reviews v SET is_owed = true FROM memories m
    WHERE m.id = NEW.memory_id AND m.status = 'rejected' AND v.scope_id = m.scope_id AND v.state = 'rejected'
      AND v.successor_id = m.id AND v.successor_revision = m.head_revision;
  END IF;
  UPDATE memories SET latest_revision = NEW.number, head_revision = NEW.number, status = 'active', status_reason = ''
  WHERE id = NEW.memory_id AND latest_revision = NEW.number - 1 AND status IN ('active', 'rejected');
  PERFORM require(FOUND, 'a revision follows the newest one of an active or rejected memory');
  IF NEW.number > 1 THEN
    PERFORM void_reviews(NEW.scope_id, NEW.memory_id);
  END IF;
  PERFORM settle(NEW.memory_id, CASE NEW.number WHEN 1 THEN 'created' ELSE 'revised' END, NEW.number);
  RETURN NULL;
END $$;

CREATE FUNCTION change_status()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  PERFORM require((OLD.status = 'active') <> (NEW.status = 'active'), 'a memory leaves active or returns to it');
  PERFORM require(NEW.superseded_by IS NULL OR NEW.status = 'superseded', 'only a superseded memory has a successor');
  PERFORM void_reviews(NEW.scope_id, NEW.id);
  PERFORM settle(NEW.id, CASE NEW.status WHEN 'active' THEN 'restored' ELSE NEW.status END, NEW.served_revision);
  IF NEW.superseded_by IS NOT NULL THEN
    PERFORM settle(NEW.superseded_by, 'linked', NULL);
  ELSIF OLD.superseded_by IS NOT NULL THEN
    PERFORM settle(OLD.superseded_by, 'unlinked', NULL);
  END IF;
  RETURN NULL;
END $$;

-- Last defined in 0011_requests.
CREATE FUNCTION stamp_review()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Last defined in 0011_requests.
CREATE FUNCTION open_review()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Last defined in 0020_passkeys.
CREATE FUNCTION approval_of(revision integer)
 RETURNS jsonb
 LANGUAGE sql
RETURN (SELECT jsonb_build_object(approval_of.revision, jsonb_build_object('approved_by', caller.name, 'approved_at',
    utc(clock_timestamp()), 'approved_via', CASE WHEN requires_passkeys(caller.org_id) THEN 'passkey'::text WHEN
    (caller.signed_in_by = 'passkey'::text) THEN 'passkey_sign_in'::text ELSE caller.signed_in_by END)) AS
    jsonb_build_object FROM caller() caller(credential_id, principal_id, org_id, name, kind, home_id, channel, client,
    signed_in_by, read_only, held_to, coordinator));

-- An approval among many vouches for less than one alone, so it says so.
-- Last defined in 0011_requests.
CREATE FUNCTION approve_revision(approved uuid, revision integer)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Copies the one revision, with its author and its open flags. The history stays behind.
-- Last defined in 0011_requests.
CREATE FUNCTION promote(review reviews)
 RETURNS uuid
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  copy revisions;
BEGIN
  SELECT * INTO copy FROM revisions
  WHERE (scope_id, memory_id, number) = (review.scope_id, review.memory_id, review.revision);
  INSERT INTO memories (scope_id, approved_revision, approvals) VALUES (review.deciding_scope_id, 1, approval_of(1))
  RETURNING scope_id, id, 1, created_at INTO copy.scope_id, copy.memory_id, copy.number, copy.created_at;
  copy.request_key := copy.fingerprint;  -- a request's id names a retry only where it was sent
  INSERT INTO revisions SELECT copy.*;
  PERFORM settle(copy.memory_id, 'approved', 1);
  INSERT INTO flags (scope_id, memory_id, revision, kind, reason, flagged_by, created_at)
  SELECT copy.scope_id, copy.memory_id, 1, kind, reason, flagged_by, created_at FROM flags
  WHERE (scope_id, memory_id, revision) = (review.scope_id, review.memory_id, review.revision) AND NOT is_resolved;
  RETURN copy.memory_id;
END $$;

-- Notes that it replaced without a review come back, and the record is that of a rejected replacement.
-- Last defined in 0011_requests.
CREATE FUNCTION reject_memory(rejected uuid, reason text)
 RETURNS boolean
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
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

-- Last defined in 0011_requests.
CREATE FUNCTION decide_review()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  outcome text := CASE NEW.action WHEN 'retire' THEN 'retired' WHEN 'supersede' THEN 'superseded' ELSE 'promoted' END;
  copy_id uuid;
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id, NEW.deciding_scope_id]);
  IF NEW.state = 'approved' AND NEW.action = 'approve' THEN
    PERFORM approve_revision(NEW.memory_id, NEW.revision);
  ELSIF NEW.state = 'approved' AND NEW.action = 'restore' THEN
    -- Format 1's portal shows this review as a supersession, and its service leaves the column null.
    PERFORM require(NEW.retires_heir IS NOT NULL, 'a restoration is approved by a service that knows it');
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

CREATE FUNCTION withdraw_approval(withdrawn uuid, revision integer)
 RETURNS boolean
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE in_scope bigint;
BEGIN
  PERFORM lock_scopes(withdrawn);
  UPDATE memories SET approved_revision = NULL, approvals = approvals - revision::text
  WHERE id = withdrawn AND approved_revision = revision AND decides_in(scope_id) RETURNING scope_id INTO in_scope;
  IF in_scope IS NOT NULL THEN
    PERFORM void_reviews(in_scope, withdrawn);
    PERFORM settle(withdrawn, 'approval_withdrawn', revision);
  END IF;
  RETURN in_scope IS NOT NULL;
END $$;
GRANT EXECUTE ON FUNCTION withdraw_approval TO cairn_memory;

-- The one revision that a promotion offers, for the target's maintainer, who may not read its scope.
-- Last defined in 0011_requests.
CREATE FUNCTION promotion_snapshot(review_id uuid)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN (
    SELECT card(m, r, now()) - '{pending_revision,supersedes,supersedes_all,superseded_by,status}'::text[]
           || jsonb_build_object('body', r.body, 'latest_revision', r.number, 'updated_at', utc(r.created_at))
    FROM reviews v JOIN memories m ON m.id = v.memory_id
    JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (v.scope_id, v.memory_id, v.revision)
    WHERE v.id = review_id AND v.action = 'promote' AND v.state <> 'void' AND decides_in(v.deciding_scope_id)
  );
END $$;
GRANT EXECUTE ON FUNCTION promotion_snapshot TO cairn_memory;

CREATE FUNCTION stamp_flag()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  NEW.flagged_by := stamp(caller());
  RETURN NEW;
END $$;

CREATE FUNCTION change_flag()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  PERFORM settle(NEW.memory_id, CASE WHEN NEW.is_resolved THEN 'flag_resolved' ELSE 'flagged' END, NEW.revision);
  RETURN NULL;
END $$;

-- The row bears the deleted scope's path, so that its own log ends with it, and the parent's id, so that it has readers.
-- A small scope is erased here and now, whichever release asks.
-- Last defined in 0050_erasure.
CREATE FUNCTION delete_scope(deleted bigint)
 RETURNS void
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  subtree bigint[] := ARRAY(SELECT id FROM scopes WHERE deleted = ANY (lineage) OR org_id = deleted);
  me caller := caller();
  deadline timestamptz;
  erased bigint;
BEGIN
  PERFORM lock_any_scopes(subtree);
  UPDATE principals SET disabled_at = now() WHERE kind = 'agent' AND home_id = ANY (subtree) AND disabled_at IS NULL;
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, coalesce(parent_id, id), path, coalesce(me.name, '(operator)'), coalesce(me.channel, 'system'),
         coalesce(me.client, ''), 'scope.deleted', path, '{}'
  FROM scopes WHERE id = deleted;
  DELETE FROM reviews WHERE scope_id = deleted AND action = 'promote';  -- which the parent's maintainers read
  DELETE FROM scopes WHERE id = deleted;
  IF (SELECT sum(memories_left) FROM erasures WHERE scope_id = ANY (subtree)) <= 50 THEN
    deadline := clock_timestamp() + interval '0.5 s';
    FOR erased IN SELECT scope_id FROM erasures WHERE scope_id = ANY (subtree) LOOP
      EXIT WHEN NOT erase_until(erased, deadline) OR clock_timestamp() >= deadline;
    END LOOP;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION delete_scope TO cairn_identity;

-- The operator's alone. The event and the audit log keep the fact, unless the whole scope is on its way out.
-- Last defined in 0050_erasure.
CREATE FUNCTION purge_memory(purged uuid)
 RETURNS boolean
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  m memories;
  has_scope boolean;
BEGIN
  PERFORM lock_any_scopes(ARRAY(SELECT scope_id FROM memories WHERE id = purged));
  SELECT * INTO m FROM memories WHERE id = purged;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  UPDATE erasures SET memories_left = greatest(memories_left - 1, 0) WHERE scope_id = m.scope_id;
  has_scope := NOT FOUND;
  IF has_scope THEN
    PERFORM void_reviews(m.scope_id, m.id);
  END IF;
  DELETE FROM memories WHERE id = purged;
  UPDATE events SET state = NULL WHERE scope_id = m.scope_id AND memory_id = purged;
  IF has_scope THEN
    PERFORM record_event(m, 'purged', NULL, clock_timestamp());
    IF m.superseded_by IS NOT NULL THEN
      PERFORM settle(m.superseded_by, 'unlinked', NULL);
    END IF;
  END IF;
  RETURN true;
END $$;
