-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- Version 1 refuses a key that it does not know, so org_status() stays as it is. This one's readers pass over them.
CREATE FUNCTION full_org_status()
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  status jsonb := org_status();
  shared bigint[] := ARRAY(SELECT id FROM scopes WHERE org_id = (SELECT administered_org()) AND owner_id IS NULL);
BEGIN
  IF status IS NULL THEN
    RETURN NULL;
  END IF;
  RETURN status || jsonb_build_object(
    'model', coalesce((SELECT model_name(spec) FROM models WHERE is_active), ''),
    'embedding_backlog', coalesce((SELECT embedding_backlog(id, shared) FROM models ORDER BY id DESC LIMIT 1), 0),
    'comparison_backlog', comparison_backlog(shared),
    'wants_multilingual', wants_multilingual(shared),
    'delivery_backlog', delivery_backlog(shared),
    'workers_off', (SELECT coalesce(jsonb_agg(w), '[]') FROM workers_off() w)
  );
END $$;
GRANT EXECUTE ON FUNCTION full_org_status TO cairn_memory;
