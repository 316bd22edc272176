-- Secrets. A memory holds only a reference, and the value goes from the user's own store to their own process.

-- In a shared scope it would let a team name an entry in each member's own keychain. Every way in makes a revision.
CREATE FUNCTION keep_keyring_personal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF (SELECT owner_id FROM scopes WHERE id = NEW.scope_id) IS NULL THEN
    RAISE SQLSTATE 'CAERR' USING DETAIL = jsonb_build_object(
      'error', 'invalid_argument', 'field', 'spec',
      'message', 'A keyring:// reference is for personal secrets only. For a shared one, use vault://, op:// or sops://.'
    );
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER keyring AFTER INSERT ON revisions FOR EACH ROW
  WHEN (NEW.kind = 'secret' AND NEW.spec ->> 'reference' LIKE 'keyring:%') EXECUTE FUNCTION keep_keyring_personal();

-- The secrets of these names in that one scope, where they act. Each gets an audit row. It is all of them or none.
CREATE FUNCTION resolve_secrets(path text, names text[]) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  named_scope bigint := scope_named(path);  -- refuses a hidden one (promise 4)
  acting memories[] := ARRAY(
    SELECT m FROM (SELECT DISTINCT unnest(names)) asked (name), LATERAL (
      SELECT m FROM memories m
      WHERE scope_id = named_scope AND kind = 'secret' AND status = 'active' AND lower(title) = lower(asked.name)
        AND title = asked.name AND acts(m) OFFSET 0
    ) found
  );
  m memories;
BEGIN
  IF cardinality(acting) = (SELECT count(DISTINCT name) FROM unnest(names) name) THEN
    FOREACH m IN ARRAY acting LOOP
      PERFORM record_audit(caller(), named_scope, 'secret.resolved', m.title,
                           jsonb_build_object('memory', m.id, 'revision', m.served_revision));
      RETURN QUERY SELECT shown(m, r, now()) || jsonb_build_object('spec', r.spec) FROM revisions r
      WHERE (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, m.served_revision);
    END LOOP;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION resolve_secrets TO cairn_memory;
