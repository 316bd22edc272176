-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE retention (
  audit interval,  -- null keeps for ever, as below
  credentials interval,  -- from their expiry or revocation
  has_trimmed_audit boolean NOT NULL DEFAULT false,
  CHECK (audit >= '1 day'::interval),
  CHECK (credentials >= '00:00:00'::interval)
);
CREATE TRIGGER audit AFTER UPDATE OF audit, credentials ON retention FOR EACH ROW EXECUTE FUNCTION audit_retention();
ALTER TABLE retention ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON retention TO cairn_owner USING (true);

-- Nobody can change the audit log, or take from it what is still to be kept.
CREATE FUNCTION refuse_early_removal()
 RETURNS trigger
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  IF (OLD.at < now() - (SELECT audit FROM retention)) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'audit is append-only';
  END IF;
  RETURN OLD;
END $$;

CREATE FUNCTION audit_retention()
 RETURNS trigger
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(caller(), id, 'retention.set', path,
                       jsonb_build_object('audit', NEW.audit, 'credentials', NEW.credentials))
  FROM scopes WHERE parent_id IS NULL AND owner_id IS NULL;
  RETURN NULL;
END $$;

-- Removes one batch of what is past its time, and returns how many rows that was.
CREATE FUNCTION apply_retention(batch integer)
 RETURNS integer
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  kept retention;
  entries int := 0;
  ended int := 0;
BEGIN
  SELECT * INTO kept FROM retention FOR UPDATE;  -- one replica at a time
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
