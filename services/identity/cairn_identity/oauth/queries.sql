-- name: find_client
SELECT id, name, redirect_uris, may_refresh, secret_hash FROM oauth_clients
WHERE id = %(id)s AND (%(max_age)s::interval IS NULL OR saved_at > now() - %(max_age)s::interval);

-- name: save_client
INSERT INTO oauth_clients (id, name, redirect_uris, may_refresh, secret_hash)
VALUES (%(id)s, %(name)s, %(redirect_uris)s, %(may_refresh)s, %(secret_hash)s)
ON CONFLICT (id) DO UPDATE
SET name = excluded.name, redirect_uris = excluded.redirect_uris, may_refresh = excluded.may_refresh, saved_at = now();

-- name: sweep_clients
-- Bounds what strangers can store.
DELETE FROM oauth_clients WHERE id IN (
  SELECT id FROM oauth_clients
  WHERE NOT was_allowed AND saved_at < (
    SELECT saved_at FROM oauth_clients WHERE NOT was_allowed ORDER BY saved_at DESC OFFSET %(kept)s - 1 LIMIT 1
  ) FOR UPDATE SKIP LOCKED
);

-- name: sweep_connections
DELETE FROM connections WHERE id IN (SELECT id FROM connections WHERE expires_at < now() FOR UPDATE SKIP LOCKED);

-- name: create_connection
WITH kept AS (UPDATE oauth_clients SET was_allowed = true WHERE id = %(client_id)s AND NOT was_allowed)
INSERT INTO connections (
  principal_id, signed_in_by, client_id, client, redirect_host, resource, read_only, held_to,
  code_hash, code_challenge, redirect_uri, expires_at
)
SELECT me.principal_id, me.signed_in_by, %(client_id)s, %(client)s, %(redirect_host)s, %(resource)s, %(read_only)s,
       %(held_to)s, %(code_hash)s, %(code_challenge)s, %(redirect_uri)s, now() + %(lifetime)s
FROM caller() me;

-- name: presented
SELECT id AS connection_id, 'code' AS found_by, expires_at, is_code_used AS is_replayed
FROM connections WHERE code_hash = %(secret_hash)s
UNION ALL
SELECT connection_id, 'refresh_token', expires_at, coalesce(used_at + %(grace)s < now(), false)
FROM refresh_tokens WHERE secret_hash = %(secret_hash)s
UNION ALL
SELECT connection_id, 'access_token', expires_at, false FROM credentials WHERE proof_hash = %(proof_hash)s

-- name: share_org
-- Management takes this lock alone, so no token is issued while a person is disabled or a scope deleted.
SELECT c.id, pg_advisory_xact_lock_shared(hashtextextended('cairn org ' || org.path, 0))::text
FROM ($presented) secret JOIN connections c ON c.id = secret.connection_id
JOIN principals p ON p.id = c.principal_id JOIN scopes org ON org.id = p.org_id;

-- name: lock_connection
SELECT FROM connections WHERE id = %(id)s FOR UPDATE;

-- name: find_connection
SELECT c.id, c.client_id, c.resource, c.redirect_uri, c.code_challenge, secret.found_by, secret.is_replayed,
       secret.expires_at > now() AS is_live,
       p.disabled_at IS NULL AND p.paused_at IS NULL AND NOT is_suspended(c.by_invitation, p.id)
       AND (c.signed_in_by <> 'oidc'
            OR EXISTS (SELECT FROM provider_accounts WHERE principal_id = p.id AND vouched_until > now()))
       AND (c.held_to IS NULL OR EXISTS (
         SELECT FROM grants g JOIN scopes granted ON granted.id = g.scope_id, scopes held
         WHERE g.principal_id = p.id AND g.expires_at > now() AND held.id = c.held_to
           AND (held.id = ANY (granted.lineage) OR (g.cascades AND granted.id = ANY (held.lineage)))
       )) AS has_standing
FROM ($presented) secret JOIN connections c ON c.id = secret.connection_id JOIN principals p ON p.id = c.principal_id;

-- name: save_tokens
-- Earlier access tokens live out their time: another process of the same client may be using one.
WITH used AS (
  UPDATE refresh_tokens SET used_at = now() WHERE secret_hash = %(used_hash)s AND used_at IS NULL
), swept_refresh AS (
  DELETE FROM refresh_tokens WHERE connection_id = %(id)s AND expires_at < now()
), swept_access AS (
  DELETE FROM credentials WHERE connection_id = %(id)s AND expires_at < now()
), refresh AS (
  INSERT INTO refresh_tokens (secret_hash, connection_id, expires_at)
  SELECT %(refresh_hash)s::bytea, %(id)s, now() + %(refresh_lifetime)s WHERE %(refresh_hash)s::bytea IS NOT NULL
  RETURNING expires_at
), renewed AS (
  UPDATE connections
  SET is_code_used = true, expires_at = greatest(now() + %(access_lifetime)s, (SELECT expires_at FROM refresh))
  WHERE id = %(id)s RETURNING *
)
INSERT INTO credentials (
  principal_id, proof_hash, channel, client, read_only, held_to, expires_at, connection_id, by_invitation
)
SELECT principal_id, %(proof_hash)s, 'token', client, read_only, held_to, now() + %(access_lifetime)s, id, by_invitation
FROM renewed;

-- name: end_connection
DELETE FROM connections WHERE id = %(id)s;
