-- name: announce_settings
UPDATE notifying SET networks = %(networks)s::text[], has_mail = %(has_mail)s, mail_error = '';

-- name: lagging
SELECT DISTINCT ON (webhook_id) scope_id, last_event AS seq, webhook_id AS lane FROM webhook_lags(%(among)s::bigint[]);

-- name: get_webhook
SELECT w.id, public_id, scope_id, s.path AS scope, url, secret, format, test_id, is_stopped,
       extract(epoch FROM now() - failing_since)::float8 AS failing_s,
       greatest(extract(epoch FROM retry_at - now()), 0)::float8 AS wait_s
FROM webhooks w JOIN scopes s ON s.id = w.scope_id WHERE w.id = %(id)s;

-- name: next_events
SELECT * FROM next_announcements(%(id)s, %(limit)s);

-- name: announced_batches
SELECT unnest(batches) AS batch FROM deliveries
WHERE webhook_id = %(id)s AND error = '' AND at > now() - interval '10 minutes';

-- name: record_attempt
WITH pruned AS (
  DELETE FROM deliveries WHERE webhook_id = %(id)s AND message_id <> %(message_id)s AND message_id IN (
    SELECT message_id FROM deliveries WHERE webhook_id = %(id)s ORDER BY at DESC OFFSET 49
  )
)
INSERT INTO deliveries AS d (webhook_id, message_id, type, scope_ids, batches, memory_ids, error)
SELECT id, %(message_id)s, %(type)s, %(scope_ids)s::bigint[], %(batches)s::text[], %(memory_ids)s::text[]::uuid[], %(error)s
FROM webhooks WHERE id = %(id)s
ON CONFLICT (webhook_id, message_id) DO UPDATE
SET attempts = d.attempts + 1, error = excluded.error, at = excluded.at, scope_ids = excluded.scope_ids,
    batches = excluded.batches, memory_ids = excluded.memory_ids
RETURNING attempts;

-- name: end_test
UPDATE webhooks SET test_id = NULL WHERE id = %(id)s AND test_id = %(test_id)s;

-- name: mark_failing
UPDATE webhooks SET error = %(error)s, failing_since = coalesce(failing_since, now()),
                    is_stopped = is_stopped OR %(is_stopped)s, retry_at = now() + make_interval(secs => %(wait_s)s)
WHERE id = %(id)s;

-- name: mark_working
UPDATE webhooks SET error = '', failing_since = NULL, is_stopped = false, retry_at = NULL WHERE id = %(id)s;

-- name: next_digest
SELECT * FROM due_digests(make_interval(secs => %(spacing_s)s), %(after_id)s);

-- name: mark_told
UPDATE digests SET told_until = %(until)s, error = '' WHERE principal_id = %(principal_id)s;

-- name: mark_refused
UPDATE digests SET error = %(error)s, retry_at = now() + make_interval(secs => %(wait_s)s)
WHERE principal_id = %(principal_id)s;

-- name: take_invitation
SELECT * FROM take_invitation(%(hash)s, make_interval(secs => %(retry_s)s));

-- name: record_invitation_mail
SELECT FROM record_invitation_mail(%(hash)s, %(failure)s, make_interval(secs => %(wait_s)s));

-- name: mail_error
SELECT mail_error FROM notifying;

-- name: set_mail_error
UPDATE notifying SET mail_error = %(error)s WHERE mail_error <> %(error)s;
