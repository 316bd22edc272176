-- What the notifier is told of assignments: titles, and nothing personal.

-- Whom this event gave a task to, if anyone. A pending edit assigns nothing until it is approved.
CREATE FUNCTION assigned_by_event(e events) RETURNS text LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT nullif((array_agg(assignee ORDER BY seq DESC))[1], (array_agg(assignee ORDER BY seq DESC))[2]) FROM (
      SELECT seq, (
        SELECT spec ->> 'assignee' FROM revisions
        WHERE (scope_id, memory_id, number) = (e.scope_id, e.memory_id, (last.state ->> 'served_revision')::int)
      ) AS assignee
      FROM events last WHERE (scope_id, memory_id) = (e.scope_id, e.memory_id) AND seq <= e.seq ORDER BY seq DESC LIMIT 2
    ) pair
  );
END $$;

-- For a person's digest: the unfinished tasks that others assigned to them in that time, where they still read.
CREATE FUNCTION new_assignments(person bigint, since timestamptz, until timestamptz)
RETURNS TABLE (items jsonb, total bigint) LANGUAGE sql STABLE AS $$
  SELECT coalesce(jsonb_agg(item ORDER BY place), '[]'), coalesce(max(total), 0) FROM (
    SELECT jsonb_build_object('memory_id', t.memory_id, 'scope', s.path, 'title', r.title) AS item,
           row_number() OVER (ORDER BY priority, due, key) AS place, count(*) OVER () AS total
    FROM tasks t JOIN scopes s ON s.id = t.scope_id
    JOIN revisions r ON (r.scope_id, r.memory_id, r.number) = (t.scope_id, t.memory_id, t.revision)
    WHERE assignee_id = person AND assignee_id <> 0 AND is_active AND state IN ('open', 'claimed')
      AND assigned_at > since AND assigned_at <= until AND assigner_id <> person
      AND s.owner_id IS NULL AND standing_role(person, s) IS NOT NULL
    ORDER BY place LIMIT 20
  ) listed
$$;
