-- name: list_passkeys
SELECT k.id::text, left(k.id::text, 8) AS code, p.name AS holder, k.name, k.is_confirmed,
       is_suspended(k.by_invitation, p.id) AS is_suspended,
       utc(k.created_at) AS created_at, coalesce(utc(k.last_used_at), '') AS last_used_at
FROM scopes org JOIN principals p ON p.org_id = org.id JOIN passkeys k ON k.principal_id = p.id
WHERE org.path = %(org)s AND org.owner_id IS NULL AND p.disabled_at IS NULL AND %(holder)s IN ('', p.name)
ORDER BY p.name, k.created_at;

-- name: own_key_ids
SELECT key_id FROM passkeys k WHERE principal_id = (SELECT principal_id FROM caller()) AND is_in_force(k) >= %(confirmed)s;

-- name: user_handle
-- The time sets apart two instances on one host, whose passkeys would otherwise replace each other.
SELECT sha256(convert_to(id || ' ' || utc(created_at), 'UTF8')) FROM principals WHERE id = %(id)s;

-- name: add_passkey
INSERT INTO passkeys (principal_id, key_id, public_key, sign_count, name)
VALUES (%(principal_id)s, %(key_id)s, %(public_key)s, %(sign_count)s, %(name)s) ON CONFLICT DO NOTHING RETURNING true;

-- name: lock_key
SELECT k.principal_id, k.key_id, k.public_key, k.sign_count, k.is_confirmed, k.by_invitation,
       is_suspended(k.by_invitation, p.id) AS is_suspended,
       ARRAY(SELECT issuer FROM provider_accounts WHERE principal_id = p.id) AS issuers
FROM passkeys k JOIN principals p ON p.id = k.principal_id
WHERE k.key_id = %(key_id)s AND p.disabled_at IS NULL AND p.paused_at IS NULL FOR UPDATE OF k;

-- name: record_signature
UPDATE passkeys SET sign_count = %(sign_count)s, last_used_at = now() WHERE key_id = %(key_id)s;

-- name: confirm_passkey
UPDATE passkeys SET is_confirmed = true WHERE id = %(id)s::text::uuid AND NOT is_confirmed;

-- name: remove_passkey
DELETE FROM passkeys WHERE id = %(id)s::text::uuid;

-- name: remove_passkeys_of
DELETE FROM passkeys WHERE principal_id = %(id)s RETURNING true;

-- name: end_browser_sign_ins
UPDATE credentials SET revoked_at = now()
WHERE principal_id = %(id)s AND channel = 'browser' AND revoked_at IS NULL AND expires_at > now();

-- name: is_required
SELECT EXISTS (SELECT FROM passkey_rules r JOIN scopes ON id = r.org_id WHERE path = %(org)s AND owner_id IS NULL);

-- name: require
INSERT INTO passkey_rules VALUES (%(org_id)s) ON CONFLICT DO NOTHING;

-- name: stop_requiring
DELETE FROM passkey_rules WHERE org_id = %(org_id)s;

-- name: save_challenge
INSERT INTO passkey_challenges
SELECT %(challenge)s, %(purpose)s, credential_id, %(digests)s::text[], now() + %(lifetime)s FROM caller();

-- name: sweep_challenges
-- Also bounds what one sign-in, or all strangers together, can store.
DELETE FROM passkey_challenges WHERE challenge IN (
  SELECT challenge FROM passkey_challenges WHERE expires_at < greatest(now(), (
    SELECT expires_at FROM passkey_challenges WHERE credential_id IS NOT DISTINCT FROM (SELECT credential_id FROM caller())
    ORDER BY expires_at DESC OFFSET %(kept)s LIMIT 1
  )) AND (expires_at < now() OR credential_id IS NOT DISTINCT FROM (SELECT credential_id FROM caller()))
  FOR UPDATE SKIP LOCKED
);

-- name: spend_challenge
DELETE FROM passkey_challenges
WHERE challenge = %(challenge)s AND purpose = %(purpose)s AND expires_at > now()
  AND credential_id IS NOT DISTINCT FROM (SELECT credential_id FROM caller())
RETURNING digests;

-- name: sweep_warrants
DELETE FROM warrants WHERE (credential_id, digest) IN (
  SELECT credential_id, digest FROM warrants WHERE expires_at < now() FOR UPDATE SKIP LOCKED
);

-- name: issue_warrants
INSERT INTO warrants SELECT credential_id, unnest(%(digests)s::text[]), now() + %(lifetime)s FROM caller()
ON CONFLICT (credential_id, digest) DO UPDATE SET expires_at = excluded.expires_at;
