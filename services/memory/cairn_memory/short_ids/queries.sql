-- name: ids_between
-- A range, unlike LIKE, can use the primary key under row-level security.
SELECT id::text FROM memories WHERE id BETWEEN %(first)s AND %(last)s ORDER BY id LIMIT %(limit)s;
