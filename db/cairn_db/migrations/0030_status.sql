-- What later releases add to the status page.

-- Version 1 refuses a key that it does not know, so org_status() stays as it is. This one's readers pass over them.
CREATE FUNCTION full_org_status() RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE status jsonb := org_status();
BEGIN
  IF status IS NULL THEN
    RETURN NULL;
  END IF;
  RETURN status || jsonb_build_object(
    'model', coalesce((SELECT model_name(spec) FROM models WHERE is_active), ''),
    'workers_off', (SELECT coalesce(jsonb_agg(w), '[]') FROM workers_off() w)
  );
END $$;
GRANT EXECUTE ON FUNCTION full_org_status TO cairn_memory;
