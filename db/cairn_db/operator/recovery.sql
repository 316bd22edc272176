-- name: drop_empty_schema
DROP SCHEMA cairn;

-- name: void_connections
-- Their codes and refresh tokens go with them.
DELETE FROM connections;

-- name: void_credentials
UPDATE credentials SET revoked_at = now() WHERE revoked_at IS NULL;

-- name: void_sign_in_links
DELETE FROM sign_in_links;

-- name: suspend_passkeys
-- One that was lost and removed since would otherwise sign in again.
UPDATE passkeys SET is_confirmed = false WHERE is_confirmed;

-- name: doubt_refresh_tokens
-- The provider may have replaced them since, so its refusal of one does not show that the person has left.
UPDATE provider_accounts SET is_answer_lost = true WHERE sealed_refresh_token IS NOT NULL;

-- name: record_restore
SELECT record_audit(caller(), id, 'database.restored', path) FROM scopes WHERE parent_id IS NULL AND owner_id IS NULL;
