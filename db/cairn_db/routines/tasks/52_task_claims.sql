-- Claims. A claim is a lease, and its id is the fencing token. Nothing here makes an event.
-- Only a note locks its scope, since it changes the scope's size.

CREATE FUNCTION claim_state(c task_claims) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN c.state = 'working' AND c.expires_at <= statement_timestamp() THEN 'lapsed' ELSE c.state END;
GRANT EXECUTE ON FUNCTION claim_state TO cairn_memory;

-- Only its holder is shown its id.
CREATE FUNCTION shown_claim(c task_claims, viewer bigint) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_strip_nulls(jsonb_build_object(
  'id', CASE WHEN c.holder_id = viewer THEN c.id END, 'state', claim_state(c), 'holder', c.holder, 'revision', c.revision,
  'started_at', utc(c.started_at), 'expires_at', utc(c.expires_at), 'ended_at', utc(c.ended_at),
  'occurrence', utc(c.occurrence), 'exit_status', c.exit_status, 'reason', c.reason
));
GRANT EXECUTE ON FUNCTION shown_claim TO cairn_memory;

-- The fields `notes`, oldest first, and `notes_omitted`.
CREATE FUNCTION shown_notes(t tasks) RETURNS jsonb LANGUAGE sql STABLE
RETURN (
  SELECT jsonb_build_object('notes_omitted', coalesce(max(number), 0) - count(*), 'notes', coalesce(jsonb_agg(
    jsonb_build_object('text', text, 'author', written_by, 'state', state, 'created_at', utc(created_at)) ORDER BY number
  ), '[]'))
  FROM task_notes WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id)
);
GRANT EXECUTE ON FUNCTION shown_notes TO cairn_memory;

-- A claim with its task and notes.
CREATE FUNCTION handed_over(c task_claims) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT jsonb_build_object('task', shown_whole(m, r, now()), 'claim', shown_claim(c, c.holder_id)) || shown_notes(t)
    FROM tasks t, memories m, revisions r
    WHERE t.memory_id = c.memory_id AND m.id = c.memory_id
      AND (r.scope_id, r.memory_id, r.number) = (c.scope_id, c.memory_id, c.revision)
  );
END $$;

CREATE FUNCTION request_key_of(me caller, request_id text) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN sha256(convert_to(me.principal_id || ' ' || nullif(request_id, ''), 'UTF8'));

-- The claim that this request made before. A retry that overtakes the first call waits for it.
CREATE FUNCTION requested_claim(me caller, request_id text) RETURNS task_claims
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  wanted bytea := request_key_of(me, request_id);
  c task_claims;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtextextended(encode(wanted, 'hex'), 0));
  SELECT * INTO c FROM task_claims WHERE request_key = wanted;
  IF FOUND AND role_in(c.scope_id) IS NULL THEN
    PERFORM refuse_task('not_found', 'No such claim is open to you.');
  END IF;
  RETURN c;
END $$;

-- The caller holds the task's lock. A task keeps its newest 1,000 claims and runs.
CREATE FUNCTION begin_claim(t tasks, me caller, lease interval, request_id text, occurrence timestamptz DEFAULT NULL)
RETURNS task_claims LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE c task_claims;
BEGIN
  INSERT INTO task_claims (scope_id, memory_id, revision, holder_id, holder, lease, expires_at, request_key, occurrence)
  VALUES (t.scope_id, t.memory_id, t.revision, me.principal_id, me.name, lease, clock_timestamp() + lease,
          request_key_of(me, request_id), occurrence) RETURNING * INTO c;
  DELETE FROM task_claims WHERE id = (
    SELECT id FROM task_claims WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id) ORDER BY started_at DESC OFFSET 1000 LIMIT 1
  );
  UPDATE tasks SET state = 'claimed', changed_at = c.started_at, claim_id = c.id, expires_at = c.expires_at
  WHERE memory_id = t.memory_id;
  RETURN c;
END $$;

-- Never waits for a lock.
CREATE FUNCTION free_lapsed(scope_ids bigint[]) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  t tasks;
BEGIN
  FOR t IN
    SELECT * FROM tasks WHERE scope_id = ANY (scope_ids) AND state = 'claimed' AND expires_at <= moment
    FOR NO KEY UPDATE SKIP LOCKED
  LOOP
    UPDATE task_claims SET state = 'lapsed', ended_at = expires_at WHERE id = t.claim_id;
    PERFORM set_task_state(t.memory_id, CASE t.next_at WHEN 'infinity' THEN 'failed' ELSE 'open' END);
  END LOOP;
END $$;

-- Locks the first ready task. It reads the head of one index range for each scope, assignee and level of trust, so its
-- cost does not grow with the number of tasks. A task that another caller has locked is passed over. If there are only
-- such, it looks again, since that caller may not take them.
CREATE FUNCTION lock_next_task(scope_ids bigint[], me caller, min_trust trust) RETURNS tasks
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_bitmapscan = off AS $$
DECLARE
  candidate uuid;
  t tasks;
BEGIN
  FOR attempt IN 0..100 LOOP
    PERFORM free_lapsed(scope_ids);
    candidate := NULL;
    FOR candidate IN
      SELECT memory_id
      FROM unnest(scope_ids) s, unnest(ARRAY[me.principal_id, 0]) a, unnest(enum_range(min_trust, NULL)) level, LATERAL (
        SELECT memory_id, priority, due, key FROM tasks
        WHERE (scope_id, assignee_id, trust) = (s, a, level) AND state = 'open' AND is_active AND NOT is_blocked
          AND schedule IS NULL
        -- The planner does not see that `trust` is constant here, and would sort the whole range.
        ORDER BY trust, priority, due, key LIMIT 16 + 16 * attempt
      ) ready ORDER BY priority, due, a = 0, key LIMIT 16 + 16 * attempt
    LOOP
      SELECT * INTO t FROM tasks WHERE memory_id = candidate FOR NO KEY UPDATE SKIP LOCKED;
      IF t.state = 'open' AND state_of(t) = 'ready' AND t.assignee_id IN (0, me.principal_id) AND t.trust >= min_trust THEN
        RETURN t;
      END IF;
    END LOOP;
    EXIT WHEN candidate IS NULL AND NOT EXISTS (
      SELECT FROM tasks WHERE scope_id = ANY (scope_ids) AND state = 'claimed' AND expires_at <= statement_timestamp()
    );
    PERFORM pg_sleep(0.005);
  END LOOP;
  RETURN NULL;
END $$;

CREATE FUNCTION claimable_scopes() RETURNS bigint[] LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN ARRAY(SELECT scope_id FROM access() WHERE role >= 'writer' AND scope_id IN (SELECT unnest(readable_scopes())));
END $$;

-- The first unassigned tasks that the caller could claim. Under a policy, the index could not be searched by `trust`.
CREATE FUNCTION tasks_for_anyone(most int) RETURNS SETOF tasks
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET enable_bitmapscan = off AS $$
BEGIN
  RETURN QUERY
  SELECT t.* FROM unnest(claimable_scopes()) s, unnest(enum_range(NULL::trust)) level, LATERAL (
    (SELECT * FROM tasks WHERE (scope_id, assignee_id, trust) = (s, 0, level) AND state = 'open' AND is_active
       AND NOT is_blocked AND schedule IS NULL ORDER BY trust, priority, due, key LIMIT most)
    UNION ALL
    SELECT * FROM tasks lapsed WHERE (scope_id, assignee_id, trust) = (s, 0, level) AND state = 'claimed'
      AND expires_at <= statement_timestamp() AND state_of(lapsed) = 'ready'
  ) t ORDER BY priority, due, key LIMIT most;
END $$;
GRANT EXECUTE ON FUNCTION tasks_for_anyone TO cairn_memory;

-- Hidden and missing answer alike.
CREATE FUNCTION require_task_writer(in_scope bigint, what text) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE held grant_role := role_in(in_scope);
BEGIN
  IF held IS NULL THEN
    PERFORM refuse_task('not_found', format('No such %s is open to you. Check the id.', what));
  ELSIF held = 'reader' THEN
    PERFORM refuse_task('forbidden', format(
      'You can read %s but not write there.', (SELECT path FROM scopes WHERE id = in_scope)
    ), '{"needs": "writer"}');
  END IF;
END $$;

-- Returns the fields of the message ClaimTaskResponse. With no task named, it takes from the scopes in reach.
CREATE FUNCTION claim_task(wanted uuid, min_trust trust, lease interval, request_id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  c task_claims := requested_claim(me, request_id);
  t tasks;
  obstacle text;
BEGIN
  IF c.id IS NOT NULL THEN
    IF c.memory_id <> wanted OR c.occurrence IS NOT NULL THEN
      PERFORM refuse_task('invalid_argument', 'This `request_id` claimed another task. Use a new one.', '{"field": "request_id"}');
    END IF;
    RETURN handed_over(c);
  ELSIF wanted IS NULL THEN
    t := lock_next_task(claimable_scopes(), me, min_trust);
    IF t.memory_id IS NULL THEN
      IF me.read_only THEN
        PERFORM refuse_task('forbidden', 'A read-only token cannot claim a task.', '{"needs": "a token that is not read-only"}');
      END IF;
      PERFORM require_task_writer(within::bigint, 'scope') FROM current_setting('cairn.within') within WHERE within <> '';
      obstacle := 'No task is ready for you.';
    END IF;
  ELSE
    PERFORM require_task_writer((SELECT scope_id FROM tasks WHERE memory_id = wanted), 'task');
    SELECT * INTO t FROM tasks WHERE memory_id = wanted FOR NO KEY UPDATE;
    obstacle := CASE
      WHEN t.is_active IS NOT TRUE THEN 'This task has ended.'
      WHEN t.schedule IS NOT NULL THEN 'This task runs on its schedule, with `cairn task run`.'
      WHEN t.state IN ('done', 'failed') THEN format('This task is marked %s. `cairn task reopen` opens it again.', t.state)
      WHEN t.expires_at > clock_timestamp() THEN format('This task is claimed until %s.', utc(t.expires_at))
      WHEN t.is_blocked THEN 'This task waits for another.'
      WHEN t.assignee_id NOT IN (0, me.principal_id) THEN 'This task is assigned to someone else. To take it, change `spec.assignee`.'
      WHEN t.trust < min_trust THEN format('This task is %s, which is below `min_trust`.', t.trust)
    END;
    UPDATE task_claims SET state = 'lapsed', ended_at = expires_at WHERE id = t.claim_id AND obstacle IS NULL;
  END IF;
  IF obstacle IS NOT NULL THEN
    RETURN jsonb_build_object('remark', obstacle);
  END IF;
  c := begin_claim(t, me, lease, request_id);
  PERFORM record_audit(me, t.scope_id, 'task.claimed', t.memory_id::text, jsonb_build_object('revision', t.revision));
  RETURN handed_over(c);
END $$;
GRANT EXECUTE ON FUNCTION claim_task TO cairn_memory;

CREATE FUNCTION count_task_note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    PERFORM require_room_for(octet_length(NEW.text));
  END IF;
  UPDATE scope_sizes SET bytes = bytes + coalesce(octet_length(NEW.text), -octet_length(OLD.text))
  WHERE scope_id = coalesce(NEW.scope_id, OLD.scope_id);
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT OR DELETE ON task_notes FOR EACH ROW EXECUTE FUNCTION count_task_note();

-- The caller holds the locks of the scope and the task. A task keeps 100 notes. Past that, the oldest report of progress goes first.
CREATE FUNCTION add_task_note(t tasks, me caller, reported text, note text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE newest task_notes;
BEGIN
  SELECT * INTO newest FROM task_notes WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id) ORDER BY number DESC LIMIT 1;
  IF note <> '' AND (newest.text, newest.state, newest.written_by) IS DISTINCT FROM (note, reported, stamp(me)) THEN
    DELETE FROM task_notes WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id) AND number IN (
      SELECT number FROM task_notes WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id)
      ORDER BY state = 'working', number DESC OFFSET 99
    );
    INSERT INTO task_notes VALUES (t.scope_id, t.memory_id, coalesce(newest.number, 0) + 1, reported, note, stamp(me));
  END IF;
END $$;

-- Returns the fields of the message ReportTaskResponse.
CREATE FUNCTION report_task(claim uuid, reported text, note text, exited int, request_id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  c task_claims := (SELECT task_claims FROM task_claims WHERE id = claim AND holder_id = me.principal_id);
  report bytea := request_key_of(me, nullif(request_id, '') || ' ' || reported);
  t tasks;
BEGIN
  PERFORM require(reported IN ('working', 'done', 'failed', 'released'), 'a holder reports one of four states');
  PERFORM require_task_writer(c.scope_id, 'claim');
  PERFORM lock_scopes(c.memory_id) WHERE note <> '';
  IF reported = 'done' THEN
    PERFORM pg_advisory_xact_lock_shared(dependencies_lock(c.scope_id));
  END IF;
  SELECT * INTO t FROM tasks WHERE memory_id = c.memory_id FOR NO KEY UPDATE;
  SELECT * INTO c FROM task_claims WHERE id = claim;
  IF t.claim_id = claim AND t.expires_at > clock_timestamp() THEN
    PERFORM add_task_note(t, me, reported, note);
    IF reported = 'working' THEN
      UPDATE task_claims SET expires_at = clock_timestamp() + lease WHERE id = claim RETURNING * INTO c;
      UPDATE tasks SET expires_at = c.expires_at WHERE memory_id = t.memory_id;
    ELSE
      UPDATE task_claims SET state = reported, ended_at = clock_timestamp(), exit_status = exited, report_hash = report
      WHERE id = claim RETURNING * INTO c;
      PERFORM set_task_state(t.memory_id, CASE
        WHEN reported = 'released' OR t.schedule IS NOT NULL AND t.next_at < 'infinity' THEN 'open' ELSE reported
      END);
      PERFORM record_audit(me, t.scope_id, 'task.' || reported, t.memory_id::text, jsonb_build_object('revision', c.revision));
    END IF;
  ELSIF (c.report_hash = report) IS NOT TRUE THEN
    c.state := coalesce(nullif(c.state, 'working'), 'lapsed');
    PERFORM refuse_task('conflict', CASE c.state
      WHEN 'lapsed' THEN 'This claim has lapsed, so nothing was changed. Stop working on the task, or claim it again.'
      WHEN 'cancelled' THEN 'The task was ended while you held it, so nothing was changed. Stop working on it.'
      ELSE format('This claim was already reported as %s, so nothing was changed.', c.state)
    END, jsonb_build_object('state', c.state));
  END IF;
  RETURN jsonb_build_object('id', c.memory_id, 'task_state', task_state(c.memory_id), 'claim', shown_claim(c, me.principal_id));
END $$;
GRANT EXECUTE ON FUNCTION report_task TO cairn_memory;

CREATE FUNCTION reopen_task(task uuid, note text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE t tasks := (SELECT tasks FROM tasks WHERE memory_id = task);
BEGIN
  PERFORM require_task_writer(t.scope_id, 'task');
  PERFORM lock_scopes(task) WHERE note <> '';
  PERFORM pg_advisory_xact_lock_shared(dependencies_lock(t.scope_id));
  SELECT * INTO t FROM tasks WHERE memory_id = task FOR NO KEY UPDATE;
  IF NOT t.is_active THEN
    PERFORM refuse_task('invalid_state', 'This task has ended. Restore it first.');
  ELSIF t.schedule IS NOT NULL THEN
    PERFORM refuse_task('invalid_state', 'Each occurrence runs once. To run this task again, change its schedule.');
  ELSIF t.state IN ('done', 'failed') THEN
    PERFORM add_task_note(t, caller(), 'reopened', note);
    PERFORM set_task_state(task, 'open');
    PERFORM record_audit(caller(), t.scope_id, 'task.reopened', task::text);
  ELSIF state_of(t) = 'claimed' THEN
    PERFORM refuse_task('invalid_state', format('This task is claimed until %s.', utc(t.expires_at)));
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION reopen_task TO cairn_memory;

-- Gives the copy that an import made of a task its notes, and its outcome unless that is ''. A note that the task has
-- already is not added again. An outcome counts as a claim, so a second import does not undo a reopening.
CREATE FUNCTION import_task_outcome(task uuid, outcome text, notes jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  t tasks := (SELECT tasks FROM tasks WHERE memory_id = task);
  held text[];
  note jsonb;
  c task_claims;
BEGIN
  PERFORM require(outcome IN ('', 'done', 'failed'), 'a task ends as done or failed');
  PERFORM require_task_writer(t.scope_id, 'task');
  PERFORM lock_scopes(task);
  PERFORM pg_advisory_xact_lock_shared(dependencies_lock(t.scope_id));
  SELECT * INTO t FROM tasks WHERE memory_id = task FOR NO KEY UPDATE;
  IF t.creator_id = me.principal_id AND t.state = 'open' AND t.trust <> 'approved'
     AND NOT EXISTS (SELECT FROM task_claims WHERE (scope_id, memory_id) = (t.scope_id, task)) THEN
    held := ARRAY(SELECT text FROM task_notes WHERE (scope_id, memory_id) = (t.scope_id, task));
    FOR note IN SELECT value FROM jsonb_array_elements(notes) WHERE value ->> 'text' <> ALL (held) LOOP
      PERFORM add_task_note(t, me, note ->> 'state', note ->> 'text');
    END LOOP;
    IF outcome <> '' THEN
      c := begin_claim(t, me, '1 minute', '');
      PERFORM report_task(c.id, outcome, CASE held WHEN '{}' THEN 'It was imported in this state.' ELSE '' END, NULL, '');
    END IF;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION import_task_outcome TO cairn_memory;
