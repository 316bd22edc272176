-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE FUNCTION pin_memory(pinned uuid, revision integer, wanted boolean)
 RETURNS boolean
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM lock_scopes(pinned);
  UPDATE memories SET is_pinned = wanted
  WHERE id = pinned AND status = 'active' AND approved_revision = revision AND is_pinned <> wanted
    AND decides_in(scope_id);  -- promise 1
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM settle(pinned, CASE WHEN wanted THEN 'pinned' ELSE 'unpinned' END, revision);
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION pin_memory TO cairn_memory;

CREATE FUNCTION end_pin()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
BEGIN
  NEW.is_pinned := false;
  RETURN NEW;
END $$;
