-- What a task's memory shows. `shown` calls these, so they come before it.

CREATE FUNCTION state_of(t tasks) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN t.state IN ('done', 'failed') THEN t.state
            WHEN NOT t.is_active THEN NULL
            WHEN t.expires_at > statement_timestamp() THEN 'claimed'
            WHEN t.is_blocked OR t.schedule IS NOT NULL THEN 'waiting'
            ELSE 'ready' END;
GRANT EXECUTE ON FUNCTION state_of TO cairn_memory;

CREATE FUNCTION task_state(task uuid) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (SELECT state_of(t) FROM tasks t WHERE memory_id = task AND role_in(scope_id) IS NOT NULL);
END $$;
GRANT EXECUTE ON FUNCTION task_state TO cairn_memory, cairn_search, cairn_mirror;

-- Without the dependencies that the caller cannot read (promise 4). The mirror has no caller, and gets those that
-- every reader of the scope can read.
CREATE FUNCTION readable_spec(in_scope bigint, spec jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN nullif(jsonb_strip_nulls(spec || jsonb_build_object('depends_on', (
    SELECT jsonb_agg(id ORDER BY place)
    FROM jsonb_array_elements_text(spec -> 'depends_on') WITH ORDINALITY named (id, place),
         LATERAL (SELECT scope_id FROM tasks WHERE memory_id = named.id::uuid OFFSET 0) t
    WHERE role_in(t.scope_id) IS NOT NULL OR pg_has_role(session_user, 'cairn_mirror', 'MEMBER')
      AND t.scope_id IN (SELECT unnest(lineage) FROM scopes WHERE id = in_scope)
  ))), '{}');
END $$;
GRANT EXECUTE ON FUNCTION readable_spec TO cairn_memory, cairn_mirror;
