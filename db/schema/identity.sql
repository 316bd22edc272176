-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TYPE grant_role AS ENUM ('reader', 'writer', 'maintainer');

CREATE TYPE caller AS (credential_id uuid, principal_id bigint, org_id bigint, name text, kind text, home_id bigint,
    channel text, client text, signed_in_by text, read_only boolean, held_to bigint, coordinator boolean);

CREATE TABLE scopes (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  parent_id bigint,
  org_id bigint NOT NULL,
  lineage bigint[] NOT NULL,  -- from the organization down to this scope
  path text COLLATE "C" NOT NULL,  -- in byte order, a subtree is one range
  owner_id bigint,  -- set on personal scopes alone
  description text NOT NULL DEFAULT ''::text,
  description_confirmed boolean NOT NULL DEFAULT true,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  PRIMARY KEY (id),
  UNIQUE (owner_id),
  FOREIGN KEY (owner_id) REFERENCES principals(id) ON DELETE CASCADE,
  FOREIGN KEY (parent_id) REFERENCES scopes(id) ON DELETE CASCADE,
  CHECK ((owner_id IS NOT NULL) = (path = 'personal'::text))
);
CREATE INDEX scopes_parent_id_idx ON scopes USING btree (parent_id);
CREATE UNIQUE INDEX scopes_path ON scopes USING btree (path) WHERE owner_id IS NULL;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON scopes FOR EACH ROW WHEN (new.owner_id IS NULL) EXECUTE FUNCTION
    audit_scope();
CREATE TRIGGER counters AFTER INSERT ON scopes FOR EACH ROW EXECUTE FUNCTION add_scope_counters();
CREATE TRIGGER erase BEFORE DELETE ON scopes FOR EACH ROW EXECUTE FUNCTION queue_erasure();
CREATE TRIGGER guard_deletion AFTER DELETE ON scopes FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION
    guard_scope();
CREATE TRIGGER guard_description AFTER UPDATE OF description, description_confirmed ON scopes FOR EACH ROW EXECUTE
    FUNCTION guard_scope();
CREATE TRIGGER guard_new_description AFTER INSERT ON scopes FOR EACH ROW WHEN (new.owner_id IS NULL AND
    new.description_confirmed AND new.description <> ''::text) EXECUTE FUNCTION guard_scope();
CREATE TRIGGER place BEFORE INSERT ON scopes FOR EACH ROW EXECUTE FUNCTION place_scope();
ALTER TABLE scopes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON scopes FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY identity ON scopes TO cairn_identity USING (true);
CREATE POLICY mirror ON scopes FOR SELECT TO cairn_mirror USING (owner_id IS NULL);
CREATE POLICY notifier ON scopes FOR SELECT TO cairn_notifier USING (owner_id IS NULL);
CREATE POLICY owner ON scopes TO cairn_owner USING (true);
CREATE POLICY read ON scopes FOR SELECT TO cairn_memory, cairn_search USING ((id IN ( SELECT unnest(readable_scopes())
    AS unnest)));
GRANT INSERT, SELECT, UPDATE (description, description_confirmed) ON TABLE scopes TO cairn_identity;
GRANT SELECT (id, lineage) ON TABLE scopes TO cairn_comparer;
GRANT SELECT (id, lineage, path, owner_id) ON TABLE scopes TO cairn_mirror;
GRANT SELECT (id, path, owner_id) ON TABLE scopes TO cairn_notifier;
GRANT SELECT ON TABLE scopes TO cairn_memory, cairn_search;

CREATE TABLE principals (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  org_id bigint NOT NULL,
  name text NOT NULL,
  kind text NOT NULL,
  email text NOT NULL DEFAULT ''::text,
  home_id bigint,  -- a user's personal scope, an agent's team
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  disabled_at timestamp with time zone,
  was_invited boolean NOT NULL DEFAULT false,
  has_signed_in boolean NOT NULL DEFAULT false,
  has_had_token boolean NOT NULL DEFAULT false,
  PRIMARY KEY (id),
  UNIQUE (org_id, name),
  FOREIGN KEY (home_id) REFERENCES scopes(id) ON DELETE SET NULL,
  FOREIGN KEY (org_id) REFERENCES scopes(id) ON DELETE CASCADE,
  CHECK (kind = ANY (ARRAY['user'::text, 'agent'::text]))
);
CREATE INDEX principals_home_id_idx ON principals USING btree (home_id);
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF disabled_at ON principals FOR EACH ROW EXECUTE FUNCTION
    audit_principal();
ALTER TABLE principals ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON principals TO cairn_identity USING (true);
CREATE POLICY owner ON principals TO cairn_owner USING (true);
GRANT INSERT, SELECT, UPDATE ON TABLE principals TO cairn_identity;

CREATE TABLE grants (
  principal_id bigint NOT NULL,
  scope_id bigint NOT NULL,
  origin text NOT NULL DEFAULT 'direct'::text,  -- so a provider's group never overwrites a maintainer's grant
  role grant_role NOT NULL,
  cascades boolean NOT NULL DEFAULT false,
  expires_at timestamp with time zone NOT NULL DEFAULT 'infinity'::timestamp with time zone,
  PRIMARY KEY (principal_id, scope_id, origin),
  FOREIGN KEY (principal_id) REFERENCES principals(id) ON DELETE CASCADE,
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
);
CREATE INDEX grants_scope_id_idx ON grants USING btree (scope_id);
CREATE TRIGGER audit AFTER INSERT OR DELETE OR UPDATE OF role, cascades ON grants FOR EACH ROW EXECUTE FUNCTION
    audit_grant();
CREATE TRIGGER guard AFTER INSERT OR UPDATE OF role, cascades ON grants FOR EACH ROW WHEN (new.role =
    'maintainer'::grant_role) EXECUTE FUNCTION guard_maintainer();
ALTER TABLE grants ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON grants TO cairn_identity USING (true);
CREATE POLICY owner ON grants TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE grants TO cairn_identity;

CREATE TABLE credentials (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  principal_id bigint NOT NULL,
  proof_hash bytea NOT NULL,
  channel text NOT NULL,
  client text NOT NULL DEFAULT ''::text,  -- the token's or the client's name
  signed_in_by text NOT NULL DEFAULT ''::text,  -- how a browser proved who it is
  read_only boolean NOT NULL DEFAULT false,
  held_to bigint,
  coordinator boolean NOT NULL DEFAULT false,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  expires_at timestamp with time zone NOT NULL,
  revoked_at timestamp with time zone,
  connection_id uuid,
  last_used_at timestamp with time zone,
  PRIMARY KEY (id),
  UNIQUE (proof_hash),
  FOREIGN KEY (connection_id) REFERENCES connections(id) ON DELETE CASCADE,
  FOREIGN KEY (held_to) REFERENCES scopes(id) ON DELETE CASCADE,
  FOREIGN KEY (principal_id) REFERENCES principals(id) ON DELETE CASCADE,
  CHECK (channel = ANY (ARRAY['token'::text, 'browser'::text])),
  CHECK (connection_id IS NULL OR channel = 'token'::text AND NOT coordinator)
);
CREATE INDEX credentials_connection_id_idx ON credentials USING btree (connection_id) WHERE connection_id IS NOT NULL;
CREATE INDEX credentials_held_to_idx ON credentials USING btree (held_to) WHERE held_to IS NOT NULL;
CREATE INDEX credentials_principal_id_idx ON credentials USING btree (principal_id);
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF revoked_at ON credentials FOR EACH ROW WHEN (new.connection_id IS NULL)
    EXECUTE FUNCTION audit_credential();
CREATE TRIGGER mark AFTER INSERT ON credentials FOR EACH ROW EXECUTE FUNCTION mark_holder();
ALTER TABLE credentials ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON credentials TO cairn_identity USING (true);
CREATE POLICY owner ON credentials TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE credentials TO cairn_identity;

CREATE TABLE sign_in_links (
  secret_hash bytea NOT NULL,
  principal_id bigint NOT NULL,
  expires_at timestamp with time zone NOT NULL,
  PRIMARY KEY (secret_hash),
  FOREIGN KEY (principal_id) REFERENCES principals(id) ON DELETE CASCADE
);
CREATE TRIGGER audit AFTER INSERT ON sign_in_links FOR EACH ROW EXECUTE FUNCTION audit_link();
CREATE TRIGGER guard AFTER INSERT ON sign_in_links FOR EACH ROW EXECUTE FUNCTION guard_invitation();
ALTER TABLE sign_in_links ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY identity ON sign_in_links TO cairn_identity USING (true);
CREATE POLICY owner ON sign_in_links TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE sign_in_links TO cairn_identity;

-- Every table goes through this. With RLS forced, even the owner needs a policy.
CREATE PROCEDURE protect(VARIADIC tables text[])
 LANGUAGE plpgsql
AS $$
DECLARE name text;
BEGIN
  FOREACH name IN ARRAY tables LOOP
    EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY owner ON %I TO cairn_owner USING (true)', name);
  END LOOP;
END $$;

CREATE FUNCTION utc(moment timestamp with time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN to_char((moment AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'::text);
GRANT EXECUTE ON FUNCTION utc TO cairn_comparer, cairn_embedder, cairn_identity, cairn_memory, cairn_mirror,
    cairn_notifier, cairn_search;

CREATE FUNCTION place_scope()
 RETURNS trigger
 LANGUAGE plpgsql
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  NEW.lineage := coalesce((SELECT lineage FROM scopes WHERE id = NEW.parent_id), '{}') || NEW.id;
  NEW.org_id := coalesce((SELECT org_id FROM principals WHERE id = NEW.owner_id), NEW.lineage[1]);
  RETURN NEW;
END $$;

-- All null without a live credential. Nothing caches this, so revocation is immediate (promise 5).
CREATE FUNCTION caller()
 RETURNS caller
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  me caller;
  presented bytea := sha256(convert_to(nullif(current_setting('cairn.proof', true), ''), 'UTF8'));
BEGIN
  SELECT c.id, p.id, p.org_id, p.name, p.kind, CASE WHEN c.held_to IS NULL THEN p.home_id END,
         c.channel, c.client, c.signed_in_by, c.read_only, c.held_to, c.coordinator
  INTO me
  FROM credentials c, LATERAL (SELECT * FROM principals WHERE id = c.principal_id OFFSET 0) p
  WHERE c.proof_hash = presented AND c.revoked_at IS NULL AND c.expires_at > statement_timestamp()
    AND p.disabled_at IS NULL AND (c.channel = 'token' OR p.kind = 'user');
  RETURN me;
END $$;
GRANT EXECUTE ON FUNCTION caller TO cairn_identity, cairn_memory, cairn_search;

-- One scope's row of access(), at a cost that does not grow with the caller's grants.
CREATE FUNCTION role_of(me caller, scope scopes)
 RETURNS grant_role
 LANGUAGE plpgsql
 STABLE
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE held grant_role;
BEGIN
  IF scope.owner_id IS NOT NULL THEN
    held := CASE WHEN scope.id = me.home_id THEN 'writer' END;
  ELSE
    SELECT max(role) INTO held FROM grants
    WHERE principal_id = me.principal_id AND scope_id = ANY (scope.lineage)
      AND (cascades OR scope_id = scope.id) AND expires_at > statement_timestamp();
    IF held IS NULL AND EXISTS (
      SELECT FROM grants g JOIN scopes s ON s.id = g.scope_id
      WHERE g.principal_id = me.principal_id AND scope.id = ANY (s.lineage)
        AND g.expires_at > statement_timestamp()
    ) THEN
      held := 'reader';
    END IF;
  END IF;
  IF held IS NULL THEN
    RETURN NULL;
  ELSIF me.held_to IS NOT NULL AND me.held_to <> ALL (scope.lineage) THEN
    RETURN (SELECT 'reader' FROM scopes WHERE id = me.held_to AND scope.id = ANY (lineage));
  END IF;
  RETURN CASE WHEN me.read_only THEN 'reader' ELSE held END;
END $$;

CREATE FUNCTION role_in(scope_id bigint)
 RETURNS grant_role
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN (SELECT role_of(caller(), s) FROM scopes s WHERE s.id = scope_id);
END $$;
GRANT EXECUTE ON FUNCTION role_in TO cairn_identity, cairn_memory, cairn_search;

-- Every scope that the caller reads, with their role. Knowledge flows down (promise 3).
CREATE FUNCTION access()
 RETURNS TABLE(scope_id bigint, role grant_role)
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER ROWS 20
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  me caller := caller();
  hold_lineage bigint[] := (SELECT lineage FROM scopes WHERE id = me.held_to);
BEGIN
  RETURN QUERY
  WITH mine AS (
    SELECT s.id, s.path, s.lineage, g.role, g.cascades
    FROM grants g, LATERAL (SELECT * FROM scopes WHERE id = g.scope_id OFFSET 0) s
    WHERE g.principal_id = me.principal_id AND g.expires_at > statement_timestamp()
  ), reached (id, role, is_inside_hold) AS (
    SELECT m.id, m.role, me.held_to = ANY (m.lineage) FROM mine m
    UNION ALL
    SELECT below.id, m.role, me.held_to = ANY (below.lineage)
    FROM mine m, LATERAL (
      SELECT id, lineage FROM scopes
      WHERE owner_id IS NULL AND path > m.path || '/' AND path < m.path || '0' OFFSET 0
    ) below
    WHERE m.cascades
    UNION ALL
    SELECT above.id, 'reader', me.held_to = ANY (m.lineage[:above.depth])
    FROM mine m, unnest(m.lineage) WITH ORDINALITY above (id, depth)
    UNION ALL
    SELECT me.home_id, 'writer', false WHERE me.kind = 'user' AND me.home_id IS NOT NULL
  )
  SELECT r.id, max(CASE WHEN me.read_only OR (me.held_to IS NOT NULL AND NOT r.is_inside_hold)
                        THEN 'reader' ELSE r.role END)
  FROM reached r
  WHERE me.held_to IS NULL OR r.is_inside_hold OR r.id = ANY (hold_lineage)
  GROUP BY r.id;
END $$;
GRANT EXECUTE ON FUNCTION access TO cairn_identity, cairn_memory, cairn_search;

-- A search asks this about ten times, so the commonest case skips the roles that `access` works out.
-- The access table's test holds the two to the same answer.
-- Last defined in 0042_reach.
CREATE FUNCTION readable_scopes()
 RETURNS bigint[]
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  within_id bigint := nullif(current_setting('cairn.within', true), '');
  me caller := caller();
  within scopes;
  personal bigint[] := CASE WHEN me.kind = 'user' AND me.home_id IS NOT NULL THEN ARRAY[me.home_id] ELSE '{}' END;
BEGIN
  IF within_id IS NOT NULL THEN
    SELECT * INTO within FROM scopes WHERE id = within_id;
    IF role_of(me, within) IS NULL THEN
      RETURN '{}';
    ELSIF me.home_id IS NULL OR me.home_id = ANY (within.lineage) THEN
      RETURN within.lineage;
    END IF;
    RETURN within.lineage || me.home_id;
  ELSIF me.held_to IS NOT NULL THEN
    RETURN ARRAY(SELECT scope_id FROM access());
  END IF;
  RETURN personal || ARRAY(
    SELECT DISTINCT unnest(s.lineage || CASE WHEN g.cascades THEN ARRAY(
      SELECT id FROM scopes WHERE owner_id IS NULL AND path > s.path || '/' AND path < s.path || '0'
    ) END)
    FROM grants g, LATERAL (SELECT lineage, path FROM scopes WHERE id = g.scope_id OFFSET 0) s
    WHERE g.principal_id = me.principal_id AND g.expires_at > statement_timestamp()
  );
END $$;
GRANT EXECUTE ON FUNCTION readable_scopes TO cairn_identity, cairn_memory, cairn_search;

-- Agents propose, people approve (promise 1).
CREATE FUNCTION decides_in(scope_id bigint)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN coalesce((caller()).channel = 'browser' AND role_in(scope_id) = 'maintainer', false);
END $$;
GRANT EXECUTE ON FUNCTION decides_in TO cairn_identity, cairn_memory, cairn_search;

CREATE FUNCTION deciding_scopes()
 RETURNS bigint[]
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  IF (caller()).channel = 'browser' THEN
    RETURN ARRAY(SELECT scope_id FROM access() WHERE role = 'maintainer');
  END IF;
  RETURN '{}';
END $$;
GRANT EXECUTE ON FUNCTION deciding_scopes TO cairn_identity, cairn_memory, cairn_search;

-- The organization whose shared scopes and grants the caller manages as its admin, if any.
CREATE FUNCTION administered_org()
 RETURNS bigint
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE me caller := caller();
BEGIN
  RETURN (
    SELECT scope_id FROM grants
    WHERE principal_id = me.principal_id AND scope_id = me.org_id AND role = 'maintainer'
      AND expires_at > statement_timestamp() AND NOT me.read_only LIMIT 1
  );
END $$;
GRANT EXECUTE ON FUNCTION administered_org TO cairn_identity, cairn_memory, cairn_search;

-- Hidden and missing answer alike.
CREATE FUNCTION scope_named(wanted text)
 RETURNS bigint
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  me caller := caller();
  scope scopes;
BEGIN
  IF wanted = 'personal' THEN
    SELECT * INTO scope FROM scopes WHERE id = me.home_id;
  ELSE
    SELECT * INTO scope FROM scopes WHERE path = wanted AND owner_id IS NULL;
  END IF;
  IF role_of(me, scope) IS NULL THEN
    RAISE SQLSTATE 'CA001' USING MESSAGE = 'no such scope', DETAIL = wanted;
  END IF;
  RETURN scope.id;
END $$;
GRANT EXECUTE ON FUNCTION scope_named TO cairn_identity, cairn_memory, cairn_search;

-- Opens every transaction. All settings are transaction-local, so none leaks through a pooler.
-- Plans are generic and index-only by choice: statistics lag behind an import, and span all tenants.
CREATE FUNCTION enter(proof text, within text DEFAULT NULL::text)
 RETURNS void
 LANGUAGE plpgsql
AS $$
BEGIN
  PERFORM set_config('search_path', 'cairn, public, pg_temp', true),
          set_config('cairn.proof', coalesce(proof, ''), true), set_config('cairn.within', '', true),
          set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
          set_config('enable_seqscan', 'off', true), set_config('work_mem', '32MB', true);
  IF proof IS NOT NULL THEN
    IF (cairn.caller()).principal_id IS NULL THEN
      RAISE invalid_authorization_specification USING MESSAGE = 'no live credential';
    ELSIF within <> '' THEN
      PERFORM set_config('cairn.within', cairn.scope_named(within)::text, true);
    END IF;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION enter TO cairn_comparer, cairn_embedder, cairn_identity, cairn_memory, cairn_mirror,
    cairn_notifier, cairn_search;
