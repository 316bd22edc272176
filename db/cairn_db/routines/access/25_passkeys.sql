-- Passkeys, and the guard that makes a decision need one (promise 1).
--
-- Triggers note each act that needs a passkey. At commit, the transaction must hold a warrant for exactly those acts,
-- which identity stores only after it has verified a signature over their digest. No service has a say in this.

CREATE FUNCTION is_in_force(k passkeys) RETURNS boolean LANGUAGE sql STABLE
RETURN k.is_confirmed AND NOT is_suspended(k.by_invitation, k.principal_id);
GRANT EXECUTE ON FUNCTION is_in_force TO cairn_identity;

-- Whether the person who acts must sign: they have a passkey, or their organization's rule asks it of everyone.
CREATE FUNCTION requires_passkeys(org bigint) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN EXISTS (SELECT FROM passkey_rules WHERE org_id = org)
      OR EXISTS (SELECT FROM passkeys k WHERE principal_id = (SELECT principal_id FROM actor()) AND is_in_force(k));
END $$;

CREATE FUNCTION demand_warrant(act jsonb, memory_id uuid DEFAULT NULL, revision int DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF (actor()).principal_id IS NULL AND pg_has_role(session_user, 'cairn_owner', 'MEMBER') THEN
    RETURN;  -- the operator
  END IF;
  INSERT INTO unwarranted_acts VALUES (act, memory_id, revision);
END $$;

-- An act names its revision's text too, since the same transaction may have written it. A memory that the
-- transaction made gets another id at the next attempt, so its scope stands for it.
CREATE FUNCTION spend_warrant() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller;
  acts jsonb;
BEGIN
  WITH taken AS (DELETE FROM unwarranted_acts RETURNING *)
  SELECT jsonb_agg(DISTINCT t.act || jsonb_strip_nulls(jsonb_build_object(
    'memory_id', CASE WHEN m.created_at < now() THEN m.id END, 'new_in', CASE WHEN m.created_at >= now() THEN m.scope END,
    'revision', t.revision, 'covers', (
      SELECT digest_of(to_jsonb(r) - '{memory_id,created_at,request_key,terms,term_counts,length,analyzer}'::text[])
      FROM revisions r WHERE (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, t.revision)
    )
  ))) INTO acts FROM taken t LEFT JOIN memories m ON m.id = t.memory_id;
  IF acts IS NULL THEN
    RETURN NULL;  -- the first row's turn took them all
  END IF;
  me := actor();
  DELETE FROM warrants
  WHERE credential_id = me.credential_id AND digest = digest_of(acts) AND expires_at > clock_timestamp();
  IF NOT FOUND THEN
    RAISE SQLSTATE 'CAPK1' USING MESSAGE = 'this needs a passkey', DETAIL = jsonb_build_object(
      'digest', digest_of(acts), 'count', jsonb_array_length(acts),
      'acts', (SELECT jsonb_agg(act - 'covers') FROM (SELECT jsonb_array_elements(acts) LIMIT 10) first (act))
    );
  END IF;
  PERFORM record_audit(me, me.org_id, 'passkey.signed', me.name, jsonb_build_object('acts', jsonb_array_length(acts)));
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER spend AFTER INSERT ON unwarranted_acts
  DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION spend_warrant();

-- Approved text. These watch the memory's row, so they hold however a review, a batch or a definer gets there.

CREATE FUNCTION guard_approved_text() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  is_approval boolean := NEW.approved_revision IS NOT NULL AND NEW.approved_revision IS DISTINCT FROM OLD.approved_revision;
  act text;
BEGIN
  -- An approval that names a passkey needs one, even if the rule was turned off a moment ago.
  -- So does a change with nobody behind it, or a service could hide who acts by clearing the proof.
  IF requires_passkeys((SELECT org_id FROM scopes WHERE id = NEW.scope_id)) OR (actor()).principal_id IS NULL
     OR (is_approval AND split_part(NEW.approvals -> NEW.approved_revision::text ->> 'approved_via', ',', 1) = 'passkey') THEN
    FOREACH act IN ARRAY array_remove(ARRAY[
      CASE WHEN is_approval THEN 'approve' WHEN NEW.approved_revision IS NULL THEN 'withdraw' END,
      CASE WHEN NEW.status <> OLD.status THEN NEW.status
           WHEN NEW.is_pinned > OLD.is_pinned THEN 'pin'
           WHEN NEW.is_pinned < OLD.is_pinned AND NEW.approved_revision IS NOT NULL THEN 'unpin' END
    ], NULL) LOOP
      PERFORM demand_warrant(jsonb_build_object('act', act), NEW.id, coalesce(NEW.approved_revision, OLD.approved_revision));
    END LOOP;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER guard_copy AFTER INSERT ON memories FOR EACH ROW
  WHEN (NEW.approved_revision IS NOT NULL) EXECUTE FUNCTION guard_approved_text();
CREATE TRIGGER guard_change AFTER UPDATE ON memories FOR EACH ROW
  WHEN (NEW.approved_revision IS DISTINCT FROM OLD.approved_revision
        OR (NEW.approved_revision IS NOT NULL AND (NEW.status, NEW.is_pinned) <> (OLD.status, OLD.is_pinned)))
  EXECUTE FUNCTION guard_approved_text();

-- The ways round: a scope's end or its words in briefs, another maintainer, another account.
-- A change with no caller is the operator's, or comes from the sign-in provider.

CREATE FUNCTION guard_scope() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE changed scopes := coalesce(NEW, OLD);
BEGIN
  IF requires_passkeys((actor()).org_id) THEN
    PERFORM demand_warrant(jsonb_build_object(
      'act', CASE TG_OP WHEN 'DELETE' THEN 'delete_scope' ELSE 'describe_scope' END, 'scope', changed.path,
      'covers', digest_of(to_jsonb(changed.description))
    ));
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER guard_deletion AFTER DELETE ON scopes FOR EACH ROW
  WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION guard_scope();
CREATE TRIGGER guard_new_description AFTER INSERT ON scopes FOR EACH ROW
  WHEN (NEW.owner_id IS NULL AND NEW.description_confirmed AND NEW.description <> '') EXECUTE FUNCTION guard_scope();
CREATE TRIGGER guard_description AFTER UPDATE OF description, description_confirmed ON scopes FOR EACH ROW
  EXECUTE FUNCTION guard_scope();

CREATE FUNCTION guard_maintainer() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM demand_warrant(jsonb_build_object(
    'act', 'make_maintainer', 'name', p.name, 'scope', s.path, 'cascades', NEW.cascades
  )) FROM principals p, scopes s
  WHERE p.id = NEW.principal_id AND s.id = NEW.scope_id AND requires_passkeys((actor()).org_id);
  RETURN NULL;
END $$;
CREATE TRIGGER guard AFTER INSERT OR UPDATE OF role, cascades ON grants FOR EACH ROW
  WHEN (NEW.role = 'maintainer') EXECUTE FUNCTION guard_maintainer();

CREATE FUNCTION guard_invitation() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM demand_warrant(jsonb_build_object('act', 'invite', 'name', name, 'covers', email))
  FROM principals WHERE id = NEW.principal_id AND requires_passkeys((actor()).org_id);
  RETURN NULL;
END $$;
CREATE TRIGGER guard AFTER INSERT ON sign_in_links FOR EACH ROW EXECUTE FUNCTION guard_invitation();

-- Passkeys themselves. Whoever has one signs for any change to theirs, rule or no rule, or a hijacked browser could
-- plant its own before the rule is turned on. A first one has nothing to sign with, so under the rule it must wait.

CREATE FUNCTION guard_passkey() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := actor();
  changed passkeys := coalesce(NEW, OLD);
  holder principals := (SELECT p FROM principals p WHERE id = changed.principal_id);
  has_another boolean := EXISTS (
    SELECT FROM passkeys k WHERE principal_id = holder.id AND is_in_force(k) AND id <> changed.id
  );
  act text := CASE WHEN TG_OP = 'INSERT' THEN 'added' WHEN TG_OP = 'DELETE' THEN 'removed'
                   WHEN NEW.is_confirmed = OLD.is_confirmed THEN 'claimed'  -- it was made through their invitation
                   WHEN NEW.is_confirmed THEN 'confirmed' ELSE 'suspended' END;
  is_own boolean := me.principal_id = holder.id;
BEGIN
  IF TG_OP = 'INSERT' THEN
    NEW.is_confirmed := has_another OR NOT EXISTS (SELECT FROM passkey_rules WHERE org_id = holder.org_id);
  END IF;
  IF me.principal_id IS NOT NULL
     AND (has_another OR NOT is_own OR act IN ('confirmed', 'suspended') OR (act = 'removed' AND is_in_force(OLD))) THEN
    PERFORM demand_warrant(jsonb_build_object(
      'act', 'passkey_' || act, 'name', holder.name, 'passkey', changed.name, 'covers', encode(sha256(changed.public_key), 'hex')
    ));
  END IF;
  PERFORM record_audit(me, holder.org_id, 'passkey.' || act, holder.name, jsonb_build_object('passkey', changed.id));
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OF is_confirmed, by_invitation OR DELETE ON passkeys
  FOR EACH ROW EXECUTE FUNCTION guard_passkey();

-- Turning the rule on confirms the passkeys that there are, so its signature covers them.
CREATE FUNCTION guard_passkey_rule() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  org bigint := coalesce(NEW.org_id, OLD.org_id);
  act text := CASE TG_OP WHEN 'INSERT' THEN 'required' ELSE 'not_required' END;
BEGIN
  PERFORM demand_warrant(jsonb_build_object(
    'act', 'passkey_' || act, 'passkeys', count(*), 'covers', digest_of(jsonb_agg(k.id ORDER BY k.id))
  )) FROM passkeys k JOIN principals p ON p.id = k.principal_id
  WHERE p.org_id = org AND p.disabled_at IS NULL AND is_in_force(k);
  PERFORM record_audit(actor(), id, 'passkey.' || act, path) FROM scopes WHERE id = org;
  RETURN NULL;
END $$;
CREATE TRIGGER guard AFTER INSERT OR DELETE ON passkey_rules FOR EACH ROW EXECUTE FUNCTION guard_passkey_rule();

-- Access

GRANT SELECT, DELETE, INSERT (principal_id, key_id, public_key, sign_count, name),
  UPDATE (sign_count, last_used_at, is_confirmed) ON passkeys TO cairn_identity;
GRANT SELECT, INSERT, DELETE ON passkey_rules, passkey_challenges, warrants TO cairn_identity;
GRANT UPDATE (expires_at) ON warrants, passkey_challenges TO cairn_identity;  -- FOR UPDATE needs some column
CREATE POLICY identity ON passkeys TO cairn_identity USING (true);
CREATE POLICY identity ON passkey_rules TO cairn_identity USING (true);
CREATE POLICY identity ON passkey_challenges TO cairn_identity USING (true);
CREATE POLICY identity ON warrants TO cairn_identity USING (true);
