-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TABLE audit (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  org_id bigint NOT NULL,
  scope_id bigint NOT NULL,  -- no foreign key: the log outlives the scope
  scope text NOT NULL,
  actor text NOT NULL,
  via text NOT NULL,
  client text NOT NULL,
  action text NOT NULL,
  target text NOT NULL,
  details jsonb NOT NULL,
  PRIMARY KEY (id)
);
CREATE INDEX audit_org_id_id_idx ON audit USING btree (org_id, id);
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON audit FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER retained BEFORE DELETE ON audit FOR EACH ROW EXECUTE FUNCTION refuse_early_removal();
ALTER TABLE audit ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON audit TO cairn_owner USING (true);
CREATE POLICY read ON audit FOR SELECT TO cairn_memory USING (org_id = (( SELECT caller.org_id FROM caller()
    caller(credential_id, principal_id, org_id, name, kind, home_id, channel, client, signed_in_by, read_only, held_to,
    coordinator) WHERE caller.channel = 'browser'::text)) AND ((scope_id IN ( SELECT unnest(deciding_scopes()) AS
    unnest)) OR scope_id = (( SELECT caller.home_id FROM caller() caller(credential_id, principal_id, org_id, name,
    kind, home_id, channel, client, signed_in_by, read_only, held_to, coordinator))) OR scope <> 'personal'::text AND
    org_id = (( SELECT administered_org() AS administered_org))));
GRANT SELECT ON TABLE audit TO cairn_memory;

CREATE FUNCTION refuse_change()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
BEGIN
  RAISE insufficient_privilege USING MESSAGE = TG_TABLE_NAME || ' is append-only';
END $$;

CREATE FUNCTION record_audit(me caller, in_scope bigint, action text, target text, details jsonb DEFAULT '{}'::jsonb)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  INSERT INTO audit (org_id, scope_id, scope, actor, via, client, action, target, details)
  SELECT org_id, id, path,
         coalesce(me.name, CASE WHEN pg_has_role(session_user, 'cairn_owner', 'MEMBER')
                                THEN '(operator)' ELSE '(identity)' END),
         coalesce(me.channel, 'system'), coalesce(me.client, ''), action, target, jsonb_strip_nulls(details)
  FROM scopes WHERE id = in_scope;
END $$;

CREATE FUNCTION audit_scope()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(caller(), NEW.id,
                       CASE TG_OP WHEN 'INSERT' THEN 'scope.created' ELSE 'scope.described' END, NEW.path);
  RETURN NULL;
END $$;

-- Last defined in 0013_sign_ins.
CREATE FUNCTION audit_principal()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(actor(), answering_scope(NEW), NEW.kind || CASE
    WHEN TG_OP = 'INSERT' THEN '.created' WHEN NEW.disabled_at IS NULL THEN '.enabled' ELSE '.disabled'
  END, NEW.name);
  RETURN NULL;
END $$;

CREATE FUNCTION audit_grant()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE changed grants := coalesce(NEW, OLD);
BEGIN
  PERFORM record_audit(
    caller(), changed.scope_id, CASE TG_OP WHEN 'DELETE' THEN 'grant.revoked' ELSE 'grant.given' END, name,
    jsonb_build_object('role', changed.role, 'cascade', changed.cascades, 'origin', changed.origin)
  ) FROM principals WHERE id = changed.principal_id;
  RETURN NULL;
END $$;

-- Last defined in 0013_sign_ins.
CREATE FUNCTION audit_credential()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(
    CASE WHEN TG_OP = 'INSERT' AND NEW.channel = 'browser' THEN holder_of(NEW) ELSE actor() END,
    answering_scope(p), NEW.channel || CASE TG_OP WHEN 'INSERT' THEN '.issued' ELSE '.revoked' END, name,
    jsonb_build_object('credential', NEW.id, 'client', nullif(NEW.client, ''), 'by', nullif(NEW.signed_in_by, ''))
  ) FROM principals p WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
