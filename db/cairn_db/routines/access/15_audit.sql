-- The audit log, and how long it is kept. Triggers write it, it holds no memory text, and nobody can change it.

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE insufficient_privilege USING MESSAGE = TG_TABLE_NAME || ' is append-only';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON audit
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE FUNCTION record_audit(me caller, in_scope bigint, action text, target text, details jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, id, path,
         coalesce(me.name, CASE WHEN pg_has_role(session_user, 'cairn_owner', 'MEMBER')
                                THEN '(operator)' ELSE '(identity)' END),
         coalesce(me.channel, 'system'), coalesce(me.client, ''), action, target, jsonb_strip_nulls(details)
  FROM scopes WHERE id = in_scope;
END $$;

GRANT SELECT ON audit TO cairn_memory;

-- In a browser: maintainers read their scopes' rows, admins all shared rows, owners their personal ones.
CREATE POLICY read ON audit FOR SELECT TO cairn_memory USING (  -- promise 4
  org_id = (SELECT org_id FROM caller() WHERE channel = 'browser') AND (
    scope_id IN (SELECT unnest(deciding_scopes()))
    OR scope_id = (SELECT home_id FROM caller())
    OR (scope <> 'personal' AND org_id = (SELECT administered_org()))
  )
);

-- Retention

-- Nobody can change the audit log, or take from it what is still to be kept.
CREATE FUNCTION refuse_early_removal() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF (OLD.at < now() - (SELECT audit FROM retention)) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'audit is append-only';
  END IF;
  RETURN OLD;
END $$;
CREATE TRIGGER retained BEFORE DELETE ON audit FOR EACH ROW EXECUTE FUNCTION refuse_early_removal();

CREATE FUNCTION audit_retention() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), id, 'retention.set', path,
                       jsonb_build_object('audit', NEW.audit, 'credentials', NEW.credentials))
  FROM scopes WHERE parent_id IS NULL AND owner_id IS NULL;
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER UPDATE OF audit, credentials ON retention FOR EACH ROW EXECUTE FUNCTION audit_retention();

-- Removes one batch of what is past its time, and returns how many rows that was.
CREATE FUNCTION apply_retention(batch int) RETURNS int
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  kept retention;
  entries int := 0;
  ended int := 0;
BEGIN
  SELECT * INTO kept FROM retention FOR UPDATE;  -- one replica at a time
  DELETE FROM uploads WHERE sent_at < now() - interval '1 hour';
  IF kept.audit IS NOT NULL THEN
    -- Ids rise with time, so the oldest are found with no index on it.
    DELETE FROM audit WHERE id IN (SELECT id FROM audit ORDER BY id LIMIT batch) AND at < now() - kept.audit;
    GET DIAGNOSTICS entries = ROW_COUNT;
    UPDATE retention SET has_trimmed_audit = true WHERE entries > 0 AND NOT has_trimmed_audit;
  END IF;
  IF kept.credentials IS NOT NULL THEN
    DELETE FROM credentials WHERE id IN (
      SELECT id FROM credentials WHERE least(expires_at, revoked_at) < now() - kept.credentials LIMIT batch
    );
    GET DIAGNOSTICS ended = ROW_COUNT;
  END IF;
  RETURN entries + ended;
END $$;
GRANT EXECUTE ON FUNCTION apply_retention TO cairn_identity;
