-- length() of stored bytes reads none of them.

-- name: held
LATERAL (SELECT * FROM whole_files WHERE sha256 = asked.sha256 LIMIT 1) held

-- name: sizes
SELECT asked.sha256, length(bytes) AS size FROM unnest(%(hashes)s::text[]) asked (sha256), $held;

-- name: read_parts
-- The size is null for a file that is out of reach.
SELECT sha256, size, is_text, start AS offset, substr(bytes, start + 1, (%(room)s - before)::int) AS data FROM (
  SELECT *, coalesce(sum(size - start) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW), 0) AS before
  FROM (
    SELECT place, asked.sha256, length(bytes) AS size, is_text, bytes,
           CASE place WHEN 1 THEN least(%(offset)s::int, length(bytes)) ELSE 0 END AS start
    FROM unnest(%(hashes)s::text[]) WITH ORDINALITY asked (sha256, place) LEFT JOIN LATERAL (
      SELECT is_text, bytes FROM whole_files WHERE sha256 = asked.sha256
      UNION ALL SELECT true, (%(builtin)s::bytea[])[array_position(%(builtin_hashes)s::text[], asked.sha256)] LIMIT 1
    ) held ON true
  ) sized
) placed WHERE before < %(room)s ORDER BY place;

-- name: searched_bytes
SELECT searched_bytes(%(files)s::jsonb);

-- name: add_upload
SELECT add_upload(%(sha256)s, %(start)s::int, %(data)s, %(is_text)s::boolean);

-- name: parts_before
-- Parts of an earlier attempt may have been cut elsewhere, so each counts only up to the next.
SELECT string_agg(substr(bytes, 1, next - start), '' ORDER BY start) FROM (
  SELECT *, lead(start, 1, %(end)s::int) OVER (ORDER BY start) AS next FROM uploads
  WHERE sha256 = %(sha256)s AND start < %(end)s::int
) parts WHERE next > %(since)s::int;

-- name: drop_parts
SELECT FROM drop_parts(%(sha256)s);
