-- Who is asking, and what they may read and decide. These are PL/pgSQL because it keeps its plans, and a SQL
-- definer does not.

-- The grants by which a person manages an agent's team, as its maintainer or as an admin.
CREATE FUNCTION managing_grants(person bigint, agent bigint) RETURNS SETOF grants LANGUAGE sql STABLE AS $$
  SELECT g.*
  FROM (SELECT s.* FROM principals a JOIN scopes s ON s.id = a.home_id WHERE a.id = agent OFFSET 0) team, LATERAL (
    SELECT * FROM grants WHERE principal_id = person AND scope_id = ANY (team.lineage) OFFSET 0
  ) g
  WHERE g.role = 'maintainer' AND (g.cascades OR g.scope_id IN (team.id, team.org_id))
    AND g.expires_at > statement_timestamp()
    AND EXISTS (SELECT FROM principals WHERE id = person AND disabled_at IS NULL AND paused_at IS NULL)
$$;

-- For what was made through a person's invitation.
CREATE FUNCTION is_suspended(by_invitation boolean, person bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN by_invitation AND (SELECT has_own_way_in FROM principals WHERE id = person);
GRANT EXECUTE ON FUNCTION managing_grants, is_suspended TO cairn_identity;

-- All null without a live credential. Nothing caches this, so revocation is immediate (promise 5).
-- Columns' defaults call it, so it is replaced and never dropped.
CREATE OR REPLACE FUNCTION caller() RETURNS caller
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller;
  maker_holds_all boolean;
  presented bytea := sha256(convert_to(nullif(current_setting('cairn.proof', true), ''), 'UTF8'));
BEGIN
  SELECT c.id, p.id, p.org_id, p.name, p.kind, CASE WHEN c.held_to IS NULL THEN p.home_id END,
         c.channel, c.client, c.signed_in_by, c.read_only, c.held_to, c.coordinator, nullif(c.maker_id, p.id)
  INTO me
  FROM credentials c, LATERAL (SELECT * FROM principals WHERE id = c.principal_id OFFSET 0) p
  WHERE c.proof_hash = presented AND c.revoked_at IS NULL AND c.expires_at > statement_timestamp()
    AND p.disabled_at IS NULL AND p.paused_at IS NULL AND (c.channel = 'token' OR p.kind = 'user')
    AND NOT (c.by_invitation AND p.has_own_way_in);
  IF me.capped_by IS NOT NULL THEN
    -- A group's grant can run out, which fires no trigger.
    SELECT bool_or(cascades AND scope_id = me.org_id) INTO maker_holds_all
    FROM managing_grants(me.capped_by, me.principal_id)
    WHERE NOT EXISTS (
      SELECT FROM credentials WHERE id = me.credential_id AND by_invitation AND is_suspended(true, maker_id)
    );
    IF maker_holds_all IS NULL THEN
      RETURN NULL;
    ELSIF maker_holds_all THEN
      me.capped_by := NULL;  -- which spares each call a walk over all of the organization's scopes
    END IF;
  END IF;
  RETURN me;
END $$;
GRANT EXECUTE ON FUNCTION caller TO cairn_identity, cairn_memory, cairn_search;

CREATE FUNCTION stamp(me caller) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN jsonb_build_object(
  'name', coalesce(me.name, '(operator)'), 'via', coalesce(me.channel, 'system'), 'client', coalesce(me.client, '')
);

CREATE FUNCTION holder_of(c credentials) RETURNS caller LANGUAGE sql STABLE
RETURN (
  SELECT (c.id, id, org_id, name, kind, home_id, c.channel, c.client, c.signed_in_by, c.read_only, c.held_to,
          c.coordinator, nullif(c.maker_id, id))::caller
  FROM principals WHERE id = c.principal_id
);

-- For the log alone. Unlike caller(), it still knows someone who has just signed out or disabled themselves.
CREATE FUNCTION actor() RETURNS caller LANGUAGE sql STABLE
RETURN (
  SELECT holder_of(c) FROM credentials c
  WHERE proof_hash = sha256(convert_to(nullif(current_setting('cairn.proof', true), ''), 'UTF8'))
);

-- One scope's row of access(), at a cost that does not grow with the caller's grants.
CREATE FUNCTION role_of(me caller, scope scopes) RETURNS grant_role
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
  held grant_role;
  cap grant_role;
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
  IF held IS NOT NULL AND me.capped_by IS NOT NULL THEN
    cap := standing_role(me.capped_by, scope);
    held := CASE WHEN cap IS NOT NULL THEN least(held, cap) END;
  END IF;
  IF held IS NULL THEN
    RETURN NULL;
  ELSIF me.held_to IS NOT NULL AND me.held_to <> ALL (scope.lineage) THEN
    RETURN (SELECT 'reader' FROM scopes WHERE id = me.held_to AND scope.id = ANY (lineage));
  END IF;
  RETURN CASE WHEN me.read_only THEN 'reader' ELSE held END;
END $$;

CREATE FUNCTION role_in(scope_id bigint) RETURNS grant_role
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (SELECT role_of(caller(), s) FROM scopes s WHERE s.id = scope_id);
END $$;
GRANT EXECUTE ON FUNCTION role_in TO cairn_identity, cairn_memory, cairn_search;

-- What a principal may do in a scope by their grants alone, with no credential at hand.
CREATE FUNCTION standing_role(person bigint, scope scopes) RETURNS grant_role
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE them caller;
BEGIN
  SELECT id, false INTO them.principal_id, them.read_only FROM principals
  WHERE id = person AND disabled_at IS NULL AND paused_at IS NULL;
  RETURN role_of(them, scope);
END $$;

-- Whether they maintain every scope below this one, later ones too.
CREATE FUNCTION maintains_below(person bigint, scope scopes) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
  SELECT FROM grants
  WHERE principal_id = person AND scope_id = ANY (scope.lineage) AND role = 'maintainer' AND cascades
    AND expires_at > statement_timestamp()
);

-- The makers of an agent's live tokens who hold less than this role, so that their tokens do not get it.
CREATE FUNCTION makers_short_of(agent bigint, in_scope bigint, wanted grant_role) RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT p.name FROM principals p, scopes s
  WHERE s.id = in_scope AND (standing_role(p.id, s) >= wanted) IS NOT TRUE AND p.id IN (
    SELECT maker_id FROM credentials WHERE principal_id = agent AND revoked_at IS NULL AND expires_at > now()
  )
$$;
GRANT EXECUTE ON FUNCTION makers_short_of TO cairn_identity;

-- Every scope that someone's own grants reach, with their role. Knowledge flows down (promise 3).
CREATE FUNCTION granted_access(me caller) RETURNS TABLE (scope_id bigint, role grant_role)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT ROWS 20 AS $$
DECLARE hold_lineage bigint[] := (SELECT lineage FROM scopes WHERE id = me.held_to);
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

-- Every scope that the caller reads, with their role. An agent's token reaches no further than its maker.
CREATE FUNCTION access() RETURNS TABLE (scope_id bigint, role grant_role)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT ROWS 20 AS $$
DECLARE
  me caller := caller();
  maker caller;
BEGIN
  IF me.capped_by IS NULL THEN
    RETURN QUERY SELECT * FROM granted_access(me);
  ELSE
    maker.principal_id := me.capped_by;
    RETURN QUERY
    SELECT a.scope_id, min(a.role) FROM (SELECT * FROM granted_access(me) UNION ALL SELECT * FROM granted_access(maker)) a
    GROUP BY a.scope_id HAVING count(*) = 2;
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION access TO cairn_identity, cairn_memory, cairn_search;

-- What policies filter by (promise 4). A service can set cairn.within freely: it only ever narrows.
-- A search asks this about ten times, so the commonest case skips the roles that `access` works out.
-- The access table's test holds the two to the same answer.
CREATE FUNCTION readable_scopes() RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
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
    ELSIF me.capped_by IS NOT NULL THEN  -- an admin makes a token for a team's agent, and need not read the team
      RETURN within.lineage || ARRAY(SELECT id FROM scopes s WHERE id = me.home_id AND role_of(me, s) IS NOT NULL);
    END IF;
    RETURN within.lineage || me.home_id;
  ELSIF me.held_to IS NOT NULL OR me.capped_by IS NOT NULL THEN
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
CREATE FUNCTION decides_in(scope_id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN coalesce((caller()).channel = 'browser' AND role_in(scope_id) = 'maintainer', false);
END $$;
GRANT EXECUTE ON FUNCTION decides_in TO cairn_identity, cairn_memory, cairn_search;

CREATE FUNCTION deciding_scopes() RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF (caller()).channel = 'browser' THEN
    RETURN ARRAY(SELECT scope_id FROM access() WHERE role = 'maintainer');
  END IF;
  RETURN '{}';
END $$;
GRANT EXECUTE ON FUNCTION deciding_scopes TO cairn_identity, cairn_memory, cairn_search;

-- The organization whose shared scopes and grants the caller manages as its admin, if any.
CREATE FUNCTION administered_org() RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  IF me.capped_by IS NOT NULL THEN
    IF (SELECT standing_role(me.capped_by, s) FROM scopes s WHERE id = me.org_id) IS DISTINCT FROM 'maintainer' THEN
      RETURN NULL;
    END IF;
  END IF;
  RETURN (
    SELECT scope_id FROM grants
    WHERE principal_id = me.principal_id AND scope_id = me.org_id AND role = 'maintainer'
      AND expires_at > statement_timestamp() AND NOT me.read_only LIMIT 1
  );
END $$;
GRANT EXECUTE ON FUNCTION administered_org TO cairn_identity, cairn_memory, cairn_search;

-- Hidden and missing answer alike.
CREATE FUNCTION scope_named(wanted text) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION covered_scopes(top bigint, with_descendants boolean) RETURNS SETOF scopes LANGUAGE sql STABLE AS $$
  SELECT * FROM scopes WHERE id = top AND owner_id IS NULL
  UNION ALL
  SELECT below.* FROM scopes s, LATERAL (
    SELECT * FROM scopes WHERE owner_id IS NULL AND path > s.path || '/' AND path < s.path || '0' OFFSET 0
  ) below WHERE s.id = top AND with_descendants
$$;

GRANT SELECT ON scopes TO cairn_memory, cairn_search;
CREATE POLICY read ON scopes FOR SELECT TO cairn_memory, cairn_search  -- promise 4
  USING (id IN (SELECT unnest(readable_scopes())));

-- Opening a transaction

-- The migration's, which names pgvector's schema: a managed server keeps it in one of its own.
CREATE FUNCTION own_search_path() RETURNS text LANGUAGE sql IMMUTABLE SET search_path FROM CURRENT
RETURN current_setting('search_path');

-- Acts as the holder of a proof. All settings are transaction-local, so none leaks through a pooler.
-- Plans are generic and index-only by choice: statistics lag behind an import, and span all tenants.
CREATE FUNCTION enter(proof text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('search_path', cairn.own_search_path(), true),
          set_config('cairn.proof', coalesce(proof, ''), true), set_config('cairn.within', '', true),
          set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
          set_config('enable_seqscan', 'off', true), set_config('work_mem', '32MB', true);
  IF proof IS NOT NULL THEN
    IF (cairn.caller()).principal_id IS NULL THEN
      RAISE invalid_authorization_specification USING MESSAGE = 'no live credential';
    END IF;
  END IF;
END $$;

-- Opens every transaction of a service, and refuses a service of another release. An upgrade locks schema_version
-- first, so a transaction runs wholly before the upgrade or is refused after it.
CREATE FUNCTION enter(proof text, within text, expected_schema text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM cairn.schema_version WHERE digest = expected_schema;
  IF NOT FOUND THEN
    RAISE SQLSTATE 'CAUP1' USING MESSAGE = 'the schema belongs to another release';
  END IF;
  PERFORM cairn.enter(proof);
  IF proof IS NOT NULL AND within <> '' THEN
    PERFORM set_config('cairn.within', cairn.scope_named(within)::text, true);
  END IF;
END $$;

-- How releases 1 and 2 open a transaction. They answer this error with `unavailable`, so their callers try again.
CREATE FUNCTION enter(proof text, within text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE cannot_connect_now USING MESSAGE = 'the schema belongs to another release';
END $$;
GRANT EXECUTE ON FUNCTION own_search_path, enter(text), enter(text, text), enter(text, text, text)
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror, cairn_comparer, cairn_notifier;

-- What a service reads as it starts. It names no tenant. Releases 1 and 2 would start on any later schema if they
-- could read the migrations' checksums, so that column is not granted.
GRANT SELECT (name, applied_at) ON migrations
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror, cairn_comparer, cairn_notifier;
GRANT SELECT ON schema_version
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror, cairn_comparer, cairn_notifier;
CREATE POLICY read ON schema_version FOR SELECT
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror, cairn_comparer, cairn_notifier
  USING (true);
