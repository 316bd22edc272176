-- name: clear
-- A policy, trigger or grant that the operator added, for a role or a function of their own, stays. So does each
-- table's `owner` policy, without which a migration would find the table empty.
DO $do$
DECLARE
  services constant regrole[] := {services};
  command text;
  has_dropped boolean := true;
BEGIN
  FOR command IN
    SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass)
    FROM pg_trigger JOIN pg_class t ON t.oid = tgrelid JOIN pg_proc f ON f.oid = tgfoid
    WHERE relnamespace = 'cairn'::regnamespace AND NOT tgisinternal AND tgparentid = 0
      AND pronamespace IN ('cairn'::regnamespace, 'pg_catalog'::regnamespace)
    UNION ALL
    SELECT format('DROP POLICY %I ON %s', polname, polrelid::regclass) FROM pg_policy JOIN pg_class t ON t.oid = polrelid
    WHERE relnamespace = 'cairn'::regnamespace AND polname <> 'owner'
      AND polroles <@ (services || ARRAY['cairn_owner', 0]::regrole[])::oid[]  -- 0 is PUBLIC
  LOOP
    EXECUTE command;
  END LOOP;
  -- Without CASCADE, which would take indexes and defaults along. What a table depends on is left in the end.
  WHILE has_dropped LOOP
    has_dropped := false;
    FOR command IN
      SELECT sql FROM (
        SELECT oid, format('DROP VIEW %s', oid::regclass) FROM pg_class
        WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'v'
        UNION ALL
        SELECT oid, format('DROP ROUTINE %s', oid::regprocedure) FROM pg_proc
        WHERE pronamespace = 'cairn'::regnamespace AND proowner = 'cairn_owner'::regrole
      ) found (oid, sql) ORDER BY oid DESC
    LOOP
      BEGIN
        EXECUTE command;
        has_dropped := true;
      EXCEPTION WHEN dependent_objects_still_exist THEN
        NULL;
      END;
    END LOOP;
  END LOOP;
  FOREACH command IN ARRAY ARRAY['TABLES', 'SEQUENCES', 'ROUTINES'] LOOP
    EXECUTE format('REVOKE ALL ON ALL %s IN SCHEMA cairn FROM %s', command, array_to_string(services, ', '));
  END LOOP;
END $do$;

-- name: protect
-- Every table gets row-level security, so a service reads nothing of a new one until a policy says so.
-- It is forced, so even the owner needs a policy.
DO $do$
DECLARE
  services constant regrole[] := {services};
  vector_schema constant regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'vector');
  unprotected regclass;
  service regrole;
BEGIN
  FOR unprotected IN
    SELECT oid FROM pg_class
    WHERE relnamespace = 'cairn'::regnamespace AND relkind IN ('r', 'p') AND relname <> 'migrations'
      AND oid NOT IN (SELECT polrelid FROM pg_policy WHERE polname = 'owner')
  LOOP
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', unprotected);
    EXECUTE format('CREATE POLICY owner ON %s TO cairn_owner USING (true)', unprotected);
  END LOOP;
  FOREACH service IN ARRAY services LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA cairn TO %s', service);
    IF NOT has_schema_privilege(service, vector_schema, 'USAGE') THEN
      EXECUTE format('GRANT USAGE ON SCHEMA %s TO %s', vector_schema, service);
    END IF;
  END LOOP;
END $do$;
