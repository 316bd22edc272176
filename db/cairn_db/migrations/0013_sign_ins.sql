-- A credential's last use, and audit rows that name who acted and sit under the scope that they concern.

ALTER TABLE credentials ADD last_used_at timestamptz;
ALTER TABLE connections ADD last_used_at timestamptz;

-- These outlive the credentials, which retention deletes: an admin may invite only someone who has had none.
ALTER TABLE principals ADD has_signed_in boolean NOT NULL DEFAULT false, ADD has_had_token boolean NOT NULL DEFAULT false;

CREATE FUNCTION mark_holder() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE principals SET has_signed_in = has_signed_in OR NEW.channel = 'browser',
                        has_had_token = has_had_token OR NEW.channel = 'token'
  WHERE id = NEW.principal_id AND NOT CASE NEW.channel WHEN 'browser' THEN has_signed_in ELSE has_had_token END;
  RETURN NULL;
END $$;
CREATE TRIGGER mark AFTER INSERT ON credentials FOR EACH ROW EXECUTE FUNCTION mark_holder();

CREATE FUNCTION holder_of(c credentials) RETURNS caller LANGUAGE sql STABLE
RETURN (
  SELECT (c.id, id, org_id, name, kind, home_id, c.channel, c.client, c.signed_in_by, c.read_only, c.held_to,
          c.coordinator)::caller
  FROM principals WHERE id = c.principal_id
);

-- For the log alone. Unlike caller(), it still knows someone who has just signed out or disabled themselves.
CREATE FUNCTION actor() RETURNS caller LANGUAGE sql STABLE
RETURN (
  SELECT holder_of(c) FROM credentials c
  WHERE proof_hash = sha256(convert_to(nullif(current_setting('cairn.proof', true), ''), 'UTF8'))
);

-- A team's maintainers answer for its agents, and admins for people.
CREATE FUNCTION answering_scope(p principals) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN coalesce(CASE p.kind WHEN 'agent' THEN p.home_id END, p.org_id);

CREATE OR REPLACE FUNCTION audit_principal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(actor(), answering_scope(NEW), NEW.kind || CASE
    WHEN TG_OP = 'INSERT' THEN '.created' WHEN NEW.disabled_at IS NULL THEN '.enabled' ELSE '.disabled'
  END, NEW.name);
  RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION audit_credential() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(
    CASE WHEN TG_OP = 'INSERT' AND NEW.channel = 'browser' THEN holder_of(NEW) ELSE actor() END,
    answering_scope(p), NEW.channel || CASE TG_OP WHEN 'INSERT' THEN '.issued' ELSE '.revoked' END, name,
    jsonb_build_object('credential', NEW.id, 'client', nullif(NEW.client, ''), 'by', nullif(NEW.signed_in_by, ''))
  ) FROM principals p WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;

-- Whoever makes a link could use it, so the log says who did.
CREATE FUNCTION audit_link() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(actor(), org_id, 'link.issued', name) FROM principals WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT ON sign_in_links FOR EACH ROW EXECUTE FUNCTION audit_link();

-- The row bears the deleted scope's path, so that its own log ends with it, and the parent's id, so that it has readers.
CREATE OR REPLACE FUNCTION delete_scope(deleted bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  subtree bigint[] := ARRAY(SELECT id FROM scopes WHERE deleted = ANY (lineage) OR org_id = deleted);
  me caller := caller();
BEGIN
  PERFORM lock_any_scopes(subtree);
  UPDATE principals SET disabled_at = now() WHERE kind = 'agent' AND home_id = ANY (subtree) AND disabled_at IS NULL;
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, coalesce(parent_id, id), path, coalesce(me.name, '(operator)'), coalesce(me.channel, 'system'),
         coalesce(me.client, ''), 'scope.deleted', path, '{}'
  FROM scopes WHERE id = deleted;
  DELETE FROM scopes WHERE id = deleted;
END $$;

-- step: backfill principals.id
UPDATE principals p SET
  has_signed_in = has_signed_in OR EXISTS (SELECT FROM credentials WHERE principal_id = p.id AND channel = 'browser'),
  has_had_token = has_had_token OR EXISTS (SELECT FROM credentials WHERE principal_id = p.id AND channel = 'token')
WHERE id BETWEEN $1 AND $2;
