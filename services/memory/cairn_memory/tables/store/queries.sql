-- name: active_tables
FROM memories m WHERE scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND kind = 'table' AND status = 'active'

-- name: tables_named
SELECT id, scope_id, scope, trust::text, served_revision AS revision, head_revision > served_revision AS has_pending_edit,
       (SELECT spec FROM table_states WHERE memory_id = m.id)
$active_tables AND lower(title) = lower(%(name)s);

-- name: table_names
SELECT ARRAY(SELECT DISTINCT title $active_tables ORDER BY title LIMIT 50);

-- name: destination
SELECT id AS scope_id, path AS scope, role_in(id)::text AS role FROM scopes WHERE id = (SELECT scope_named(%(path)s));

-- name: limit_query
-- The best plan depends on the tables and the values. One process keeps the other cores for other callers.
SELECT set_config('statement_timeout', %(timeout_ms)s, true), set_config('plan_cache_mode', 'force_custom_plan', true),
       set_config('enable_seqscan', 'on', true), set_config('max_parallel_workers_per_gather', '0', true);

-- name: write_rows
SELECT write_rows(%(id)s, %(spec)s::text::jsonb, %(rows)s::text::jsonb, %(deleted)s::text::jsonb);

-- name: restore_rows
SELECT restore_rows(%(id)s, %(spec)s::text::jsonb, %(versions)s::bigint[]);

-- name: spec_of
SELECT spec FROM table_states WHERE memory_id = %(id)s;

-- name: read_rows
SELECT place, cells::text, scope, author, updated_by, utc(updated_at) AS updated_at FROM (
  SELECT *, sum(octet_length(cells::text) + 200) OVER (ORDER BY place) AS bytes FROM (
    SELECT * FROM table_rows WHERE memory_id = %(id)s AND place > 0 AND place > %(after)s ORDER BY place LIMIT 2000
  ) next
) sized WHERE bytes < 1000000 ORDER BY place;

-- name: past_rows
SELECT version, cells::text, scope, author, updated_by, utc(updated_at) AS updated_at,
       CASE WHEN is_deleted THEN 'deleted' ELSE 'overwritten' END AS change, changed_by, utc(changed_at) AS changed_at
FROM past_rows WHERE memory_id = %(id)s AND version < %(before)s

-- name: list_past_rows
$past_rows ORDER BY version DESC LIMIT %(limit)s;

-- name: list_past_of_row
$past_rows AND place > 0 AND key = %(key)s ORDER BY version DESC LIMIT %(limit)s;

-- name: expire
SELECT expire_table_upload() OR expire_past_rows();

-- name: count_uploads
SELECT count(*) FROM table_uploads WHERE org_id = (SELECT org_id FROM caller()) AND outcome IS NULL;

-- name: begin_upload
INSERT INTO table_uploads (scope_id, memory_id, title, description, spec, replaces)
VALUES (%(scope_id)s, %(memory_id)s, %(title)s, %(description)s, %(spec)s::text::jsonb, %(replaces)s) RETURNING id;

-- name: get_upload
SELECT id, (SELECT path FROM scopes WHERE id = scope_id) AS scope, memory_id, title, description, spec, outcome
FROM table_uploads WHERE id = %(id)s;

-- name: stage_rows
INSERT INTO table_upload_parts VALUES (%(id)s, %(rows_before)s, %(row_count)s, %(rows)s::text::jsonb) ON CONFLICT DO NOTHING
RETURNING true;

-- name: is_staged
SELECT rows = %(rows)s::text::jsonb FROM table_upload_parts WHERE upload_id = %(id)s AND rows_before = %(rows_before)s;

-- name: is_idle
SELECT true FROM table_uploads WHERE id = %(id)s AND outcome IS NULL FOR NO KEY UPDATE SKIP LOCKED;

-- name: staged_rows
-- Null if the parts leave a gap or overlap.
SELECT CASE WHEN bool_and(rows_before = expected) IS NOT false THEN coalesce(sum(row_count), 0) END FROM (
  SELECT rows_before, row_count, sum(row_count) OVER (ORDER BY rows_before) - row_count AS expected
  FROM table_upload_parts WHERE upload_id = %(id)s
) parts;

-- name: first_repeat
SELECT min(rows_before + n) AS earlier, max(rows_before + n) AS later
FROM table_upload_parts, jsonb_array_elements(rows) WITH ORDINALITY given (cells, n) WHERE upload_id = %(id)s
GROUP BY row_key(cells, %(key)s::text[]) COLLATE "C" HAVING count(*) > 1 ORDER BY later LIMIT 1;

-- name: commit_upload
SELECT FROM commit_table_upload(%(id)s, %(memory_id)s);

-- name: fail_upload
UPDATE table_uploads SET outcome = %(error)s::text::jsonb WHERE id = %(id)s AND outcome IS NULL;

-- name: cancel_upload
DELETE FROM table_uploads WHERE id = (SELECT id FROM table_uploads WHERE id = %(id)s FOR UPDATE SKIP LOCKED) RETURNING true;
