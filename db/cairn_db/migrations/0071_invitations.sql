-- What was made through an invitation is suspended once its person has a way in of their own.
ALTER TABLE principals ADD has_own_way_in boolean NOT NULL DEFAULT false;
ALTER TABLE credentials ADD by_invitation boolean NOT NULL DEFAULT false;
ALTER TABLE connections ADD by_invitation boolean NOT NULL DEFAULT false;
ALTER TABLE passkeys ADD by_invitation boolean NOT NULL DEFAULT false;
CREATE INDEX ON credentials ((coalesce(maker_id, principal_id))) WHERE by_invitation;

ALTER TABLE sign_in_links
  ADD by_invitation boolean NOT NULL DEFAULT false,
  ADD request_hash bytea UNIQUE,  -- tells an invitation's form that is sent twice
  ADD by_mail boolean NOT NULL DEFAULT false,
  ADD mail_due_at timestamptz,  -- null once the mail server has it
  ADD mail_failure text NOT NULL DEFAULT '';
CREATE INDEX ON sign_in_links (mail_due_at) WHERE mail_due_at IS NOT NULL;

-- The audit log tells when each invited person first got in another way: through the provider, with the operator's
-- token, or by a link within the hour that the operator's links last. What they had before came from the invitation.
WITH operators_links AS MATERIALIZED (
  SELECT org_id, target, at FROM audit WHERE action = 'link.issued' AND via = 'system'
), ways_in AS (
  SELECT org_id, target, at, details ->> 'credential' AS credential, CASE
    WHEN action = 'token.issued' THEN via = 'system'
    WHEN details ->> 'by' = 'link' THEN EXISTS (
      SELECT FROM operators_links l
      WHERE (l.org_id, l.target) = (a.org_id, a.target) AND l.at BETWEEN a.at - interval '1 hour' AND a.at
    )
    ELSE details ->> 'by' = 'oidc'
  END AS is_own, details ->> 'by' = 'link' AS is_link
  FROM audit a WHERE action IN ('token.issued', 'browser.issued')
), invited AS MATERIALIZED (
  SELECT p.id,
         coalesce(min(w.at) FILTER (WHERE w.is_own), CASE
           WHEN p.id IN (SELECT principal_id FROM provider_accounts) THEN '-infinity'::timestamptz ELSE 'infinity'
         END) AS own_since,
         array_agg(w.credential) FILTER (WHERE w.is_own) AS own,
         array_agg(w.credential) FILTER (WHERE w.is_link AND NOT w.is_own) AS invited_sign_ins
  FROM principals p LEFT JOIN ways_in w ON (w.org_id, w.target) = (p.org_id, p.name)
  WHERE p.was_invited GROUP BY p.id
), marked_credentials AS (
  UPDATE credentials c SET by_invitation = true FROM invited i
  WHERE i.id = coalesce(c.maker_id, c.principal_id) AND c.id::text <> ALL (coalesce(i.own, '{}'))
    AND (c.maker_id IS NULL OR c.maker_id = c.principal_id OR i.own_since = 'infinity')  -- a team's CI keeps running
    AND (coalesce((SELECT created_at FROM connections WHERE id = c.connection_id), c.created_at) < i.own_since
         OR c.id::text = ANY (i.invited_sign_ins))
), marked_connections AS (
  UPDATE connections c SET by_invitation = true FROM invited i WHERE i.id = c.principal_id AND c.created_at < i.own_since
), marked_passkeys AS (
  UPDATE passkeys k SET by_invitation = true FROM invited i WHERE i.id = k.principal_id AND k.created_at < i.own_since
), marked_links AS (
  UPDATE sign_in_links l SET by_invitation = true FROM principals p
  WHERE p.id = l.principal_id AND p.was_invited AND NOT EXISTS (
    SELECT FROM operators_links o
    WHERE (o.org_id, o.target) = (p.org_id, p.name) AND o.at BETWEEN l.expires_at - interval '61 minutes' AND l.expires_at
  )
)
UPDATE principals p SET has_own_way_in = true
WHERE kind = 'user' AND CASE
  WHEN was_invited THEN id IN (SELECT id FROM invited WHERE own_since < 'infinity') ELSE has_signed_in OR has_had_token
END;

DELETE FROM sign_in_links l USING principals p WHERE p.id = l.principal_id AND l.by_invitation AND p.has_own_way_in;
