-- What only a superuser can do, once per database. Safe to repeat.
CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;  -- a managed server may have it elsewhere already

DO $$
DECLARE
  name text;
  vector_schema regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'vector');
BEGIN
  FOREACH name IN ARRAY ARRAY['owner', 'identity', 'memory', 'search', 'embedder', 'mirror', 'comparer', 'notifier'] LOOP
    BEGIN
      EXECUTE format('CREATE ROLE %I NOLOGIN', 'cairn_' || name);
    EXCEPTION WHEN duplicate_object OR unique_violation THEN
      NULL;  -- roles belong to the cluster, so another database may have made it
    END;
    IF NOT has_schema_privilege('cairn_' || name, vector_schema, 'USAGE') THEN
      EXECUTE format('GRANT USAGE ON SCHEMA %s TO %I', vector_schema, 'cairn_' || name)
              || CASE name WHEN 'owner' THEN ' WITH GRANT OPTION' ELSE '' END;  -- for a later release's role
    END IF;
    -- A GRANT or a REVOKE by someone who may not make it only warns.
    IF NOT has_schema_privilege('cairn_' || name, vector_schema, 'USAGE') THEN
      RAISE 'pgvector is in the schema %, which Cairn''s roles cannot use: have its owner run `GRANT USAGE ON SCHEMA % TO PUBLIC`',
        vector_schema, vector_schema;
    END IF;
  END LOOP;
  -- A temporary table could shadow one that a definer function reads.
  EXECUTE format('REVOKE TEMP ON DATABASE %I FROM PUBLIC', current_database());
  IF has_database_privilege('public', current_database(), 'TEMP') THEN
    RAISE 'every login may make temporary tables here, and this user may not stop that: use a database that it owns, or have the owner run `REVOKE TEMP ON DATABASE % FROM PUBLIC`',
      quote_ident(current_database());
  END IF;
  IF NOT pg_has_role('cairn_owner', 'SET') THEN
    GRANT cairn_owner TO CURRENT_USER;
  END IF;
END $$;

CREATE SCHEMA IF NOT EXISTS cairn AUTHORIZATION cairn_owner;
