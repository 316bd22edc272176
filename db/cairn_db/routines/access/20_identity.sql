-- Scopes, people, grants, credentials and OAuth connections, and what the audit log records of them.

CREATE FUNCTION place_scope() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  NEW.lineage := coalesce((SELECT lineage FROM scopes WHERE id = NEW.parent_id), '{}') || NEW.id;
  NEW.org_id := coalesce((SELECT org_id FROM principals WHERE id = NEW.owner_id), NEW.lineage[1]);
  RETURN NEW;
END $$;
CREATE TRIGGER place BEFORE INSERT ON scopes FOR EACH ROW EXECUTE FUNCTION place_scope();

-- The marks outlive the credentials, which retention deletes: an admin may invite only someone who has had none.
CREATE FUNCTION mark_holder() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE principals SET has_signed_in = has_signed_in OR NEW.channel = 'browser',
                        has_had_token = has_had_token OR NEW.channel = 'token'
  WHERE id = NEW.principal_id AND NOT CASE NEW.channel WHEN 'browser' THEN has_signed_in ELSE has_had_token END;
  RETURN NULL;
END $$;
CREATE TRIGGER mark AFTER INSERT ON credentials FOR EACH ROW EXECUTE FUNCTION mark_holder();

-- The audit log

-- A team's maintainers answer for its agents, and admins for people.
CREATE FUNCTION answering_scope(p principals) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN coalesce(CASE p.kind WHEN 'agent' THEN p.home_id END, p.org_id);

CREATE FUNCTION audit_scope() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), NEW.id,
                       CASE TG_OP WHEN 'INSERT' THEN 'scope.created' ELSE 'scope.described' END, NEW.path);
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON scopes
  FOR EACH ROW WHEN (NEW.owner_id IS NULL) EXECUTE FUNCTION audit_scope();

CREATE FUNCTION audit_principal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(actor(), answering_scope(NEW), NEW.kind || CASE
    WHEN TG_OP = 'INSERT' THEN '.created' WHEN NEW.disabled_at IS NULL THEN '.enabled' ELSE '.disabled'
  END, NEW.name);
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF disabled_at ON principals
  FOR EACH ROW EXECUTE FUNCTION audit_principal();

CREATE FUNCTION audit_pause() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(actor(), NEW.org_id, CASE WHEN NEW.paused_at IS NULL THEN 'user.resumed' ELSE 'user.paused' END,
                       NEW.name, jsonb_build_object('reason', nullif(NEW.pause_reason, '')));
  RETURN NULL;
END $$;
CREATE TRIGGER audit_pause AFTER UPDATE OF paused_at ON principals
  FOR EACH ROW WHEN (NEW.paused_at IS DISTINCT FROM OLD.paused_at) EXECUTE FUNCTION audit_pause();

CREATE FUNCTION audit_grant() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE changed grants := coalesce(NEW, OLD);
BEGIN
  PERFORM record_audit(
    caller(), changed.scope_id, CASE TG_OP WHEN 'DELETE' THEN 'grant.revoked' ELSE 'grant.given' END, name,
    jsonb_build_object('role', changed.role, 'cascade', changed.cascades, 'origin', changed.origin)
  ) FROM principals WHERE id = changed.principal_id;
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF role, cascades OR DELETE ON grants
  FOR EACH ROW EXECUTE FUNCTION audit_grant();

CREATE FUNCTION audit_credential() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(
    CASE WHEN TG_OP = 'INSERT' AND NEW.channel = 'browser' THEN holder_of(NEW) ELSE actor() END,
    answering_scope(p), NEW.channel || CASE TG_OP WHEN 'INSERT' THEN '.issued' ELSE '.revoked' END, name,
    jsonb_build_object(
      'credential', NEW.id, 'client', nullif(NEW.client, ''), 'by', nullif(NEW.signed_in_by, ''),
      'maker', (SELECT name FROM principals WHERE id = nullif(NEW.maker_id, p.id)),
      'invitation', nullif(NEW.by_invitation, false)
    )
  ) FROM principals p WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
-- The log records a consent and its end, not each refresh or each renewal of a mapped grant.
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF revoked_at ON credentials
  FOR EACH ROW WHEN (NEW.connection_id IS NULL) EXECUTE FUNCTION audit_credential();

-- Whoever makes a link could use it, so the log says who did.
CREATE FUNCTION audit_link() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(actor(), org_id, 'link.issued', name) FROM principals WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT ON sign_in_links FOR EACH ROW EXECUTE FUNCTION audit_link();

CREATE FUNCTION audit_connection() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE changed connections := coalesce(NEW, OLD);
BEGIN
  PERFORM record_audit(
    caller(), org_id, CASE TG_OP WHEN 'INSERT' THEN 'client.connected' ELSE 'client.disconnected' END, name,
    jsonb_build_object('credential', changed.id, 'client', changed.client, 'host', changed.redirect_host)
  ) FROM principals WHERE id = changed.principal_id AND changed.expires_at > now();
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR DELETE ON connections FOR EACH ROW EXECUTE FUNCTION audit_connection();

CREATE FUNCTION audit_provider_account() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), org_id, 'user.linked', name, jsonb_build_object('issuer', NEW.issuer))
  FROM principals WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT ON provider_accounts FOR EACH ROW EXECUTE FUNCTION audit_provider_account();

-- Access. Identity is trusted with who is who, and has no grant on any memory.

GRANT SELECT, INSERT, UPDATE (description, description_confirmed) ON scopes TO cairn_identity;
GRANT SELECT, INSERT, UPDATE ON principals TO cairn_identity;
GRANT SELECT, INSERT, UPDATE, DELETE ON grants, credentials, sign_in_links TO cairn_identity;
CREATE POLICY identity ON scopes TO cairn_identity USING (true);
CREATE POLICY identity ON principals TO cairn_identity USING (true);
CREATE POLICY identity ON grants TO cairn_identity USING (true);
CREATE POLICY identity ON credentials TO cairn_identity USING (true);
CREATE POLICY identity ON sign_in_links TO cairn_identity USING (true);

GRANT SELECT, INSERT, UPDATE, DELETE ON oauth_clients, connections, refresh_tokens TO cairn_identity;
GRANT SELECT, INSERT, UPDATE (vouched_until, heard_at, sealed_refresh_token, asked_at, is_answer_lost)
  ON provider_accounts TO cairn_identity;
CREATE POLICY identity ON oauth_clients TO cairn_identity USING (true);
CREATE POLICY identity ON connections TO cairn_identity USING (true);
CREATE POLICY identity ON refresh_tokens TO cairn_identity USING (true);
CREATE POLICY identity ON provider_accounts TO cairn_identity USING (true);
