-- name: searched_files
-- Of the hits that match by words, but have under half of them in their own text: the files as `searched_bytes` took them.
SELECT id::text, own_text, paths, texts FROM (
  SELECT asked.id, r.scope_id, r.files, own_text
  FROM unnest(%(ids)s::text[]::uuid[], %(revisions)s::int[]) asked (id, number),
       LATERAL (SELECT scope_id FROM memories WHERE id = asked.id OFFSET 0) m, LATERAL (
         SELECT scope_id, files, lower(concat_ws(' ', title, body, tags, anchors) COLLATE pg_c_utf8) AS own_text FROM revisions
         WHERE (scope_id, memory_id, number) = (m.scope_id, asked.id, asked.number) AND terms && %(terms)s::bigint[] OFFSET 0
       ) r
  WHERE cardinality(%(needles)s::text[])
        > 2 * (SELECT count(*) FROM unnest(%(needles)s::text[]) needle WHERE strpos(own_text, needle) > 0)
  LIMIT %(most)s
) hit, LATERAL (
  SELECT array_agg(path) AS paths, array_agg(coalesce(substr(bytes, 1, greatest(room, 0)::int), '')) AS texts FROM (
    SELECT path, bytes, 1048576 + length(bytes) - sum(length(bytes)) OVER (ORDER BY length(bytes), path) AS room
    FROM jsonb_to_recordset(hit.files) AS file (path text, sha256 text) LEFT JOIN LATERAL (
      SELECT bytes FROM blobs WHERE (sha256, scope_id) = (file.sha256, hit.scope_id) AND is_text OFFSET 0
    ) held ON true
  ) sized
) searched;
