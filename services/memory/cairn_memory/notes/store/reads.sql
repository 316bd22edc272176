-- OFFSET 0 keeps a lookup by key from becoming a join over a whole scope.

-- name: revision_of
SELECT * FROM revisions WHERE scope_id = m.scope_id AND memory_id = m.id

-- name: one_now
LATERAL (SELECT * FROM memories WHERE id = $id OFFSET 0) m

-- name: one_as_of
LATERAL (SELECT state FROM events
 WHERE scope_id = (SELECT scope_id FROM memories WHERE id = $id) AND memory_id = $id AND at <= %(as_of)s
 ORDER BY seq DESC LIMIT 1) e, jsonb_populate_record(NULL::memories, e.state) m

-- name: get_memory
SELECT shown_whole(m, r, coalesce(%(as_of)s::timestamptz, now()))
       || jsonb_build_object('status_reason', m.status_reason) AS memory,
       role_in(m.scope_id)::text AS role
FROM $memories, LATERAL (
  $revision_of AND number = coalesce(nullif(%(revision)s::int, 0), m.served_revision) OFFSET 0
) r
WHERE r.number <= m.latest_revision;

-- name: history
-- The newest that fit a message, since 500 revisions can each have 20 long anchors.
SELECT memory FROM (
  SELECT r.number, memory, sum(length(memory::text)) OVER (ORDER BY r.number DESC) AS chars_so_far
  FROM $memories, LATERAL ($revision_of AND number <= m.latest_revision ORDER BY number DESC LIMIT 500) r, LATERAL (
    SELECT CASE WHEN %(is_lean)s THEN jsonb_build_object('revision', r.number)
                ELSE shown(m, r, coalesce(%(as_of)s::timestamptz, now())) || jsonb_build_object('snippet', opening(r.body, 200))
           END || jsonb_build_object('updated_at', utc(r.created_at))
  ) listed (memory)
) newest WHERE chars_so_far <= 1000000 ORDER BY number;

-- name: events
SELECT type, revision, actor, utc(at) AS at, CASE
  WHEN type IN ('retired', 'superseded', 'rejected') THEN opening(state ->> 'status_reason', 2000)
  WHEN type IN ('edit_rejected', 'review_rejected') THEN (
    SELECT reason FROM reviews v
    WHERE (v.scope_id, v.memory_id, v.state) = (e.scope_id, e.memory_id, 'rejected') AND v.decided_at <= e.at
    ORDER BY v.decided_at DESC LIMIT 1
  ) END AS reason
FROM (
  SELECT * FROM events
  WHERE scope_id = (SELECT scope_id FROM memories WHERE id = %(id)s) AND memory_id = %(id)s
    AND at <= coalesce(%(as_of)s::timestamptz, 'infinity')
  ORDER BY seq DESC LIMIT 500
) e ORDER BY seq;

-- name: listed_scopes
-- With descendants the session is not narrowed, so the subtree is chosen here.
(SELECT CASE
   WHEN %(subtree)s <> '' THEN ARRAY(
     SELECT s.id FROM scopes named, scopes s
     WHERE named.id = (SELECT scope_named(%(subtree)s)) AND s.id = ANY ((SELECT readable_scopes())::bigint[])
       AND (named.id = ANY (s.lineage)
            OR NOT %(only_named_scope)s AND (s.id = ANY (named.lineage) OR s.id = (SELECT home_id FROM caller())))
   )
   WHEN %(only_named_scope)s THEN ARRAY[nullif(current_setting('cairn.within'), '')::bigint]
   ELSE readable_scopes() END)::bigint[]

-- name: is_overdue
coalesce(m.review_by < (coalesce(%(as_of)s::timestamptz, now()) AT TIME ZONE 'UTC')::date, false)

-- name: passes
%(status)s IN ('any', m.status) AND m.trust BETWEEN %(min_trust)s::text::trust AND %(max_trust)s::text::trust
AND (cardinality(%(tags)s::text[]) = 0 OR has_tags(m.tags, %(tags)s::text[]))
AND (cardinality(%(kinds)s::text[]) = 0 OR m.kind = ANY (%(kinds)s::text[])) AND %(author)s IN ('', m.author)
AND m.updated_at >= coalesce(%(since)s::timestamptz, '-infinity')
AND (NOT %(flagged)s OR m.flags <> '{}' OR $is_overdue) AND (NOT %(overdue)s OR $is_overdue)
AND (%(terms)s::bigint[] IS NULL OR cardinality(%(terms)s::bigint[]) > 0
     AND (SELECT terms @> %(terms)s::bigint[] FROM ($revision_of AND number = m.served_revision) r))
AND (NOT %(reported)s OR m.flags <> '{}')
AND (NOT %(untouched)s OR m.updated_at < now() - make_interval(days => %(untouched_days)s))
AND (%(source)s = '' OR (SELECT has_source(source, %(source)s) FROM ($revision_of AND number = m.served_revision) r))

-- name: acting_titles
SELECT title FROM acting_skills();

-- name: builtin_row
UNION ALL SELECT hit FROM jsonb_array_elements(%(builtin)s::jsonb) hit WHERE hit ->> 'id' = page.id::text

-- name: rows_of_page
(SELECT coalesce(jsonb_agg(jsonb_build_array(position, listed.memory) ORDER BY position $direction, page.id $direction), '[]')
 FROM page, LATERAL (
   SELECT shown(m, r, coalesce(%(as_of)s::timestamptz, now()))
          || jsonb_build_object('snippet', opening(r.body, 200)) AS memory
   FROM $row, LATERAL ($revision_of AND number = m.served_revision OFFSET 0) r $more_rows OFFSET 0
 ) listed)

-- name: all_now
(SELECT * FROM memories WHERE scope_id = ANY ($listed_scopes)) m

-- name: all_with_builtin
-- The built-in skills have no scope's id, and pass a filter as approved ones do.
(SELECT * FROM memories WHERE scope_id = ANY ($listed_scopes) UNION ALL
 SELECT builtin.* FROM jsonb_array_elements(%(builtin)s::jsonb) hit, jsonb_populate_record(
   NULL::memories, hit || jsonb_build_object('trust', 'approved', 'author', hit #> '{author,name}')
 ) builtin) m

-- name: all_as_of
(SELECT DISTINCT ON (scope_id, memory_id) state FROM events
 WHERE scope_id = ANY ($listed_scopes) AND at <= %(as_of)s AND state IS NOT NULL
 ORDER BY scope_id DESC, memory_id DESC, seq DESC) e, jsonb_populate_record(NULL::memories, e.state) m

-- name: list_memories
-- One statement, so the page, the total and the groups agree. It cuts the page before it joins.
WITH matching AS MATERIALIZED (
  SELECT m.id, $position AS position, $grouping AS grouped FROM $memories WHERE $passes
), remaining AS NOT MATERIALIZED (
  SELECT id, position FROM matching
  WHERE %(after_id)s::uuid IS NULL OR (position, id) $after (%(after_position)s::text::$position_type, %(after_id)s::uuid)
), page AS (
  SELECT * FROM remaining ORDER BY position $direction, id $direction LIMIT %(limit)s OFFSET %(offset)s
), counted AS MATERIALIZED (
  SELECT mode() WITHIN GROUP (ORDER BY value) AS label, count(DISTINCT id)
  FROM matching, unnest(grouped) value GROUP BY $group_key
)
SELECT (SELECT count(*) FROM matching) AS total, (SELECT count(*) FROM remaining) AS remaining, $rows_of_page AS page,
       (SELECT coalesce(jsonb_object_agg(label, count), '{}') FROM (
          SELECT * FROM counted ORDER BY count DESC, label COLLATE "C" LIMIT %(most_groups)s
        ) largest) AS groups, (SELECT count(*) FROM counted) AS groups_total;

-- name: open_flags
-- A reason is unreviewed text, so it goes only to a person who may resolve the flag.
SELECT f.id::text, f.revision, f.kind, f.reason, f.flagged_by, utc(f.created_at) AS created_at
FROM memories m, LATERAL (
  SELECT * FROM flags WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT is_resolved
  ORDER BY created_at LIMIT 100
) f
WHERE m.id = %(id)s AND m.flags <> '{}'
  AND (decides_in(m.scope_id) OR (m.scope = 'personal' AND (caller()).channel = 'browser'))
ORDER BY f.created_at;
