-- name: get_notifications
SELECT has_mail, mail_error, digest.is_on AS wants_digest, digest.email, digest.error AS digest_error,
       is_notifier_off() AS is_notifier_off, (
  SELECT coalesce(jsonb_agg(webhook_health(w.id) || jsonb_build_object(
    'id', public_id, 'scope', s.path, 'descendants', descendants, 'owner', owner, 'name', name, 'shown_url', shown_url,
    'format', format, 'events', events, 'is_stopped', is_stopped, 'is_testing', test_id IS NOT NULL,
    'error', w.error, 'failing_since', utc(failing_since), 'retry_at', CASE WHEN retry_at > now() THEN utc(retry_at) END,
    'can_test', may_start_webhook(scope_id, descendants AND is_stopped),
    'can_remove', decides_in(scope_id) AND NOT is_operators,
    'deliveries', (SELECT jsonb_agg(d) FROM (
      SELECT type, attempts, error, utc(at) AS at, cardinality(memory_ids) AS memories_total, (
        SELECT jsonb_agg(m) FROM unnest(memory_ids[:3]) named (id), LATERAL (
          SELECT id, title FROM memories WHERE id = named.id OFFSET 0
        ) m
      ) AS memories
      FROM deliveries WHERE webhook_id = w.id ORDER BY deliveries.at DESC LIMIT 10
    ) d)
  ) ORDER BY s.path, w.id), '[]')
  FROM webhooks w JOIN scopes s ON s.id = w.scope_id
  WHERE w.scope_id = ANY ((SELECT readable_scopes())::bigint[])
) AS webhooks
FROM notifying LEFT JOIN set_digest(NULL) digest ON true;

-- name: standing
SELECT decides_in(%(scope_id)s) AS decides, may_start_webhook(%(scope_id)s, true) AS decides_below,
       (SELECT count(*) FROM webhooks WHERE scope_id = %(scope_id)s) AS webhooks;

-- name: add_webhook
SELECT add_webhook(%(scope_id)s, %(descendants)s, %(url)s, %(shown_url)s, %(secret)s, %(format)s, %(events)s::text[], %(name)s);

-- name: remove_webhook
DELETE FROM webhooks WHERE public_id = %(id)s RETURNING true;

-- name: test_webhook
SELECT test_webhook(%(id)s);

-- name: resume_webhook
SELECT resume_webhook(%(id)s);

-- name: is_visible
SELECT true FROM webhooks WHERE public_id = %(id)s;

-- name: set_digest
SELECT true FROM set_digest(%(wanted)s);

-- name: address_digest
SELECT FROM address_digest(%(email)s);

-- name: stop_digest
SELECT stop_digest(%(key)s);
