-- Runs of scheduled tasks. The memory service works out when an occurrence is, and these decide whether it runs.

-- What keeps a scheduled task from running, or '' for nothing.
CREATE FUNCTION schedule_obstacle(t tasks) RETURNS text LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN CASE
    WHEN NOT t.is_active OR t.next_at = 'infinity' THEN 'ended'
    WHEN NOT (SELECT acts(m) FROM memories m WHERE id = t.memory_id) THEN 'unapproved'  -- so no token can make anything run
    WHEN NOT EXISTS (
      SELECT FROM scopes s WHERE id = t.scope_id AND (owner_id = t.creator_id OR standing_role(t.creator_id, s) >= 'writer')
    ) THEN 'creator_left'
    WHEN NOT is_creators(t, t.revision) THEN 'unaccepted'
    WHEN t.is_blocked THEN 'blocked'
    ELSE '' END;
END $$;

-- The fields `creator` and `obstacle`, for a reader of the task.
CREATE FUNCTION schedule_standing(task uuid) RETURNS jsonb LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT jsonb_build_object('creator', (SELECT name FROM principals WHERE id = creator_id), 'obstacle', schedule_obstacle(t))
  FROM tasks t WHERE memory_id = task AND schedule IS NOT NULL AND role_in(scope_id) IS NOT NULL
$$;
GRANT EXECUTE ON FUNCTION schedule_standing TO cairn_memory;

-- The caller's schedules that may be due or cannot run, in a scope and below it. With no caller, those whose creator
-- has left. Of a task that the caller cannot read, this gives the service only its id and its times.
CREATE FUNCTION due_schedules(top text) RETURNS TABLE (id uuid, revision int, schedule text, obstacle text, moment timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  IF me.read_only THEN
    PERFORM refuse_task('forbidden', 'A read-only token cannot run tasks.', '{"needs": "a token that is not read-only"}');
  END IF;
  RETURN QUERY
  SELECT t.memory_id, t.revision, t.schedule, o, statement_timestamp()
  FROM tasks t JOIN scopes s ON s.id = t.scope_id, schedule_obstacle(t) o
  WHERE t.schedule IS NOT NULL AND t.is_active AND o <> 'ended'
    AND t.creator_id BETWEEN coalesce(me.principal_id, 0) AND coalesce(me.principal_id, 9223372036854775807)
    AND (t.next_at <= statement_timestamp() AND state_of(t) = 'waiting' OR o IN ('unapproved', 'unaccepted'))
    AND (o = 'creator_left' OR role_in(s.id) >= 'writer')
    AND (top = '' OR starts_with(s.path || '/', top || '/') OR top = 'personal' AND s.id = me.home_id)
  ORDER BY t.priority, t.next_at, t.key;
END $$;
GRANT EXECUTE ON FUNCTION due_schedules TO cairn_memory;

-- Begins the run of an occurrence, or records that it was refused. `latest` is null before the first occurrence, and
-- `following` after the last. Returns the claim with its task, or null if there is nothing for the caller to run.
CREATE FUNCTION begin_run(
  task uuid, of_revision int, latest timestamptz, following timestamptz, lease interval, request_id text
) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  c task_claims := requested_claim(me, request_id);
  creator caller;
  t tasks;
  obstacle text;
BEGIN
  IF c.id IS NOT NULL THEN
    RETURN handed_over(c);
  END IF;
  SELECT * INTO t FROM tasks
  WHERE memory_id = task AND revision = of_revision AND schedule IS NOT NULL AND creator_id = coalesce(me.principal_id, creator_id)
  FOR NO KEY UPDATE;
  obstacle := CASE WHEN FOUND THEN schedule_obstacle(t) END;
  IF (obstacle = 'creator_left' OR obstacle = '' AND role_in(t.scope_id) >= 'writer') IS NOT TRUE
     OR t.expires_at > clock_timestamp() THEN  -- runs of one task never overlap
    RETURN NULL;
  END IF;
  PERFORM require(latest IS NULL OR latest <= clock_timestamp(), 'an occurrence runs when it is due');
  UPDATE tasks SET next_at = coalesce(following, 'infinity'), last_occurrence = greatest(last_occurrence, latest)
  WHERE memory_id = task AND (latest IS NULL OR latest >= last_occurrence);
  IF (latest > t.last_occurrence) IS NOT TRUE THEN
    RETURN NULL;
  END IF;
  UPDATE task_claims SET state = 'lapsed', ended_at = expires_at WHERE id = t.claim_id;
  SELECT t.creator_id, coalesce((SELECT name FROM principals WHERE id = t.creator_id), '') INTO creator.principal_id, creator.name;
  c := begin_claim(t, creator, lease, CASE obstacle WHEN '' THEN request_id ELSE '' END, latest);
  IF obstacle = '' THEN
    PERFORM record_audit(me, t.scope_id, 'task.run', task::text, jsonb_build_object('revision', t.revision, 'occurrence', utc(latest)));
    RETURN handed_over(c);
  END IF;
  UPDATE task_claims SET state = 'refused', reason = 'destination_membership_revoked', ended_at = started_at, is_untold = true
  WHERE id = c.id;
  PERFORM set_task_state(task, CASE WHEN following IS NULL THEN 'failed' ELSE 'open' END);
  PERFORM record_audit(creator, t.scope_id, 'task.refused', task::text, '{"reason": "destination_membership_revoked"}');
  RETURN NULL;
END $$;
GRANT EXECUTE ON FUNCTION begin_run TO cairn_memory;

CREATE FUNCTION requested_run(request_id text) RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT handed_over(c) FROM requested_claim(caller(), request_id) c WHERE c.occurrence IS NOT NULL
$$;
GRANT EXECUTE ON FUNCTION requested_run TO cairn_memory;

-- A former member hears once of each refusal, and only the task's id.
CREATE FUNCTION take_refusals() RETURNS TABLE (id uuid, reason text) LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  WITH told AS (
    UPDATE task_claims SET is_untold = false WHERE is_untold AND holder_id = (SELECT principal_id FROM caller())
    RETURNING memory_id, reason
  )
  SELECT DISTINCT * FROM told
$$;
GRANT EXECUTE ON FUNCTION take_refusals TO cairn_memory;

-- Lets a teammate's approved revision run under the creator's credentials. Only the creator's browser may.
CREATE FUNCTION accept_task(task uuid, of_revision int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  t tasks;
BEGIN
  PERFORM lock_scopes(task);
  SELECT * INTO t FROM tasks WHERE memory_id = task;
  PERFORM require_task_writer(t.scope_id, 'task');
  IF me.channel <> 'browser' OR me.principal_id <> t.creator_id THEN
    PERFORM refuse_task('forbidden', 'Only the task''s creator, signed in to the portal, can accept it.', '{"needs": "creator"}');
  ELSIF t.revision <> of_revision THEN
    PERFORM refuse_task('conflict', format('Revision %s is now in force. Read it before you accept it.', t.revision));
  ELSIF NOT is_creators(t, of_revision) THEN
    IF requires_passkeys(me.org_id) THEN
      PERFORM demand_warrant('{"act": "enable"}', task, of_revision);
    END IF;
    UPDATE tasks SET own_revisions = own_revisions || of_revision WHERE memory_id = task;
    PERFORM record_audit(me, t.scope_id, 'task.accepted', task::text, jsonb_build_object('revision', of_revision));
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION accept_task TO cairn_memory;

CREATE VIEW task_runs WITH (security_invoker) AS
SELECT scope_id, memory_id, revision, holder AS runner, occurrence, claim_state(c) AS state, reason, exit_status,
       started_at, ended_at
FROM task_claims c WHERE occurrence IS NOT NULL;
GRANT SELECT ON task_runs TO cairn_memory;
