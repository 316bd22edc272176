-- Nobody but an admin gives what they do not hold, and a token lasts only while its maker holds its team.

-- Why the caller may not give this grant, or null. The identity service asks first, so that it can explain.
CREATE FUNCTION grant_refusal(person bigint, in_scope bigint, given grant_role, with_descendants boolean) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  scope scopes := (SELECT s FROM scopes s WHERE id = in_scope);
  givers bigint[] := array_remove(ARRAY[me.principal_id, me.capped_by], NULL);
  had grants := (SELECT g FROM grants g WHERE (principal_id, scope_id, origin) = (person, in_scope, 'direct'));
BEGIN
  IF (actor()).principal_id IS NULL THEN
    RETURN NULL;  -- the operator, or the provider's groups
  ELSIF scope.org_id = administered_org() AND (me.held_to IS NULL OR me.held_to = ANY (scope.lineage)) THEN
    RETURN NULL;
  ELSIF role_of(me, scope) IS DISTINCT FROM 'maintainer' THEN
    RETURN 'maintainer';
  ELSIF had.role >= given AND had.cascades >= with_descendants THEN
    RETURN NULL;  -- it adds nothing
  ELSIF with_descendants AND EXISTS (SELECT FROM unnest(givers) giver WHERE NOT maintains_below(giver, scope)) THEN
    RETURN 'cascade';
  -- A role from a group ends with the membership, which a direct grant to oneself would outlast.
  ELSIF person = ANY (givers) AND NOT EXISTS (
    SELECT FROM grants
    WHERE principal_id = person AND scope_id = ANY (scope.lineage) AND origin = 'direct' AND role = 'maintainer'
      AND (cascades OR (scope_id = in_scope AND NOT with_descendants))
  ) THEN
    RETURN 'direct';
  END IF;
  RETURN NULL;
END $$;
GRANT EXECUTE ON FUNCTION grant_refusal TO cairn_identity;

CREATE FUNCTION guard_grant() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require(grant_refusal(NEW.principal_id, NEW.scope_id, NEW.role, NEW.cascades) IS NULL,
                  'nobody but an admin gives what they do not hold');
  RETURN NEW;
END $$;
CREATE TRIGGER guard_giver BEFORE INSERT OR UPDATE ON grants FOR EACH ROW EXECUTE FUNCTION guard_grant();

CREATE FUNCTION stamp_maker() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.maker_id := (actor()).principal_id;
  PERFORM require(
    NEW.maker_id IS NULL OR NEW.maker_id = NEW.principal_id
      OR EXISTS (SELECT FROM managing_grants(NEW.maker_id, NEW.principal_id)),
    'a token is made for oneself, or for an agent of a team that one manages'
  );
  RETURN NEW;
END $$;
CREATE TRIGGER stamp_maker BEFORE INSERT ON credentials FOR EACH ROW
  WHEN (NEW.channel = 'token' AND NEW.connection_id IS NULL) EXECUTE FUNCTION stamp_maker();

-- caller() refuses these tokens anyway. Revoking them puts their end in the log, and keeps a later grant from reviving
-- them. It runs at commit, since a provider's sign-in takes one group's grant away before it gives the next.
CREATE FUNCTION end_tokens_of_maker() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE maker bigint := to_jsonb(OLD) ->> TG_ARGV[0];
BEGIN
  UPDATE credentials c SET revoked_at = now()
  WHERE maker_id = maker AND principal_id <> maker AND revoked_at IS NULL AND expires_at > now()
    AND NOT EXISTS (SELECT FROM managing_grants(maker, c.principal_id));
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER end_tokens AFTER UPDATE OF role, cascades OR DELETE ON grants DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW WHEN (OLD.role = 'maintainer') EXECUTE FUNCTION end_tokens_of_maker('principal_id');
CREATE CONSTRAINT TRIGGER end_tokens AFTER UPDATE OF disabled_at, paused_at ON principals DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW WHEN (coalesce(NEW.disabled_at, NEW.paused_at) IS NOT NULL) EXECUTE FUNCTION end_tokens_of_maker('id');
