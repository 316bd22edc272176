-- name: begin_reading
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL ROLE cairn_owner;
SET LOCAL statement_timeout = 0;

-- name: read_table
SELECT coalesce(jsonb_agg(to_jsonb(t) - ARRAY['description', 'secret', 'url', 'ssh_key']), '[]')::text FROM cairn.{table} t;

-- name: read_audit
SELECT coalesce(json_agg(a), '[]')::text FROM (
  SELECT id, at, org_id, scope_id, action, target, CASE action WHEN 'table.row_purged' THEN details END AS details FROM cairn.audit
  WHERE action ~ '^grant\.|\.(deleted|disabled|paused|removed|required|dropped|row_purged)$'
) a;

-- name: read_log_ends
SELECT coalesce(json_agg(a), '[]')::text FROM (
  (SELECT id, at, 'first' AS action FROM cairn.audit ORDER BY id LIMIT 1)
  UNION ALL
  (SELECT id, at, action FROM cairn.audit ORDER BY id DESC LIMIT 1)
) a;

-- name: read_events
SELECT coalesce(json_agg(e), '[]')::text FROM (
  SELECT scope_id, seq, at, memory_id, type FROM cairn.events
  WHERE type IN ('purged', 'approval_withdrawn', 'retired', 'superseded', 'rejected', 'unpinned')
) e;

-- name: read_memories
SELECT coalesce(jsonb_agg((
  SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(m))
  WHERE key IN ('id', 'status', 'status_reason', 'superseded_by', 'ended_by', 'approved_revision', 'is_pinned')
)), '[]')::text
FROM cairn.memories m WHERE id IN (
  SELECT memory_id FROM cairn.events WHERE type IN ('approval_withdrawn', 'retired', 'superseded', 'rejected', 'unpinned')
);

-- name: allow_any_plan
-- These join whole tables, unlike a service's statements.
SELECT set_config('enable_seqscan', 'on', true), set_config('enable_nestloop', 'off', true),
       set_config('statement_timeout', '0', true);

-- name: compare_histories
-- Ids are given out again after a restore, so a row is known by its time too. Where retention has cut the former's
-- audit log past the backup, whatever was made before `unlogged_until` is judged by the former's state alone.
WITH ends AS (
  SELECT f.*, EXISTS (SELECT FROM audit a WHERE (a.id, a.at) = (f.id, f.at)) AS is_shared
  FROM jsonb_populate_recordset(NULL::audit, %(log_ends)s::text::jsonb) f
), own AS (SELECT min(at) AS began FROM audit)
SELECT
  EXISTS (
    SELECT FROM ends WHERE action = 'database.restored' AND is_shared AND id = (SELECT max(id) FROM audit)
  ) AS is_same,
  EXISTS (SELECT FROM ends WHERE is_shared) OR EXISTS (
    SELECT FROM jsonb_populate_recordset(NULL::scopes, %(scopes)s::text::jsonb) JOIN scopes USING (id, created_at)
  ) AS is_related,
  (SELECT at FROM ends, own WHERE action = 'first' AND NOT is_shared AND at > began
     AND %(retention)s::text::jsonb @> '[{"has_trimmed_audit": true}]') AS unlogged_until,
  (SELECT coalesce(json_agg(f), '[]')::text FROM own, jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) f
   WHERE f.at > began AND NOT EXISTS (SELECT FROM audit a WHERE (a.id, a.at) = (f.id, f.at))) AS audit,
  (SELECT coalesce(json_agg(f), '[]')::text FROM jsonb_populate_recordset(NULL::events, %(events)s::text::jsonb) f
   WHERE NOT EXISTS (SELECT FROM events e WHERE (e.scope_id, e.seq, e.at) = (f.scope_id, f.seq, f.at))) AS events;

-- name: delete_scopes
WITH gone AS MATERIALIZED (
  SELECT id, parent_id, path FROM scopes s
  WHERE owner_id IS NULL
    AND (id, created_at) NOT IN (SELECT id, created_at FROM jsonb_populate_recordset(NULL::scopes, %(scopes)s::text::jsonb))
    AND (created_at < %(unlogged_until)s::timestamptz OR EXISTS (
      SELECT FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) a
      WHERE (a.action, a.org_id, a.target) = ('scope.deleted', s.org_id, s.path) AND a.at > s.created_at
    ))
)
SELECT path AS subject, delete_scope(id) FROM gone g WHERE NOT EXISTS (SELECT FROM gone WHERE id = g.parent_id);

-- name: purge_memories
WITH gone AS MATERIALIZED (
  SELECT id FROM memories WHERE id IN (
    SELECT memory_id FROM jsonb_populate_recordset(NULL::events, %(events)s::text::jsonb) WHERE type = 'purged'
  )
)
SELECT id::text AS subject, purge_memory(id) FROM gone;

-- name: purge_rows
WITH purged AS MATERIALIZED (
  SELECT target, purge_rows(target::uuid, ARRAY(SELECT jsonb_array_elements(details -> 'places')::bigint), at) AS was_there
  FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'table.row_purged'
)
SELECT 'one of ' || target AS subject FROM purged WHERE was_there;

-- name: disable_principals
UPDATE principals p SET disabled_at = f.disabled_at
FROM jsonb_populate_recordset(NULL::principals, %(principals)s::text::jsonb) f
WHERE (p.id, p.created_at) = (f.id, f.created_at) AND p.disabled_at IS NULL AND f.disabled_at IS NOT NULL
  AND (%(unlogged_until)s::timestamptz IS NOT NULL OR (p.org_id, p.name) IN (
    SELECT org_id, target FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action ~ '\.disabled$'
  ))
RETURNING p.name || ' in ' || (SELECT path FROM scopes WHERE id = p.org_id) AS subject;

-- name: pause_users
UPDATE principals p SET paused_at = f.paused_at, pause_reason = f.pause_reason
FROM jsonb_populate_recordset(NULL::principals, %(principals)s::text::jsonb) f
WHERE (p.id, p.created_at) = (f.id, f.created_at) AND p.paused_at IS NULL AND f.paused_at IS NOT NULL
  AND (%(unlogged_until)s::timestamptz IS NOT NULL OR (p.org_id, p.name) IN (
    SELECT org_id, target FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'user.paused'
  ))
RETURNING p.name || ' in ' || (SELECT path FROM scopes WHERE id = p.org_id) AS subject;

-- name: end_invitations
-- Or an admin could invite them anew and get in as them, and a passkey that an invitation led to could count again.
-- These marks are never taken off, so the former's state is proof enough.
UPDATE principals p SET
  has_own_way_in = true, has_signed_in = p.has_signed_in OR f.has_signed_in, has_had_token = p.has_had_token OR f.has_had_token
FROM jsonb_populate_recordset(NULL::principals, %(principals)s::text::jsonb) f
WHERE (p.id, p.created_at) = (f.id, f.created_at) AND f.has_own_way_in AND NOT p.has_own_way_in
RETURNING p.name || ' in ' || (SELECT path FROM scopes WHERE id = p.org_id) AS subject;

-- name: revoke_grants
DELETE FROM grants g USING principals p, scopes s
WHERE (p.id, s.id) = (g.principal_id, g.scope_id)
  AND (g.principal_id, g.scope_id, g.origin) NOT IN (
    SELECT principal_id, scope_id, origin FROM jsonb_populate_recordset(NULL::grants, %(grants)s::text::jsonb)
  )
  AND (greatest(p.created_at, s.created_at) < %(unlogged_until)s::timestamptz OR (s.id, p.name) IN (
    SELECT scope_id, target FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'grant.revoked'
  ))
RETURNING p.name || ' on ' || s.path AS subject;

-- name: lower_grants
UPDATE grants g SET role = least(g.role, f.role), cascades = g.cascades AND f.cascades
FROM principals p, scopes s, jsonb_populate_recordset(NULL::grants, %(grants)s::text::jsonb) f
WHERE (p.id, s.id) = (g.principal_id, g.scope_id)
  AND (g.principal_id, g.scope_id, g.origin) = (f.principal_id, f.scope_id, f.origin)
  AND (f.role < g.role OR f.cascades < g.cascades)
  AND (%(unlogged_until)s::timestamptz IS NOT NULL OR (s.id, p.name) IN (
    SELECT scope_id, target FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'grant.given'
  ))
RETURNING format('%%s on %%s to %%s', p.name, s.path, g.role) AS subject;

-- name: withdraw_approvals
WITH withdrawn AS MATERIALIZED (
  SELECT m FROM memories m, jsonb_populate_recordset(NULL::memories, %(memories)s::text::jsonb) f
  WHERE m.id = f.id AND m.approved_revision IS NOT NULL AND m.approved_revision IS DISTINCT FROM f.approved_revision
    AND m.id IN (
      SELECT memory_id FROM jsonb_populate_recordset(NULL::events, %(events)s::text::jsonb) WHERE type = 'approval_withdrawn'
    )
)
SELECT (m).id::text AS subject, end_approval(m) FROM withdrawn;

-- name: end_memories
-- A promoted memory stays, since its copy is lost. A successor may be lost too.
UPDATE memories m SET
  status = CASE WHEN f.status = 'rejected' AND m.approved_revision IS NOT NULL THEN 'retired' ELSE f.status END,
  status_reason = f.status_reason, ended_by = coalesce(f.ended_by, ''),
  superseded_by = (SELECT id FROM memories WHERE id = f.superseded_by)
FROM jsonb_populate_recordset(NULL::memories, %(memories)s::text::jsonb) f
WHERE m.id = f.id AND m.status = 'active' AND (f.id, f.status) IN (
  SELECT memory_id, type FROM jsonb_populate_recordset(NULL::events, %(events)s::text::jsonb)
)
RETURNING m.id::text AS subject;

-- name: unpin_memories
WITH unpinned AS (
  UPDATE memories m SET is_pinned = false FROM jsonb_populate_recordset(NULL::memories, %(memories)s::text::jsonb) f
  WHERE m.id = f.id AND m.is_pinned AND NOT f.is_pinned
    AND m.id IN (SELECT memory_id FROM jsonb_populate_recordset(NULL::events, %(events)s::text::jsonb))
  RETURNING m.id, m.approved_revision
)
SELECT id::text AS subject, settle(id, 'unpinned', approved_revision) FROM unpinned;

-- name: remove_passkeys
DELETE FROM passkeys k USING principals p
WHERE p.id = k.principal_id
  AND k.id NOT IN (SELECT id FROM jsonb_populate_recordset(NULL::passkeys, %(passkeys)s::text::jsonb))
  AND (k.created_at < %(unlogged_until)s::timestamptz OR EXISTS (
    SELECT FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) a
    WHERE (a.action, a.org_id, a.target) = ('passkey.removed', p.org_id, p.name) AND a.at > k.created_at
  ))
RETURNING 'one of ' || p.name AS subject;

-- name: require_passkeys
INSERT INTO passkey_rules AS r (org_id)
SELECT org_id FROM jsonb_populate_recordset(NULL::passkey_rules, %(passkey_rules)s::text::jsonb)
WHERE org_id IN (SELECT id FROM jsonb_populate_recordset(NULL::scopes, %(scopes)s::text::jsonb) JOIN scopes USING (id, created_at))
  AND (%(unlogged_until)s::timestamptz IS NOT NULL OR org_id IN (
    SELECT org_id FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'passkey.required'
  ))
ON CONFLICT DO NOTHING RETURNING (SELECT path FROM scopes WHERE id = r.org_id) AS subject;

-- name: remove_webhooks
DELETE FROM webhooks w
WHERE public_id NOT IN (SELECT public_id FROM jsonb_populate_recordset(NULL::webhooks, %(webhooks)s::text::jsonb))
  AND (created_at < %(unlogged_until)s::timestamptz OR EXISTS (
    SELECT FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) a
    WHERE (a.action, a.scope_id, a.target) = ('webhook.removed', w.scope_id, w.shown_url) AND a.at > w.created_at
  ))
RETURNING shown_url AS subject;

-- name: drop_questions
WITH dropped AS (
  DELETE FROM listening_scopes
  WHERE scope_id NOT IN (SELECT scope_id FROM jsonb_populate_recordset(NULL::listening_scopes, %(listening_scopes)s::text::jsonb))
    AND (%(unlogged_until)s::timestamptz IS NOT NULL OR scope_id IN (
      SELECT scope_id FROM jsonb_populate_recordset(NULL::audit, %(audit)s::text::jsonb) WHERE action = 'questions.dropped'
    ))
  RETURNING scope_id
)
SELECT path AS subject, record_audit(caller(), id, 'questions.dropped', path) FROM scopes JOIN dropped ON scope_id = id;

-- name: removed_mirrors
-- One that was removed and added again has a later row, and stays.
WITH former AS (SELECT * FROM jsonb_populate_recordset(NULL::mirrors, %(mirrors)s::text::jsonb))
SELECT id, remote FROM mirrors m JOIN former f USING (id, remote)
WHERE m.removed_at IS NULL AND f.removed_at IS NOT NULL AND NOT EXISTS (
  SELECT FROM former later
  WHERE (later.remote, later.scope_id, later.descendants) = (m.remote, m.scope_id, m.descendants) AND later.removed_at IS NULL
);
