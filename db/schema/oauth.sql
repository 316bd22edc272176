-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE oauth_clients (
  id text NOT NULL,  -- random, or the URL of the client's metadata document
  name text NOT NULL,
  redirect_uris text[] NOT NULL,
  may_refresh boolean NOT NULL,
  secret_hash bytea,  -- a public client has none
  saved_at timestamp with time zone NOT NULL DEFAULT now(),
  was_allowed boolean NOT NULL DEFAULT false,  -- anyone can register, so the others are swept away
  PRIMARY KEY (id)
);
CREATE INDEX oauth_clients_saved_at_idx ON oauth_clients USING btree (saved_at) WHERE NOT was_allowed;
ALTER TABLE oauth_clients ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON oauth_clients TO cairn_identity USING (true);
CREATE POLICY owner ON oauth_clients TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE oauth_clients TO cairn_identity;

-- One consent. Its code and tokens hang on this row, so deleting it ends them all at once (promise 5).
CREATE TABLE connections (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  principal_id bigint NOT NULL,
  client_id text NOT NULL,
  client text NOT NULL,  -- the name that the person saw
  redirect_host text NOT NULL,
  resource text NOT NULL,
  read_only boolean NOT NULL,
  held_to bigint,
  signed_in_by text NOT NULL,
  code_hash bytea NOT NULL,
  code_challenge text NOT NULL,
  redirect_uri text NOT NULL,
  is_code_used boolean NOT NULL DEFAULT false,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  expires_at timestamp with time zone NOT NULL,  -- the code's, then the newest token's
  last_used_at timestamp with time zone,
  PRIMARY KEY (id),
  UNIQUE (code_hash),
  FOREIGN KEY (client_id) REFERENCES oauth_clients(id),
  FOREIGN KEY (held_to) REFERENCES scopes(id) ON DELETE CASCADE,
  FOREIGN KEY (principal_id) REFERENCES principals(id) ON DELETE CASCADE
);
CREATE INDEX connections_client_id_idx ON connections USING btree (client_id);
CREATE INDEX connections_expires_at_idx ON connections USING btree (expires_at);
CREATE INDEX connections_held_to_idx ON connections USING btree (held_to) WHERE held_to IS NOT NULL;
CREATE INDEX connections_principal_id_idx ON connections USING btree (principal_id);
CREATE TRIGGER audit AFTER INSERT OR DELETE ON connections FOR EACH ROW EXECUTE FUNCTION audit_connection();
ALTER TABLE connections ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON connections TO cairn_identity USING (true);
CREATE POLICY owner ON connections TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE connections TO cairn_identity;

CREATE TABLE refresh_tokens (
  secret_hash bytea NOT NULL,
  connection_id uuid NOT NULL,
  expires_at timestamp with time zone NOT NULL,
  used_at timestamp with time zone,  -- a used one is kept, to recognize its replay
  PRIMARY KEY (secret_hash),
  FOREIGN KEY (connection_id) REFERENCES connections(id) ON DELETE CASCADE
);
CREATE INDEX refresh_tokens_connection_id_idx ON refresh_tokens USING btree (connection_id);
ALTER TABLE refresh_tokens ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON refresh_tokens TO cairn_identity USING (true);
CREATE POLICY owner ON refresh_tokens TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE refresh_tokens TO cairn_identity;

CREATE TABLE provider_accounts (
  issuer text NOT NULL,
  subject text NOT NULL,
  org_id bigint NOT NULL,
  principal_id bigint NOT NULL,
  vouched_until timestamp with time zone NOT NULL,  -- how long the provider's last word on them holds
  PRIMARY KEY (org_id, issuer, subject),
  UNIQUE (principal_id, issuer),
  FOREIGN KEY (org_id) REFERENCES scopes(id) ON DELETE CASCADE,
  FOREIGN KEY (principal_id) REFERENCES principals(id) ON DELETE CASCADE
);
CREATE TRIGGER audit AFTER INSERT ON provider_accounts FOR EACH ROW EXECUTE FUNCTION audit_provider_account();
ALTER TABLE provider_accounts ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON provider_accounts TO cairn_identity USING (true);
CREATE POLICY owner ON provider_accounts TO cairn_owner USING (true);
GRANT INSERT, SELECT, UPDATE (vouched_until) ON TABLE provider_accounts TO cairn_identity;

CREATE FUNCTION audit_connection()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE changed connections := coalesce(NEW, OLD);
BEGIN
  PERFORM record_audit(
    caller(), org_id, CASE TG_OP WHEN 'INSERT' THEN 'client.connected' ELSE 'client.disconnected' END, name,
    jsonb_build_object('credential', changed.id, 'client', changed.client, 'host', changed.redirect_host)
  ) FROM principals WHERE id = changed.principal_id AND changed.expires_at > now();
  RETURN NULL;
END $$;

CREATE FUNCTION audit_provider_account()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(caller(), org_id, 'user.linked', name, jsonb_build_object('issuer', NEW.issuer))
  FROM principals WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
