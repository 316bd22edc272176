-- name: caller
SELECT me.principal_id, (SELECT path FROM scopes WHERE id = me.org_id) AS org, me.name, me.kind, me.channel,
       me.read_only, me.coordinator, coalesce((SELECT path FROM scopes WHERE id = me.home_id), '') AS home,
       administered_org() IS NOT NULL AS is_admin
FROM caller() me WHERE me.principal_id IS NOT NULL

-- name: authenticate
SELECT *, EXISTS (
  SELECT FROM credentials
  WHERE id = (SELECT credential_id FROM caller()) AND coalesce(last_used_at < now() - interval '50 seconds', true)
) AS is_use_unrecorded
FROM ($caller) me;

-- name: prompts
SELECT EXISTS (SELECT FROM grants WHERE principal_id = %(id)s AND role = 'maintainer' AND expires_at > now())
       AND NOT EXISTS (SELECT FROM passkeys WHERE principal_id = %(id)s AND NOT is_suspended(by_invitation, principal_id))
         AS lacks_passkey,
       (SELECT count(*) FROM suspended_of(%(id)s)) AS suspended;

-- name: record_use
-- Waits for nobody: a row that is locked is being revoked, refreshed or recorded.
WITH used AS (
  UPDATE credentials SET last_used_at = now() WHERE id = (
    SELECT id FROM credentials WHERE id = (SELECT credential_id FROM caller()) FOR NO KEY UPDATE SKIP LOCKED
  ) RETURNING connection_id
)
UPDATE connections SET last_used_at = now()
WHERE id = (SELECT id FROM connections WHERE id = (SELECT connection_id FROM used) FOR NO KEY UPDATE SKIP LOCKED);

-- name: lock_org
-- Orders all management in an organization, so two admins cannot remove each other at once.
SELECT FROM pg_advisory_xact_lock(hashtextextended('cairn org ' || %(org)s, 0));

-- name: find_scope
SELECT s.id, s.org_id, s.path, role_in(s.id)::text AS role, coalesce(
  role_in(s.id) = 'maintainer'
  OR (s.org_id = administered_org() AND (me.held_to IS NULL OR me.held_to = ANY (s.lineage))), false
) AS is_managed
FROM scopes s, caller() me WHERE s.path = %(path)s AND s.owner_id IS NULL;

-- name: list_scopes
WITH me AS MATERIALIZED (SELECT *, administered_org() AS administered FROM caller()), reached AS (
  SELECT scope_id, role FROM access()
  UNION ALL
  SELECT s.id, NULL FROM me, scopes org, scopes s
  WHERE %(include_managed)s AND org.id = me.administered AND s.owner_id IS NULL AND s.org_id = org.id
    AND s.path >= org.path AND s.path < org.path || '0' AND (me.held_to IS NULL OR me.held_to = ANY (s.lineage))
)
SELECT s.path, s.description, coalesce(r.role::text, '') AS role,
       NOT s.description_confirmed AS description_unconfirmed, coalesce(s.id = me.home_id, false) AS is_home,
       coalesce(r.role = 'maintainer' OR (s.owner_id IS NULL AND s.org_id = me.administered
                AND (me.held_to IS NULL OR me.held_to = ANY (s.lineage))), false) AS is_managed
FROM me, (SELECT scope_id, max(role) AS role FROM reached GROUP BY scope_id) r,
     LATERAL (SELECT * FROM scopes WHERE id = r.scope_id OFFSET 0) s
ORDER BY s.owner_id IS NULL, string_to_array(s.path, '/');

-- name: list_all_scopes
SELECT path, description FROM scopes WHERE owner_id IS NULL ORDER BY string_to_array(path, '/');

-- name: create_scope
INSERT INTO scopes (parent_id, path, description, description_confirmed)
VALUES (%(parent_id)s, %(path)s, %(description)s, %(confirmed)s) RETURNING id;

-- name: describe_scope
UPDATE scopes SET description = %(description)s, description_confirmed = %(confirmed)s
WHERE id = %(id)s AND (description <> %(description)s OR (%(confirmed)s AND NOT description_confirmed));

-- name: delete_scope
SELECT FROM delete_scope(%(id)s);

-- name: holds_others_scopes
SELECT EXISTS (
  SELECT FROM scopes
  WHERE owner_id IS NULL AND path > %(path)s || '/' AND path < %(path)s || '0'
    AND id NOT IN (SELECT scope_id FROM access() WHERE role = 'maintainer')
);

-- name: is_new
p.kind = 'user' AND NOT (p.has_signed_in OR p.has_had_token)

-- name: find_principal
SELECT p.id, p.org_id, p.name, p.kind, p.disabled_at IS NOT NULL AS is_disabled, $is_new AS is_new, p.email,
       p.paused_at IS NOT NULL AS is_paused,
       coalesce((SELECT path FROM scopes WHERE id = p.home_id AND owner_id IS NULL), '') AS team
FROM scopes org JOIN principals p ON p.org_id = org.id
WHERE org.path = %(org)s AND org.owner_id IS NULL AND p.name = %(name)s;

-- name: list_principals
SELECT p.name, p.kind, p.email, p.disabled_at IS NOT NULL AS is_disabled,
       coalesce((SELECT path FROM scopes WHERE id = p.home_id AND owner_id IS NULL), '') AS team, $is_new AS is_new,
       p.pause_reason, coalesce(mailed.state, '') AS invitation_mail
FROM scopes org JOIN principals p ON p.org_id = org.id LEFT JOIN (
  SELECT principal_id, CASE WHEN mail_due_at IS NULL THEN 'sent' ELSE coalesce(nullif(mail_failure, ''), 'waiting') END
  FROM sign_in_links WHERE by_mail AND expires_at > now()
) mailed (id, state) ON mailed.id = p.id
WHERE org.path = %(org)s AND org.owner_id IS NULL ORDER BY p.name;

-- name: free_name
-- An agent whose team is deleted keeps its name only until someone wants it, unless its work outlives the team.
UPDATE principals SET name = left(name, 100) || '.deleted-' || left(gen_random_uuid()::text, 8)
WHERE org_id = %(org_id)s AND name = %(name)s AND kind = 'agent' AND home_id IS NULL
  AND NOT has_left_work(id);

-- name: holder_of_address
SELECT name FROM principals
WHERE org_id = %(org_id)s AND email = %(email)s AND email <> '' AND disabled_at IS NULL AND name <> %(name)s LIMIT 1;

-- name: set_address
UPDATE principals SET email = %(email)s WHERE id = %(id)s;

-- name: create_principal
INSERT INTO principals (org_id, name, kind, email, home_id)
VALUES (%(org_id)s, %(name)s, %(kind)s, %(email)s, %(home_id)s) ON CONFLICT (org_id, name) DO NOTHING RETURNING id;

-- name: create_personal_scope
WITH made AS (INSERT INTO scopes (path, owner_id, description) VALUES ('personal', %(id)s, %(description)s) RETURNING id)
UPDATE principals SET home_id = (SELECT id FROM made) WHERE id = %(id)s;

-- name: mark_invited
UPDATE principals SET was_invited = true WHERE id = %(id)s;

-- name: end_credentials
WITH disconnected AS (DELETE FROM connections WHERE principal_id = %(id)s),
     unlinked AS (DELETE FROM sign_in_links WHERE principal_id = %(id)s)
UPDATE credentials SET revoked_at = now() WHERE principal_id = %(id)s AND revoked_at IS NULL AND connection_id IS NULL;

-- name: disable_principal
UPDATE principals SET disabled_at = now() WHERE id = %(id)s AND disabled_at IS NULL;

-- name: pause_user
UPDATE principals SET paused_at = now(), pause_reason = %(reason)s WHERE id = %(id)s AND paused_at IS NULL;

-- name: resume_user
WITH heard AS (UPDATE provider_accounts SET heard_at = now() WHERE principal_id = %(id)s)
UPDATE principals SET paused_at = NULL, pause_reason = '' WHERE id = %(id)s AND paused_at IS NOT NULL;

-- name: admin_origins
SELECT DISTINCT g.origin FROM grants g JOIN principals p ON p.id = g.principal_id
WHERE g.scope_id = %(org_id)s AND g.role = 'maintainer' AND g.expires_at > now()
  AND p.kind = 'user' AND p.disabled_at IS NULL AND p.paused_at IS NULL
  AND (p.has_signed_in OR (p.has_had_token AND NOT p.was_invited));

-- name: is_short_of_a_passkey
SELECT EXISTS (SELECT FROM passkey_rules WHERE org_id = %(org_id)s) AND NOT EXISTS (
  SELECT FROM grants g JOIN principals p ON p.id = g.principal_id JOIN passkeys k ON k.principal_id = p.id
  WHERE g.scope_id = %(org_id)s AND g.role = 'maintainer' AND g.expires_at > now() AND p.disabled_at IS NULL
    AND p.paused_at IS NULL AND is_in_force(k)
);

-- name: direct_grant
SELECT role::text, cascades FROM grants
WHERE principal_id = %(principal_id)s AND scope_id = %(scope_id)s AND origin = 'direct';

-- name: granted_role
SELECT max(role)::text FROM grants WHERE principal_id = %(principal_id)s AND scope_id = %(scope_id)s AND expires_at > now();

-- name: reaches_scope
-- By a grant on it or below it, by one that cascades to it, or as an admin.
SELECT EXISTS (
  SELECT FROM grants g JOIN scopes granted ON granted.id = g.scope_id, scopes s
  WHERE g.principal_id = %(principal_id)s AND g.expires_at > now() AND s.id = %(scope_id)s AND (
    s.id = ANY (granted.lineage) OR g.cascades AND granted.id = ANY (s.lineage)
    OR granted.id = s.org_id AND g.role = 'maintainer'
  )
);

-- name: grant_refusal
SELECT grant_refusal(%(principal_id)s, %(scope_id)s, %(role)s::text::grant_role, %(cascades)s);

-- name: makers_short_of
SELECT name FROM makers_short_of(%(agent_id)s, %(scope_id)s, %(role)s::text::grant_role) name ORDER BY name;

-- name: holds_more_than_caller
SELECT EXISTS (
  SELECT FROM grants g WHERE g.principal_id = %(agent_id)s AND ((role_in(g.scope_id) >= g.role) IS NOT TRUE OR (
    g.cascades AND NOT EXISTS (
      SELECT FROM grants own JOIN scopes s ON own.scope_id = ANY (s.lineage)
      WHERE s.id = g.scope_id AND own.principal_id = (SELECT principal_id FROM caller()) AND own.cascades
        AND own.role >= g.role AND own.expires_at > now()
    )
  ))
);

-- name: give_grant
INSERT INTO grants AS g (principal_id, scope_id, role, cascades)
VALUES (%(principal_id)s, %(scope_id)s, %(role)s::text::grant_role, %(cascades)s)
ON CONFLICT (principal_id, scope_id, origin) DO UPDATE SET role = excluded.role, cascades = excluded.cascades
WHERE (g.role, g.cascades) <> (excluded.role, excluded.cascades);

-- name: revoke_grant
DELETE FROM grants WHERE principal_id = %(principal_id)s AND scope_id = %(scope_id)s RETURNING true;

-- name: list_grants
-- With a scope: the grants on it, those that cascade to it, and those below it that the caller manages,
-- which all give some access to it.
WITH me AS MATERIALIZED (SELECT *, administered_org() AS administered FROM caller())
SELECT s.path AS scope, p.name, p.kind, g.role::text, g.cascades, g.origin
FROM me JOIN principals p ON p.org_id = me.org_id JOIN grants g ON g.principal_id = p.id
JOIN scopes s ON s.id = g.scope_id LEFT JOIN scopes asked ON asked.id = %(scope_id)s::bigint
WHERE p.disabled_at IS NULL AND g.expires_at > now() AND %(name)s IN ('', p.name)
  AND ((g.cascades AND s.id = ANY (asked.lineage)) OR (
    (asked.id IS NULL OR asked.id = ANY (s.lineage))
    AND (s.id IN (SELECT scope_id FROM access() WHERE role = 'maintainer')
         OR (s.org_id = me.administered AND (me.held_to IS NULL OR me.held_to = ANY (s.lineage))))
  ))
ORDER BY string_to_array(s.path, '/'), p.name;

-- name: list_other_readers
-- Those who read a scope through a sub-scope that the caller does not manage, and whose name is not theirs to know.
SELECT DISTINCT p.name, p.kind
FROM scopes s JOIN grants g ON g.scope_id = s.id JOIN principals p ON p.id = g.principal_id
WHERE s.owner_id IS NULL AND s.path > %(path)s || '/' AND s.path < %(path)s || '0'
  AND p.disabled_at IS NULL AND g.expires_at > now()
  AND (SELECT administered_org()) IS NULL AND s.id NOT IN (SELECT scope_id FROM access() WHERE role = 'maintainer')
ORDER BY p.name;

-- name: is_just_issued
-- Null where it never was.
SELECT revoked_at IS NULL AND created_at > now() - %(window)s FROM credentials WHERE proof_hash = %(proof_hash)s;

-- name: issue_credential
INSERT INTO credentials (
  principal_id, proof_hash, channel, client, signed_in_by, read_only, held_to, coordinator, expires_at, by_invitation
) VALUES (
  %(principal_id)s, %(proof_hash)s, %(channel)s, %(client)s, %(signed_in_by)s, %(read_only)s, %(held_to)s,
  %(coordinator)s, now() + %(lifetime)s, %(by_invitation)s
) RETURNING id;

-- name: described_credentials
-- A connected client is one row, whatever tokens it holds.
SELECT c.id::text, org.path AS org, p.name, c.channel, c.client, c.read_only, c.coordinator,
       coalesce((SELECT path FROM scopes WHERE id = c.held_to), '') AS held_to,
       utc(c.created_at) AS created_at, utc(c.expires_at) AS expires_at, c.signed_in_by, c.redirect_host,
       coalesce(c.id = (SELECT credential_id FROM caller()), false) AS is_current,
       coalesce(utc(c.last_used_at), '') AS last_used_at, coalesce(utc(c.revoked_at), '') AS revoked_at,
       CASE WHEN c.revoked_at < c.expires_at THEN 'revoked' WHEN c.expires_at <= now() THEN 'expired'
            WHEN p.disabled_at IS NOT NULL THEN 'revoked'
            WHEN p.paused_at IS NOT NULL OR is_suspended(c.by_invitation, coalesce(c.maker_id, p.id)) THEN 'suspended'
            WHEN c.maker_id <> p.id AND NOT EXISTS (SELECT FROM managing_grants(c.maker_id, p.id)) THEN 'suspended'
            ELSE 'live' END AS state,
       coalesce((SELECT name FROM principals WHERE id = c.maker_id), '') AS maker
FROM scopes org JOIN principals p ON p.org_id = org.id, LATERAL (
  SELECT id, channel, client, read_only, coordinator, held_to, created_at, expires_at, signed_in_by, '' AS redirect_host,
         last_used_at, revoked_at, by_invitation, maker_id
  FROM credentials WHERE principal_id = p.id AND connection_id IS NULL
  UNION ALL
  SELECT id, 'oauth', client, read_only, false, held_to, created_at, expires_at, signed_in_by, redirect_host,
         last_used_at, NULL, by_invitation, principal_id
  FROM connections WHERE principal_id = p.id
) c

-- name: is_unended
c.revoked_at IS NULL AND c.expires_at > now() AND p.disabled_at IS NULL

-- name: list_credentials
$described_credentials
WHERE (%(include_ended)s OR ($is_unended)) AND %(org)s IN ('', org.path) AND %(name)s IN ('', p.name)
ORDER BY c.created_at;

-- name: tokens_held_or_made
$described_credentials
WHERE p.id = ANY (%(id)s::bigint || ARRAY(SELECT principal_id FROM credentials WHERE maker_id = %(id)s))
  AND %(id)s IN (p.id, c.maker_id) AND c.channel <> 'browser' AND $is_unended
ORDER BY p.id = %(id)s, p.name, c.created_at;

-- name: tokens_resting_on_grant
-- A revocation takes all of their grants on the scope, and a new role replaces only the direct one.
$described_credentials
WHERE p.id = ANY (ARRAY(SELECT principal_id FROM credentials WHERE maker_id = %(id)s AND principal_id <> %(id)s))
  AND c.maker_id = %(id)s AND $is_unended AND (
    SELECT bool_and(g.scope_id = %(scope_id)s AND (%(role)s = '' OR g.origin = 'direct')) FROM managing_grants(%(id)s, p.id) g
  ) AND NOT (%(role)s = 'maintainer' AND (%(cascades)s OR %(scope_id)s IN (p.home_id, p.org_id)))
ORDER BY p.name, c.created_at;

-- name: list_suspended
SELECT id::text, kind, name, coalesce(agent, '') AS agent, utc(created_at) AS created_at,
       coalesce(utc(last_used_at), '') AS last_used_at
FROM suspended_of(%(id)s) s ORDER BY s.created_at;

-- name: settle_suspended
SELECT settle_suspended(%(id)s, %(is_theirs)s);

-- name: find_credential
-- An OAuth token stands for its whole connection, or the client would only refresh it.
SELECT c.id, org.path AS org, p.name, c.revoked_at IS NOT NULL AS is_revoked
FROM (
  SELECT coalesce(connection_id, id) AS id, principal_id, revoked_at FROM credentials
  WHERE id = %(id)s::uuid OR proof_hash = %(proof_hash)s
  UNION ALL
  SELECT id, principal_id, NULL FROM connections
  WHERE id IN (%(id)s::uuid, (SELECT connection_id FROM refresh_tokens WHERE secret_hash = %(secret_hash)s))
) c JOIN principals p ON p.id = c.principal_id JOIN scopes org ON org.id = p.org_id;

-- name: revoke_credential
WITH disconnected AS (DELETE FROM connections WHERE id = %(id)s)
UPDATE credentials SET revoked_at = now() WHERE id = %(id)s AND revoked_at IS NULL;

-- name: sign_out
UPDATE credentials SET revoked_at = now() WHERE id = (SELECT credential_id FROM caller());

-- name: create_link
WITH expired AS (DELETE FROM sign_in_links WHERE expires_at < now())
INSERT INTO sign_in_links (secret_hash, principal_id, expires_at, by_invitation)
VALUES (%(secret_hash)s, %(principal_id)s, now() + %(lifetime)s, %(by_invitation)s);

-- name: mails_invitations
SELECT mails_invitations();

-- name: is_mailed
SELECT by_mail FROM sign_in_links WHERE request_hash = %(secret_hash)s AND expires_at > now();

-- name: end_links
DELETE FROM sign_in_links WHERE principal_id = %(id)s;

-- name: link_holder
SELECT p.name, org.path AS org
FROM sign_in_links l JOIN principals p ON p.id = l.principal_id JOIN scopes org ON org.id = p.org_id
WHERE l.secret_hash = %(secret_hash)s AND l.expires_at > now() AND p.disabled_at IS NULL AND p.paused_at IS NULL;

-- name: use_link
DELETE FROM sign_in_links l USING principals p
WHERE l.secret_hash = %(secret_hash)s AND l.expires_at > now()
  AND p.id = l.principal_id AND p.kind = 'user' AND p.disabled_at IS NULL AND p.paused_at IS NULL
RETURNING p.id, l.by_invitation;
