-- name: networks
SELECT networks FROM notifying;

-- name: shared_scope
SELECT id FROM scopes WHERE path = %(path)s AND owner_id IS NULL;

-- name: add_webhook
SELECT add_any_webhook(%(scope_id)s, %(descendants)s, %(url)s, %(shown_url)s, %(secret)s, %(format)s, %(events)s::text[], %(name)s);

-- name: list_webhooks
SELECT public_id::text AS id, name, s.path AS scope, descendants, shown_url AS url, format,
       array_to_string(events, ',') AS events, owner,
       CASE WHEN is_stopped THEN 'stopped' WHEN error <> '' THEN 'failing' ELSE 'working' END AS state,
       (SELECT messages FROM webhook_backlog(w, NULL)) AS backlog,
       coalesce(nullif(w.error, ''), (SELECT error FROM deliveries WHERE webhook_id = w.id ORDER BY at DESC LIMIT 1), '') AS error
FROM webhooks w JOIN scopes s ON s.id = w.scope_id ORDER BY s.path, w.id;

-- name: find_webhooks
SELECT w.id FROM webhooks w JOIN scopes s ON s.id = w.scope_id
WHERE public_id::text = lower(%(named)s) OR (s.path = %(path)s AND %(url)s IN ('', url));

-- name: resume_webhooks
SELECT FROM unnest(%(ids)s::bigint[]) id, resume_any_webhook(id);

-- name: remove_webhooks
DELETE FROM webhooks WHERE id = ANY (%(ids)s::bigint[]);
