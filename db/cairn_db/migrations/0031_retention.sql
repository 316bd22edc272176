-- How long the audit log and ended credentials are kept. Memories, revisions and events are no part of this.

CREATE TABLE retention (
  audit interval CHECK (audit >= '1 day'),  -- null keeps for ever, as below
  credentials interval CHECK (credentials >= '0'),  -- from their expiry or revocation
  has_trimmed_audit boolean NOT NULL DEFAULT false
);
INSERT INTO retention DEFAULT VALUES;
CALL protect('retention');

-- Nobody can change the audit log, or take from it what is still to be kept.
CREATE FUNCTION refuse_early_removal() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF (OLD.at < now() - (SELECT audit FROM retention)) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'audit is append-only';
  END IF;
  RETURN OLD;
END $$;
CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON audit
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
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
