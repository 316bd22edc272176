-- Tasks and their dependencies. Triggers keep `tasks` in step with each task's memory.
-- Locks are taken in this order: scopes, the organization's dependencies, a task, its claims and its dependents.

-- Raises one of the public errors.
CREATE FUNCTION refuse_task(code text, message text, details jsonb DEFAULT '{}') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE SQLSTATE 'CAERR' USING DETAIL = details || jsonb_build_object('error', code, 'message', message);
END $$;

-- Dependencies cross scopes. Whatever changes them takes this lock alone, and whatever finishes a task shares it.
CREATE FUNCTION dependencies_lock(in_scope bigint) RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT hashtextextended('cairn task dependencies', org_id) FROM scopes WHERE id = in_scope);

CREATE FUNCTION named_dependencies(spec jsonb) RETURNS uuid[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT jsonb_array_elements_text(spec -> 'depends_on')::uuid);

-- An unfinished task that was promoted or superseded goes on as its successor.
CREATE FUNCTION task_in_place_of(task uuid) RETURNS uuid LANGUAGE sql STABLE AS $$
  WITH RECURSIVE chain (id, depth) AS (
    SELECT memory_id, 0 FROM tasks WHERE memory_id = task
    UNION ALL
    SELECT heir.memory_id, depth + 1 FROM chain, LATERAL (
      SELECT memory_id FROM tasks
      WHERE memory_id = (SELECT coalesce(promoted_to, superseded_by) FROM memories WHERE id = chain.id)
        AND (SELECT state FROM tasks WHERE memory_id = chain.id) <> 'done' OFFSET 0
    ) heir WHERE depth < 100
  )
  SELECT id FROM chain ORDER BY depth DESC LIMIT 1
$$;

-- It locks first, so that of two dependencies that finish at once, the second sees the first.
CREATE FUNCTION refresh_blocked(ids uuid[]) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF ids <> '{}' THEN
    PERFORM FROM tasks WHERE memory_id = ANY (ids) ORDER BY key FOR NO KEY UPDATE;
    UPDATE tasks t SET is_blocked = NOT is_blocked WHERE memory_id = ANY (ids) AND is_blocked <> EXISTS (
      SELECT FROM task_dependencies d WHERE (d.scope_id, d.memory_id) = (t.scope_id, t.memory_id)
        AND (SELECT state FROM tasks WHERE memory_id = d.needed_id) <> 'done' OFFSET 0
    );
  END IF;
END $$;

CREATE FUNCTION refresh_dependents() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM refresh_blocked(ARRAY(SELECT memory_id FROM task_dependencies WHERE needed_id = NEW.memory_id));
  RETURN NULL;
END $$;
CREATE TRIGGER dependents AFTER UPDATE OF state ON tasks FOR EACH ROW
  WHEN ((OLD.state = 'done') <> (NEW.state = 'done')) EXECUTE FUNCTION refresh_dependents();

-- So a purged task holds nothing up.
CREATE FUNCTION refresh_dependent() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM refresh_blocked(ARRAY[OLD.memory_id]);
  RETURN NULL;
END $$;
CREATE TRIGGER dependent AFTER DELETE OR UPDATE ON task_dependencies FOR EACH ROW EXECUTE FUNCTION refresh_dependent();

-- Writing a revision. These triggers' names sort before `stamp` and `settle`, so they run first.

CREATE FUNCTION head_of(task uuid) RETURNS revisions LANGUAGE sql STABLE
RETURN (
  SELECT r FROM memories m JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.head_revision)
  WHERE m.id = task
);

-- Only a promotion's copy arrives with an author, who may be no member of its new scope.
CREATE FUNCTION drop_schedule() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.spec := nullif(NEW.spec - 'schedule', '{}');
  NEW.fingerprint := sha256(NEW.fingerprint);  -- it no longer says the same as the original
  RETURN NEW;
END $$;
CREATE TRIGGER drop_schedule BEFORE INSERT ON revisions FOR EACH ROW
  WHEN (NEW.author_id IS NOT NULL AND NEW.spec ? 'schedule') EXECUTE FUNCTION drop_schedule();

-- An editor was not shown these, and so did not mean to remove them. Clearing the whole spec does remove them.
CREATE FUNCTION keep_hidden_dependencies() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE hidden uuid[] := ARRAY(
  SELECT memory_id FROM tasks WHERE memory_id = ANY (named_dependencies((head_of(NEW.memory_id)).spec))
    AND memory_id <> ALL (named_dependencies(NEW.spec)) AND role_in(scope_id) IS NULL
);
BEGIN
  IF hidden <> '{}' THEN
    NEW.spec := NEW.spec || jsonb_build_object('depends_on', named_dependencies(NEW.spec) || hidden);
  END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER keep_hidden_dependencies BEFORE INSERT ON revisions FOR EACH ROW
  WHEN (NEW.kind = 'task' AND NEW.number > 1 AND NEW.spec IS NOT NULL) EXECUTE FUNCTION keep_hidden_dependencies();

-- Pending edits count too, so that no later approval can close a cycle.
CREATE FUNCTION leads_to(starts uuid[], task uuid) RETURNS boolean LANGUAGE sql STABLE AS $$
  WITH RECURSIVE reached (id) AS (
    SELECT unnest(starts)
    UNION
    SELECT next.id FROM reached, LATERAL (SELECT * FROM memories WHERE id = reached.id OFFSET 0) m, LATERAL (
      SELECT unnest(named_dependencies(spec) || coalesce(m.promoted_to, m.superseded_by)) FROM revisions
      WHERE (scope_id, memory_id) = (m.scope_id, m.id) AND number = ANY (ARRAY[m.served_revision, m.head_revision])
    ) next (id)
  )
  SELECT EXISTS (SELECT FROM reached WHERE id = task)
$$;

CREATE FUNCTION is_creators(t tasks, number int) RETURNS boolean LANGUAGE sql STABLE
RETURN number = ANY (t.own_revisions) OR EXISTS (
  SELECT FROM memories m, principals p
  WHERE m.id = t.memory_id AND p.id = t.creator_id AND m.approvals -> number::text ->> 'approved_by' = p.name
);

-- An edit keeps the fields that it does not give. So a teammate's text or files do not become the creator's own
-- because the creator then changes a tag.
CREATE FUNCTION keeps_others_work(t tasks, base revisions, edit revisions) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT is_creators(t, base.number) AND EXISTS (
  SELECT FROM jsonb_each(to_jsonb(edit)) kept
  WHERE kept.key IN ('body', 'files') AND kept.value <> 'null' AND kept.value = to_jsonb(base) -> kept.key AND NOT EXISTS (
    SELECT FROM revisions r WHERE (r.scope_id, r.memory_id) = (t.scope_id, t.memory_id)
      AND r.number = ANY (t.own_revisions) AND to_jsonb(r) -> kept.key = kept.value
  )
);

CREATE FUNCTION check_task() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  m memories := (SELECT memories FROM memories WHERE id = NEW.memory_id);
  base revisions := head_of(NEW.memory_id);
  added uuid[] := ARRAY(SELECT unnest(named_dependencies(NEW.spec)) EXCEPT SELECT unnest(named_dependencies(base.spec)));
  assignee text := NEW.spec ->> 'assignee';
  unknown uuid;
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  IF NEW.number > 1 THEN
    PERFORM pg_advisory_xact_lock(dependencies_lock(NEW.scope_id));
    IF leads_to(added, m.id) THEN
      PERFORM refuse_task('invalid_argument', '`spec.depends_on` would make a cycle: this task would wait for itself.',
                          '{"field": "spec"}');
    END IF;
    UPDATE tasks t SET own_revisions = own_revisions || NEW.number
    WHERE memory_id = m.id AND creator_id = NEW.author_id AND NOT keeps_others_work(t, base, NEW);
  ELSE
    INSERT INTO tasks (scope_id, memory_id, key, creator_id, own_revisions) VALUES (m.scope_id, m.id, m.key, NEW.author_id, '{1}');
    IF m.approved_revision IS NOT NULL THEN
      RETURN NULL;  -- a promotion, whose decider need not read what it names
    END IF;
  END IF;
  SELECT id INTO unknown FROM unnest(added) id
  WHERE (SELECT role_in(scope_id) FROM tasks WHERE memory_id = id) IS NULL;
  IF FOUND THEN  -- hidden and missing answer alike
    PERFORM refuse_task('invalid_argument', '`spec.depends_on` has an id that is not a task that you can read. Check the ids.',
                        '{"field": "spec"}');
  END IF;
  IF assignee IS DISTINCT FROM base.spec ->> 'assignee' AND assignee IS NOT NULL AND NOT EXISTS (
    SELECT FROM scopes s JOIN principals p ON (p.org_id, p.name) = (s.org_id, assignee)
    WHERE s.id = m.scope_id AND (s.owner_id = p.id OR standing_role(p.id, s) IS NOT NULL)
  ) THEN
    PERFORM refuse_task('invalid_argument', format(
      '`spec.assignee` must name a person or an agent who reads %s. Check the name, or choose a scope that they read.', m.scope
    ), '{"field": "spec"}');
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER check_task AFTER INSERT ON revisions FOR EACH ROW WHEN (NEW.kind = 'task') EXECUTE FUNCTION check_task();

-- Following the memory

CREATE FUNCTION set_task_state(task uuid, wanted text) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE tasks SET state = wanted, changed_at = clock_timestamp(), claim_id = NULL, expires_at = NULL WHERE memory_id = task;
END $$;

CREATE FUNCTION follow_task() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  t tasks := (SELECT tasks FROM tasks WHERE memory_id = NEW.id);
  spec jsonb := (SELECT spec FROM revisions WHERE (scope_id, memory_id, number) = (NEW.scope_id, NEW.id, NEW.served_revision));
  named uuid[] := named_dependencies(spec);
  assignee bigint := coalesce((
    SELECT p.id FROM scopes s JOIN principals p ON (p.org_id, p.name) = (s.org_id, spec ->> 'assignee') WHERE s.id = NEW.scope_id
  ), 0);
  is_new boolean := t.revision = 0;
BEGIN
  IF (t.revision, t.is_active, t.trust) = (NEW.served_revision, NEW.status = 'active', NEW.trust) THEN
    RETURN NULL;
  ELSIF NOT is_new OR named <> '{}' THEN
    PERFORM pg_advisory_xact_lock(dependencies_lock(NEW.scope_id));
    SELECT * INTO t FROM tasks WHERE memory_id = NEW.id FOR NO KEY UPDATE;
  END IF;
  UPDATE tasks SET
    revision = NEW.served_revision, is_active = NEW.status = 'active', trust = NEW.trust,
    assignee_id = assignee, assigned_at = CASE WHEN assignee <> assignee_id THEN clock_timestamp() ELSE assigned_at END,
    assigner_id = CASE WHEN assignee = assignee_id THEN assigner_id ELSE (
      SELECT author_id FROM revisions WHERE (scope_id, memory_id, number) = (NEW.scope_id, NEW.id, NEW.served_revision)
    ) END,
    priority = coalesce((spec ->> 'priority')::bigint, 4294967296),  -- after every task that has one
    due = coalesce((spec ->> 'due' || CASE length(spec ->> 'due') WHEN 10 THEN 'T23:59:59Z' ELSE '' END)::timestamptz, 'infinity'),
    schedule = spec ->> 'schedule', next_at = CASE WHEN schedule = spec ->> 'schedule' THEN next_at ELSE '-infinity' END
  WHERE memory_id = NEW.id;

  IF t.revision <> NEW.served_revision AND (NOT is_new OR named <> '{}') THEN
    DELETE FROM task_dependencies WHERE (scope_id, memory_id) = (NEW.scope_id, NEW.id) AND named_id <> ALL (named);
    INSERT INTO task_dependencies SELECT NEW.scope_id, NEW.id, id, needed FROM unnest(named) id, task_in_place_of(id) needed
    WHERE needed <> NEW.id ON CONFLICT DO NOTHING;
    PERFORM refresh_blocked(ARRAY[NEW.id]);
  END IF;
  IF t.state = 'claimed' AND NEW.status <> 'active' THEN
    UPDATE task_claims SET state = 'cancelled', ended_at = clock_timestamp() WHERE id = t.claim_id;
    PERFORM set_task_state(NEW.id, 'open');
  ELSIF t.state IN ('done', 'failed') AND NEW.status = 'promoted' THEN
    PERFORM set_task_state(memory_id, t.state) FROM tasks
    WHERE memory_id = NEW.promoted_to AND state = 'open' AND role_in(scope_id) >= 'writer';
  ELSIF t.state IN ('done', 'failed') AND spec ? 'schedule' AND spec ->> 'schedule' IS DISTINCT FROM t.schedule THEN
    PERFORM set_task_state(NEW.id, 'open');
  END IF;
  IF NOT is_new AND t.is_active <> (NEW.status = 'active') THEN
    IF NEW.superseded_by IS NOT NULL AND t.state <> 'done' AND leads_to(ARRAY[NEW.superseded_by], NEW.id) THEN
      PERFORM refuse_task('invalid_state', 'The successor depends on the task that it replaces, which would make a cycle.');
    END IF;
    UPDATE task_dependencies SET needed_id = task_in_place_of(named_id)
    WHERE (needed_id = NEW.id OR named_id = NEW.id) AND task_in_place_of(named_id) NOT IN (needed_id, memory_id);
  END IF;
  RETURN NULL;
END $$;
-- `settle` sets this column at the end of every change.
CREATE TRIGGER follow_task AFTER UPDATE OF served_revision ON memories FOR EACH ROW
  WHEN (NEW.kind = 'task') EXECUTE FUNCTION follow_task();

-- Access. Only definers write these tables.

GRANT SELECT ON tasks, task_claims, task_notes TO cairn_memory;
CREATE POLICY read ON tasks FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));  -- promise 4
CREATE POLICY read ON task_claims FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON task_notes FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
