-- Invitations. The admin who invites someone sees the link, or chooses where it is mailed, and so could use it.
-- All that is made through it is therefore marked, and is suspended once the person gets in another way.

CREATE FUNCTION inherit_invitation() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.by_invitation := NEW.by_invitation
    OR EXISTS (SELECT FROM credentials WHERE id = (SELECT credential_id FROM actor()) AND by_invitation);
  RETURN NEW;
END $$;
CREATE TRIGGER by_invitation BEFORE INSERT ON credentials FOR EACH ROW EXECUTE FUNCTION inherit_invitation();
CREATE TRIGGER by_invitation BEFORE INSERT ON connections FOR EACH ROW EXECUTE FUNCTION inherit_invitation();
CREATE TRIGGER by_invitation BEFORE INSERT ON passkeys FOR EACH ROW EXECUTE FUNCTION inherit_invitation();

-- What waits for a person to say whether it is theirs. `agent` names the holder of a token that they made for one.
CREATE FUNCTION suspended_of(person bigint)
RETURNS TABLE (id uuid, kind text, name text, agent text, created_at timestamptz, last_used_at timestamptz)
LANGUAGE sql STABLE AS $$
  SELECT * FROM (
    SELECT c.id, c.channel, c.client, (SELECT p.name FROM principals p WHERE p.id = c.principal_id AND p.id <> person),
           c.created_at, c.last_used_at
    FROM credentials c
    WHERE c.by_invitation AND coalesce(c.maker_id, c.principal_id) = person AND c.connection_id IS NULL
      AND c.revoked_at IS NULL AND c.expires_at > now()
    UNION ALL
    SELECT c.id, 'oauth', c.client, NULL, c.created_at, c.last_used_at FROM connections c
    WHERE c.by_invitation AND c.principal_id = person AND c.expires_at > now()
    UNION ALL
    SELECT k.id, 'passkey', k.name, NULL, k.created_at, k.last_used_at FROM passkeys k
    WHERE k.by_invitation AND k.principal_id = person
    UNION ALL
    SELECT n.id, 'note', n.title, NULL, n.created_at, NULL FROM suspended_notes_of(person) n
  ) marked WHERE is_suspended(true, person)
$$;
GRANT EXECUTE ON FUNCTION suspended_of TO cairn_identity;

-- Any credential that no invitation led to is another way in: the provider's, or the operator's link or token.
CREATE FUNCTION note_own_way_in() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE person principals;
BEGIN
  UPDATE principals SET has_own_way_in = true WHERE id = NEW.principal_id AND kind = 'user' AND NOT has_own_way_in
  RETURNING * INTO person;
  IF person.was_invited THEN
    DELETE FROM sign_in_links WHERE principal_id = person.id AND by_invitation;
    PERFORM record_audit(actor(), person.org_id, 'invitation.ended', person.name, jsonb_build_object('suspended', count(*)))
    FROM suspended_of(person.id);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER own_way_in AFTER INSERT ON credentials FOR EACH ROW
  WHEN (NOT NEW.by_invitation) EXECUTE FUNCTION note_own_way_in();

-- The person's answer about one suspended thing. Returns whether it was waiting for them. A browser that is live while
-- anything is suspended did not come from the invitation.
CREATE FUNCTION settle_suspended(settled uuid, is_theirs boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  its_kind text := (SELECT kind FROM suspended_of(me.principal_id) WHERE id = settled AND me.channel = 'browser');
  answer text := CASE WHEN is_theirs THEN 'invitation.confirmed' ELSE 'invitation.disowned' END;
BEGIN
  IF its_kind IS NULL THEN
    RETURN EXISTS (  -- the same answer, sent twice
      SELECT FROM audit WHERE org_id = me.org_id AND action = answer AND target = me.name AND me.channel = 'browser'
        AND details ->> 'credential' = settled::text
    );
  ELSIF its_kind = 'note' THEN
    PERFORM settle_suspended_note(settled, is_theirs);
  ELSIF is_theirs THEN
    UPDATE connections SET by_invitation = false WHERE id = settled;
    UPDATE credentials SET by_invitation = false WHERE id = settled OR connection_id = settled;
    UPDATE passkeys SET by_invitation = false WHERE id = settled;
  ELSE
    DELETE FROM connections WHERE id = settled;
    UPDATE credentials SET revoked_at = now() WHERE id = settled;
    DELETE FROM passkeys WHERE id = settled;
  END IF;
  PERFORM record_audit(me, me.org_id, answer, me.name, jsonb_build_object('credential', settled, 'kind', its_kind));
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION settle_suspended TO cairn_identity;

-- By mail. The notifier makes the link's secret as it sends it, so that only its hash is ever stored.

CREATE FUNCTION mails_invitations() RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT
RETURN (SELECT has_mail FROM notifying);
GRANT EXECUTE ON FUNCTION mails_invitations TO cairn_identity;

CREATE FUNCTION queue_invitation() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.request_hash := NEW.secret_hash;
  IF mails_invitations() THEN
    NEW.by_mail := true;
    NEW.mail_due_at := now();
    NEW.secret_hash := uuid_send(gen_random_uuid());  -- the hash of no secret, so the admin's opens nothing
  END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER queue BEFORE INSERT ON sign_in_links FOR EACH ROW
  WHEN (NEW.by_invitation) EXECUTE FUNCTION queue_invitation();

-- Gives the next invitation that is due this secret, and holds other replicas off it until `retry` has passed.
CREATE FUNCTION take_invitation(new_hash bytea, retry interval)
RETURNS TABLE (email text, name text, org text, expires_at timestamptz)
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  UPDATE sign_in_links l SET secret_hash = new_hash, mail_due_at = now() + retry
  FROM principals p JOIN scopes org ON org.id = p.org_id
  WHERE p.id = l.principal_id AND l.secret_hash = (
    SELECT due.secret_hash FROM sign_in_links due WHERE due.mail_due_at <= now() AND due.expires_at > now()
    ORDER BY due.mail_due_at LIMIT 1 FOR UPDATE SKIP LOCKED
  )
  RETURNING p.email, p.name, org.path::text, l.expires_at
$$;

-- An empty failure says that the mail server has it.
CREATE FUNCTION record_invitation_mail(sent_hash bytea, failure text, least_wait interval) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE person bigint;
BEGIN
  UPDATE sign_in_links
  SET mail_failure = failure, mail_due_at = CASE WHEN failure <> '' THEN greatest(mail_due_at, now() + least_wait) END
  WHERE secret_hash = sent_hash AND mail_due_at IS NOT NULL RETURNING principal_id INTO person;
  PERFORM record_audit(NULL, org_id, 'invitation.mailed', name, jsonb_build_object('to', email))
  FROM principals WHERE id = person AND failure = '';
END $$;
GRANT EXECUTE ON FUNCTION take_invitation, record_invitation_mail TO cairn_notifier;
