-- name: status
-- The backlog is that of the newest model, and stays above 0 until search has switched to it.
WITH live AS (SELECT CASE WHEN EXISTS (SELECT FROM erasures) THEN ARRAY(SELECT id FROM scopes) END AS ids)
SELECT CASE WHEN disk_has_room() THEN 'ok' ELSE 'full' END AS disk,
       (SELECT count(*) FROM memories WHERE scope_id NOT IN (SELECT scope_id FROM erasures)) AS memories,
       (SELECT count(*) FROM reviews WHERE state = 'open' AND scope_id NOT IN (SELECT scope_id FROM erasures))
         AS open_reviews,
       (SELECT spec ->> 'name' FROM models WHERE is_active) AS model,
       coalesce((
         SELECT greatest((NOT is_active)::int, embedding_backlog(id, (TABLE live))) FROM models ORDER BY id DESC LIMIT 1
       ), 0) AS embedding_backlog,
       (SELECT count(*) FROM revisions WHERE analyzer < %(analyzer)s::smallint) AS search_terms_backlog,
       comparison_backlog((TABLE live)) AS comparison_backlog,
       delivery_backlog() AS delivery_backlog,
       faults.*,
       (SELECT coalesce(sum(backlog), 0)::bigint FROM mirror_lags) AS mirror_backlog,
       (SELECT count(*) FROM mirrors WHERE removed_at IS NULL AND error <> '') AS mirrors_failing,
       (SELECT count(*) FROM outbox) AS outbox,
       (SELECT count(*) FROM dead_letters) AS dead_letters,
       (SELECT coalesce(jsonb_object_agg(scope, memories), '{}') FROM (
          SELECT scope, sum(memories_left) AS memories FROM being_erased GROUP BY scope
        ) by_path) AS being_erased,
       (SELECT coalesce(json_object_agg(path, bytes ORDER BY bytes DESC), '{}') FROM (
          SELECT org_id, sum(bytes) AS bytes FROM scope_sizes GROUP BY org_id ORDER BY bytes DESC LIMIT 10
        ) largest JOIN scopes ON id = largest.org_id) AS largest_orgs,
       (SELECT coalesce(jsonb_object_agg(service, reason), '{}') FROM workers_off()) AS workers_off
FROM delivery_faults() faults;

-- name: list_dead_letters
SELECT e.memory_id::text, s.path AS scope, d.consumer, utc(d.at) AS at, d.error, d.seq AS event, e.type
FROM dead_letters d JOIN scopes s ON s.id = d.scope_id JOIN events e USING (scope_id, seq) ORDER BY d.id;

-- name: replay_dead_letters
SELECT replay_dead_letters();
