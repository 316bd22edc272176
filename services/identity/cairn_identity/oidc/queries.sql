-- name: linked_user
SELECT p.id, p.disabled_at IS NOT NULL AS is_disabled
FROM provider_accounts a JOIN principals p ON p.id = a.principal_id
WHERE (a.org_id, a.issuer, a.subject) = (%(org_id)s, %(issuer)s, %(subject)s);

-- name: users_with_email
SELECT p.id, p.disabled_at IS NOT NULL AS is_disabled,
       EXISTS (SELECT FROM provider_accounts WHERE principal_id = p.id AND issuer = %(issuer)s) AS is_linked
FROM principals p WHERE p.org_id = %(org_id)s AND p.kind = 'user' AND p.email = %(email)s AND p.email <> '';

-- name: is_name_taken
SELECT EXISTS (SELECT FROM principals WHERE org_id = %(org_id)s AND name = %(name)s);

-- name: vouch
INSERT INTO provider_accounts (org_id, issuer, subject, principal_id, vouched_until)
VALUES (%(org_id)s, %(issuer)s, %(subject)s, %(principal_id)s, now() + %(lifetime)s)
ON CONFLICT (org_id, issuer, subject) DO UPDATE SET vouched_until = excluded.vouched_until;

-- name: keep_refresh_token
UPDATE provider_accounts SET sealed_refresh_token = %(sealed)s, asked_at = now(), is_answer_lost = false
WHERE principal_id = %(id)s AND issuer = %(issuer)s;

-- name: take_due_account
-- Holds other replicas off for a minute, since a provider that replaces its tokens takes a second use for a theft.
-- The answer counts as lost until it is recorded, which covers a replica that stops in between.
UPDATE provider_accounts a SET asked_at = now() + interval '1 minute', is_answer_lost = true
FROM (
  SELECT a.* FROM provider_accounts a JOIN principals p ON p.id = a.principal_id
  WHERE a.org_id = %(org_id)s AND issuer = %(issuer)s AND sealed_refresh_token IS NOT NULL
    AND asked_at < now() - %(every)s AND p.disabled_at IS NULL
  ORDER BY asked_at LIMIT 1 FOR UPDATE OF a SKIP LOCKED
) due
WHERE (a.principal_id, a.issuer) = (due.principal_id, due.issuer)
RETURNING due.principal_id, due.issuer, due.subject, due.sealed_refresh_token, due.is_answer_lost;

-- name: record_answer
-- Changes nothing where a sign-in has brought a newer token meanwhile.
UPDATE provider_accounts SET sealed_refresh_token = %(sealed)s, asked_at = now(), is_answer_lost = %(is_lost)s
WHERE principal_id = %(id)s AND issuer = %(issuer)s AND sealed_refresh_token = %(asked_with)s RETURNING true;

-- name: silent_users
-- An account at an earlier provider counts too, or leaving before the change would go unnoticed.
SELECT p.id FROM provider_accounts a JOIN principals p ON p.id = a.principal_id
WHERE a.org_id = %(org_id)s AND p.disabled_at IS NULL AND p.paused_at IS NULL
GROUP BY p.id
HAVING max(heard_at) < now() - %(silence)s AND NOT bool_or(issuer = %(issuer)s AND sealed_refresh_token IS NOT NULL);

-- name: replace_mapped_grants
-- Returns the scopes that do not exist.
WITH wanted AS (
  SELECT w.*, (SELECT id FROM scopes WHERE path = w.scope COLLATE "C" AND owner_id IS NULL) AS scope_id
  FROM jsonb_to_recordset(%(grants)s::text::jsonb) w (origin text, scope text, role grant_role, cascades boolean)
), removed AS (
  DELETE FROM grants WHERE principal_id = %(id)s AND origin <> 'direct'
    AND NOT EXISTS (SELECT FROM wanted WHERE (scope_id, origin) = (grants.scope_id, grants.origin))
), given AS (
  INSERT INTO grants AS g (principal_id, scope_id, origin, role, cascades, expires_at)
  SELECT %(id)s, scope_id, origin, role, cascades, now() FROM wanted WHERE scope_id IS NOT NULL
  ON CONFLICT (principal_id, scope_id, origin) DO UPDATE SET role = excluded.role, cascades = excluded.cascades
  WHERE (g.role, g.cascades) <> (excluded.role, excluded.cascades)
)
SELECT scope FROM wanted WHERE scope_id IS NULL;

-- name: renew_mapped_grants
UPDATE grants SET expires_at = now() + %(lifetime)s WHERE principal_id = %(id)s AND origin <> 'direct';
